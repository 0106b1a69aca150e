"""Finds the lines that may be the text of a here-document.

They may be huge, and the grammar ends some of them early, so it is not shown them. Its tree then
says which `<<` is really an operator.
"""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

_OPENING = re.compile(
    r"""<<(?<!<<<)(-?)[ \t]*+('[^'\n]*+'|"[^"\\$`\n]*+"|\\?[\w.:@%+=!/-]++)(?=[ \t\n;&|<>)])"""
)
_LINE = re.compile(r"[^\n]*")
_CONTINUED_LINE = re.compile(r"(?:[^\n\\]++|\\.?)*+", re.S)
_MAX_UNCLOSED = 16
"""Each `<<` that nothing closes, such as a shift in a quoted program, costs a pass of the text."""


class Heredoc(NamedTuple):
    operator: int
    """Where its `<<` stands."""
    line_end: int
    """Where the line of the `<<` ends."""
    start: int
    end: int
    after: int
    """Where the closing line ends."""
    delimiter: str
    quoted: bool
    indented: bool
    """It is a `<<-`, which drops the tabs that start each line."""


def candidates(text: str, rejected: Container[int]) -> Iterator[Heredoc]:
    """What would be here-documents if every `<<` were an operator, but for those at `rejected`."""
    position, line_end, after, unclosed = 0, -1, -1, 0
    while unclosed < _MAX_UNCLOSED and (opening := _OPENING.search(text, position)):
        position = opening.end()
        if line_end < opening.start() < after:
            position = after
            continue
        if opening.start() in rejected:
            continue
        if position > line_end:
            line_end = after = _end_of(_CONTINUED_LINE, text, position)
        written = opening[2]
        delimiter = written[1:-1] if written[0] in "'\"" else written.removeprefix("\\")
        quoted, indented = delimiter != written, bool(opening[1])
        if closing := _closing_line(text, after + 1, delimiter, quoted, "\t" * indented):
            yield Heredoc(
                opening.start(), line_end, after + 1, *closing, delimiter, quoted, indented
            )
            after = closing[1]
        else:
            unclosed += 1


def _end_of(line: re.Pattern[str], text: str, start: int) -> int:
    found = line.match(text, start)
    return found.end() if found else start


def _closing_line(
    text: str, start: int, delimiter: str, quoted: bool, indent: str
) -> tuple[int, int] | None:
    while start < len(text):
        end = _end_of(_LINE if quoted else _CONTINUED_LINE, text, start)
        if text[start:end].replace("\\\n", "").lstrip(indent) == delimiter:
            return start, end
        start = end + 1
    return None
