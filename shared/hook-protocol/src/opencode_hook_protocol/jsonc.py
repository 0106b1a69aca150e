"""Reading JSON with comments and trailing commas, as OpenCode does.

The JSON5 libraries accept what OpenCode refuses, such as single quotes and bare keys. So the two
extensions are blanked out, which keeps every position, and `json` does the parsing.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .errors import PluginError

__all__ = ["JsoncError", "read"]

STRING = r'"(?:[^"\\]++|\\.)*+"'
COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"

# What never closes takes the rest of the text, which is then not searched again and again.
_KEPT = rf'{STRING}|"(?s:.*)|/\*(?!(?s:.*?)\*/)(?s:.*)'

_IGNORED = re.compile(rf"({_KEPT})|{COMMENT}|\A\ufeff")
# The comma of `[,]` trails nothing: it stays, to be refused.
_TRAILING_COMMA = re.compile(rf"({_KEPT}|[\[{{]\s*+,)|,(?=\s*+[\]}}])")
_PYTHON_ONLY = re.compile(rf"{STRING}|(NaN|Infinity)")


class JsoncError(PluginError):
    """Says where and why, and never quotes the file, which may hold secrets."""

    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(f"{path}, line {line}: {cause}")
        self.path, self.line, self.cause = path, line, cause


def read(path: Path, objects: Callable[[list[tuple[str, Any]]], object] = dict) -> Any:
    """The file's value, its objects built by `objects`. An unreadable file raises OSError."""
    return parse(decode(path.read_bytes()), path, objects)


def decode(content: bytes) -> str:
    """Text that encodes back to the same bytes, whatever its comments hold."""
    return content.decode(errors="surrogateescape")


def parse(text: str, path: Path, objects: Callable[[list[tuple[str, Any]]], object] = dict) -> Any:
    plain = as_json(text)

    def refuse_constant(_: str) -> None:
        start = next(found.start() for found in _PYTHON_ONLY.finditer(plain) if found[1])
        raise json.JSONDecodeError("Expecting value", plain, start)

    try:
        plain.encode()
        return json.loads(plain, parse_constant=refuse_constant, object_pairs_hook=objects)
    except UnicodeEncodeError as error:
        offset, cause = error.start, "not UTF-8; save the file as UTF-8"
    except json.JSONDecodeError as error:
        offset, cause = error.pos, f"not valid JSON ({error.msg.removesuffix(' at')})"
    except (RecursionError, ValueError):
        offset, cause = 0, "the nesting is too deep, or a number too long"
    raise JsoncError(path, line_at(text, offset), cause)


def as_json(text: str) -> str:
    """`text` with spaces in place of its byte order mark, comments and trailing commas."""
    for pattern in (_IGNORED, _TRAILING_COMMA):
        text = pattern.sub(lambda found: found[1] or " " * len(found[0]), text)
    return text


def line_at(text: str, offset: int) -> int:
    return len(re.findall(r"\r\n?|\n", text[:offset])) + 1
