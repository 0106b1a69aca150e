"""What the quotes and escapes in a word stand for."""

import re
from itertools import groupby

from .words import Part, Quote

_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|c(.)|(.))", re.S
)
_ESCAPED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def _unescape(escape: re.Match[str]) -> str:
    octal, hexadecimal, control, other = escape.groups()
    if other:
        return _ESCAPED.get(other, escape[0])
    if control:
        return chr(ord(control) & 0x1F)
    code = int(octal, 8) & 0xFF if octal else int(hexadecimal[1:], 16)
    is_byte = bool(octal) or hexadecimal[0] == "x"
    return chr(0xDC00 + code if is_byte and code > 0x7F else min(code, 0x10FFFF))


def decode(escaped: str) -> str:
    """What `$'escaped'` stands for. Bytes outside ASCII are taken for UTF-8."""
    text = _ESCAPE.sub(_unescape, escaped).partition("\0")[0]
    try:
        return text.encode(errors="surrogateescape").decode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text


def joined(parts: list[Part]) -> tuple[Part, ...]:
    """The parts, with neighbours that are the same kind of text made one."""
    if len(parts) == 1:
        return (parts[0],)
    joined: list[Part] = []
    for (kind, quote), group in groupby(parts, lambda part: (part.kind, part.quote)):
        if kind == "text":
            joined.append(Part(kind, "".join([part.text for part in group]), quote))
        else:
            joined += group
    return tuple(joined)


def backslashed(character: str, quote: Quote, closing: str) -> Part:
    """What a backslash and `character` stand for, in text that `closing` would end."""
    if quote and character not in "$`\\\n" + closing:
        return Part("text", "\\" + character, quote)
    return Part("text", character.strip("\n"), quote or "\\")
