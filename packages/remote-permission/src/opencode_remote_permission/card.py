"""What an approver is shown."""

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeVar

from opencode_hook_protocol import Asking, PermissionRequest
from opencode_hook_protocol.text import visible

from .masking import Masker, mask
from .why import UNSAID, why_lines

Asked = TypeVar("Asked", bound=Asking)
MAX_FACT_CHARS = 120
MARGIN = "│"
"""Starts each line at the foot of a card, and no line of the request above it."""
OUTSIDE = "external_directory"


def utf8_size(text: str) -> int:
    return len(text.encode())


def shorten(text: str, limit: int, size: Callable[[str], int] = len) -> str:
    """Both ends of `text`, with the cut counted, so that `size` of it is within `limit`."""
    kept = min(len(text), limit)
    if kept == len(text) and size(text) <= limit:
        return text
    while True:
        half = kept // 2
        note = f" [... {len(text) - 2 * half:,} characters cut ...] "
        cut = text[:half] + note + text[len(text) - half :]
        if size(cut) <= limit or not half:
            return cut
        kept = min(kept - 2, kept * limit // size(cut))


def one_line(text: str, limit: int) -> str:
    return shorten(visible(text).replace("\n", "\\n"), limit)


def fact_lines(facts: dict[str, str], limit: int = MAX_FACT_CHARS) -> str:
    """Agents choose some of the values, so none can span lines."""
    return "\n".join(f"{label}: {one_line(text, limit)}" for label, text in facts.items())


def session_name(title: str, session: str) -> str:
    return f"{title} ({session[-6:]})".lstrip()


@dataclass(frozen=True)
class BaseCard(ABC, Generic[Asked]):
    """Something that is asked, with its credentials masked. Nothing else leaves the machine."""

    request: Asked
    directory: Path
    mask: Callable[[str], str] = field(default=mask, repr=False, compare=False)
    """It knows the secrets that the request has shown."""
    original: Asked | None = field(default=None, repr=False, compare=False)
    """Unmasked, so not for a channel."""

    @property
    def held(self) -> bool:
        """No local prompt is shown meanwhile."""
        return False

    @property
    def heading(self) -> str:
        return fact_lines(self._facts())

    @property
    def whole(self) -> str:
        """The heading and the body, with nothing cut."""
        return f"{fact_lines(self._facts(), sys.maxsize)}\n\n{self.body}"

    def why(self) -> list[str]:
        """Masked only now, since a request that a rule decides is shown to nobody."""
        return why_lines(self.original or self.request, self.mask)

    def said(self) -> dict[str, str]:
        """The words that `why` quotes, masked and not cut, by their fields' names."""
        return {name: self.mask(getattr(self.original or self.request, name)) for name in UNSAID}

    def _facts(self) -> dict[str, str]:
        session = session_name(self.request.session_title, self.request.session)
        return {"Project": str(self.directory), "Session": session}

    @property
    @abstractmethod
    def body(self) -> str:
        """Channels `shorten` it to fit."""


@dataclass(frozen=True)
class Card(BaseCard[PermissionRequest]):
    kind: Literal["permission"] = field(default="permission", init=False)
    scope_words: str = ""
    """What "Allow for this session" would cover. If empty, that is not offered."""

    @classmethod
    def of(
        cls,
        request: PermissionRequest,
        directory: Path,
        secrets: Sequence[str],
        scope_words: str = "",
    ) -> Self:
        metadata = request.metadata
        masker = Masker(secrets, directory / str(metadata.get("workdir") or ""))

        def clean(value: Any, mask: Callable[[str], str] = masker.prose) -> Any:
            if isinstance(value, str):
                return mask(value)
            if isinstance(value, dict):
                return {key: clean_field(key, item) for key, item in value.items()}
            return [clean(item, mask) for item in value] if isinstance(value, list) else value

        def clean_field(key: str, value: Any) -> Any:
            if key == "command":
                return clean(value, masker.command)
            if key == "diff":
                path = str(next(iter(metadata.get("files") or request.patterns), ""))
                return clean(value, lambda diff: masker.diff(diff, path))
            return clean(value, lambda text: masker.field(key, text))

        # The command comes first, so that its secrets are known when the rest repeats them.
        fields = {"metadata": clean(metadata), "session_title": clean(request.session_title)}
        command = metadata.get("command")
        fields["patterns"] = [
            fields["metadata"]["command"]
            if pattern == command
            else clean(pattern, masker.command if request.permission == "shell" else masker.prose)
            for pattern in request.patterns
        ]
        masked = request.model_copy(update=fields | UNSAID)
        return cls(masked, directory, masker.prose, request, scope_words)

    @property
    def held(self) -> bool:
        return self.request.held

    @property
    def subject(self) -> str:
        """The command, or else what the permission is asked for."""
        return str(self.request.metadata.get("command") or ", ".join(self.request.patterns))

    @property
    def title(self) -> str:
        return f"{one_line(self.request.permission, 60)}: {one_line(self.subject, 140)}"

    def _facts(self) -> dict[str, str]:
        request, facts = self.request, super()._facts()
        tool = request.tool or request.permission
        facts["Tool"] = (
            tool if tool == request.permission else f"{tool}, needs {request.permission}"
        )
        if request.metadata.get("workdir", facts["Project"]) != facts["Project"]:
            facts["In"] = str(request.metadata["workdir"])
        if self.scope_words:
            facts["A session grant covers"] = self.scope_words
        return facts

    @property
    def body(self) -> str:
        """The command or the diff."""
        request = self.request
        rest = {
            k: v
            for k, v in request.metadata.items()
            if k not in ("command", "workdir", "files", "diff")
        }
        parts = [
            ""
            if request.permission == "shell" and "command" in request.metadata
            else "\n".join(request.patterns),
            *(request.metadata.get("files", ()) if request.permission == OUTSIDE else ()),
            request.metadata.get("command"),
            request.metadata.get("diff"),
            json.dumps(rest, ensure_ascii=False) if rest else "",
        ]
        text = visible("\n".join(str(part) for part in parts if part).replace("\t", "    "))
        return f"\n{text}".replace(f"\n{MARGIN}", f"\n{ascii(MARGIN)[1:-1]}")[1:]
