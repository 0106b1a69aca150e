"""Where the text of a here-document ends."""

import re
from collections.abc import Iterable

from .commands import Redirection

_LINE = re.compile(r"[^\n]*")
_CONTINUED_LINE = re.compile(r"(?:[^\n\\]++|\\.?)*+", re.S)


def is_quoted(redirection: Redirection) -> bool:
    """Whether the shell leaves the text as it is."""
    return any(part.quote for part in redirection.target.parts)


def closing_line(text: str, position: int, redirection: Redirection) -> tuple[int, int] | None:
    """The start of the line that closes the here-document at `position`, and that of the next."""
    lines = _LINE if is_quoted(redirection) else _CONTINUED_LINE
    indent = "\t" if redirection.operator == "<<-" else ""
    while position < len(text) and (line := lines.match(text, position)):
        if line[0].replace("\\\n", "").lstrip(indent) == redirection.target.text:
            return position, min(line.end() + 1, len(text))
        position = line.end() + 1
    return None


def without(text: str, bodies: Iterable[tuple[int, int]]) -> str:
    """The text with its here-documents emptied. They may be huge, and have no grammar."""
    pieces, position = [], 0
    for start, end in bodies:
        pieces.append(text[position:start])
        position = max(position, end)
    return "".join(pieces) + text[position:]
