"""What an approver is shown."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from opencode_hook_protocol import PermissionRequest
from opencode_hook_protocol.text import visible

from .masking import mask

MAX_FIELD_CHARS = 100_000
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
        def clean(value: Any) -> Any:
            if isinstance(value, str):
                return shorten(mask(value, secrets), MAX_FIELD_CHARS)
            if isinstance(value, dict):
                return {key: clean(item) for key, item in value.items()}
            return list(map(clean, value)) if isinstance(value, list) else value

        fields = {key: getattr(request, key) for key in ("patterns", "metadata", "session_title")}
        return cls(request.model_copy(update=clean(fields)), directory)

    @property
    def subject(self) -> str:
        """The command, or else what the permission is asked for."""
        return str(self.request.metadata.get("command") or ", ".join(self.request.patterns))

    @property
    def title(self) -> str:
        return f"{one_line(self.request.permission, 60)}: {one_line(self.subject, 140)}"

    @property
    def heading(self) -> str:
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
        return "\n".join(f"{label}: {one_line(text, 120)}" for label, text in facts.items())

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
