"""What an approver is shown."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from opencode_hook_protocol import PermissionRequest
from opencode_hook_protocol.text import visible

from .masking import Masker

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


@dataclass(frozen=True)
class Card:
    """A request with its credentials masked. Nothing else leaves the machine."""

    request: PermissionRequest
    directory: Path

    @classmethod
    def of(cls, request: PermissionRequest, directory: Path, secrets: Sequence[str]) -> Self:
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
        return cls(request.model_copy(update=fields), directory)

    @property
    def subject(self) -> str:
        """The command, or else what the permission is asked for."""
        return str(self.request.metadata.get("command") or ", ".join(self.request.patterns))

    @property
    def title(self) -> str:
        return f"{one_line(self.request.permission, 60)}: {one_line(self.subject, 140)}"

    @property
    def heading(self) -> str:
        return self._heading(120)

    @property
    def whole(self) -> str:
        """The heading and the body, with nothing cut."""
        return f"{self._heading(sys.maxsize)}\n\n{self.body}"

    def _heading(self, limit: int) -> str:
        """Lines that say who asks. Agents choose some of the values, so none can span lines."""
        request = self.request
        tool = request.tool or request.permission
        facts = {
            "Project": str(self.directory),
            "Session": f"{request.session_title} ({request.session[-6:]})".lstrip(),
            "Tool": tool if tool == request.permission else f"{tool}, needs {request.permission}",
        }
        if request.metadata.get("workdir", facts["Project"]) != facts["Project"]:
            facts["In"] = str(request.metadata["workdir"])
        return "\n".join(f"{label}: {one_line(text, limit)}" for label, text in facts.items())

    @property
    def body(self) -> str:
        """The command or the diff. Channels `shorten` it to fit."""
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
        return visible("\n".join(str(part) for part in parts if part).replace("\t", "    "))
