"""What no mask may cover, in any kind of text: code, programs and paths."""

import bisect
import os
import re
import shutil
from collections.abc import Iterable

from .values import Span

_INERT = re.compile(r"[\w.:+/=@%^!#,~-]+")
_CODE = re.compile(
    r"`|[$<>]\(|\$[{\[]|\n|^[;&|]|[;&|<>] | [;&|<>/~.$-]|[;&|<>][~.]*/|[;&|]['\"\\]"
    r"|(?<!\w)[A-Za-z_]++\d?\([^()]*+\)"
)
_AFTER_OPERATOR = re.compile(r"[;&|(]([\w.+-]+)|^([\w.+-]+) ")
_PATH_CHARS = re.compile(r"""[^\s'"`;&|<>()=]*+""")
_LONGEST_PATH = 300


class Spans:
    """Ranges of a text, merged so that a question takes a binary search."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.merged: list[Span] = []
        for start, end in sorted(spans):
            if self.merged and start < self.merged[-1][1]:
                first, last = self.merged.pop()
                start, end = first, max(last, end)
            self.merged.append((start, end))

    def overlap(self, start: int, end: int) -> bool:
        index = bisect.bisect_left(self.merged, (end,)) - 1
        return index >= 0 and self.merged[index][1] > start


def is_inert(value: str) -> bool:
    """Whether it stays one plain word, however often a shell reads it."""
    return _INERT.fullmatch(value) is not None


def is_program(name: str) -> bool:
    return "\0" not in name and name.isascii() and shutil.which(name) is not None


def reads_as_code(value: str) -> bool:
    """Quotes do not settle it, since a program may hand its argument to a shell."""
    return not is_inert(value) and (
        _CODE.search(value) is not None
        or any(is_program(a or b) for a, b in _AFTER_OPERATOR.findall(value))
    )


def names_a_path(text: str, start: int, end: int, directory: str) -> bool:
    """Whether the span is an existing path, or a part of one."""
    before = _PATH_CHARS.findall(text[max(0, start - _LONGEST_PATH) : start][::-1])[0][::-1]
    after = _PATH_CHARS.findall(text[end : end + _LONGEST_PATH])[0].partition("/")[0]
    value = text[start:end]
    whole = before + value + after
    if whole.startswith("~/"):
        whole = os.path.expanduser(whole)
    return any(os.path.lexists(os.path.join(directory, path)) for path in {value, whole})
