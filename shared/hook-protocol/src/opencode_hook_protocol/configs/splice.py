"""Adding to and removing from a JSONC array or object. `remove` undoes `append` byte for byte."""

import json
import re
from typing import Any, NamedTuple

from .. import jsonc

_GAP = re.compile(r"[\s,:]*")
_COMMA = re.compile(rf"(?:\s|{jsonc.COMMENT})*+,")
_PLACEHOLDER = re.compile(rf"({jsonc.STRING}|{jsonc.COMMENT})|\{{(?:env|file):[^}}\r\n]+\}}")


class Node(NamedTuple):
    """An element of an array or a member of an object, which starts at its key."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def masked(text: str) -> str:
    """`text` with a number as long as each unquoted `{env:NAME}`, which OpenCode fills in."""
    return _PLACEHOLDER.sub(lambda found: found[1] or "0.".ljust(len(found[0]), "0"), text)


def nodes(text: str, key: str | None = None) -> tuple[list[Node], int]:
    """The children of the top-level object, or of its member `key`, and where it closes."""
    plain = jsonc.as_json(masked(text))
    members, close = _children(plain, _skip(plain, 0))
    if key is None:
        return members, close
    # Of two equal keys, the last one counts.
    return _children(plain, {member.key: member for member in members}[key].value_start)


def append(text: str, key: str | None, source: str) -> str:
    """`text` with `source` as the last child of `key`, laid out like its neighbours."""
    children, close = nodes(text, key)
    at = len(text[:close].rstrip(" \t\r\n"))
    if line_end := re.search(r"\r\n?|\n", text[at:close]):
        at += line_end.start()
        indent = _indent(text, children[-1].start) if children else None
        source = line_end[0] + (indent or f"{_indent(text, close)}  ") + source
    elif children:
        source = " " + source
    if not children:
        return text[:at] + source + text[at:]
    end = children[-1].end
    if _COMMA.match(text, end):
        return f"{text[:at]}{source},{text[at:]}"
    return f"{text[:end]},{text[end:at]}{source}{text[at:]}"


def remove(text: str, key: str | None, index: int) -> str:
    """`text` without one child of `key` and its comma. Comments around it stay."""
    children, _ = nodes(text, key)
    node = children[index]
    before, after = text[: node.start], text[node.end :]
    if comma := _COMMA.match(after):
        after = after[: comma.end() - 1] + after[comma.end() :]
    elif index and (comma := _COMMA.match(before, children[index - 1].end)):
        before = before[: comma.end() - 1] + before[comma.end() :]
    if _indent(text, node.start) is not None and re.match(r"[ \t]*[\r\n]", after):
        return before.rstrip(" \t").removesuffix("\n").removesuffix("\r") + after
    if node is children[-1]:
        return before.removesuffix(" ") + after
    return before + after.removeprefix(" ")


def _children(plain: str, opening: int) -> tuple[list[Node], int]:
    decode = json.JSONDecoder().raw_decode
    children = []
    start = _skip(plain, opening + 1)
    while plain[start] not in "]}":
        key, key_end = decode(plain, start) if plain[opening] == "{" else (None, start)
        value_start = _skip(plain, key_end)
        value, end = decode(plain, value_start)
        children.append(Node(key, value, start, value_start, end))
        start = _skip(plain, end)
    return children, start


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at


def _indent(text: str, at: int) -> str | None:
    """What precedes `at` on its line, if that is blank."""
    lead = text[max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1 : at]
    return None if lead.strip(" \t") else lead
