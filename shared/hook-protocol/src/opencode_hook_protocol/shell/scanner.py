"""Finds where a word ends, and what its quotes and expansions are.

It never gives up: what is malformed is noted as a doubt and read as plain text.
"""

import re
from abc import ABC, abstractmethod
from itertools import groupby

from .commands import Doubt
from .words import Part, Quote, Word

MAX_DEPTH = 32
"""Of constructs inside each other. Each level takes several frames of Python's stack."""

_ORDINARY = r"""[^ \t\n;&|<>()'"\\$`]"""
_PLAIN_WORD = re.compile(rf"{_ORDINARY}++(?=[ \t\n;&|)]|\Z)")
_BARE = re.compile(rf"{_ORDINARY}+")
_IN_DOUBLE_QUOTES = re.compile(r'[^"\\$`]+')
_IN_TEXT = re.compile(r"[^\\$`]+")
_IN_BRACKETS = re.compile(r"""[^'"\\$`<>()\[\]}]+""")
_VARIABLE = re.compile(r"\$(?:[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-])")
_UP_TO = {mark: re.compile(rf"(?:[^{mark}\\]++|\\.)*+{mark}", re.S) for mark in "'\"`"}
_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|c(.)|(.))", re.S
)
_ESCAPED = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def _balanced(levels: int) -> str:
    """A pattern for text in which parentheses pair up, so many levels deep."""
    nested = rf"|\({_balanced(levels - 1)}\)" if levels else ""
    return rf"""(?:[^()'"\\]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+"{nested})*+"""


_INNER_PARENTHESES = re.compile(rf"\(\({_balanced(8)}\)", re.S)


def _unescape(escape: re.Match[str]) -> str:
    octal, hexadecimal, control, other = escape.groups()
    if other:
        return _ESCAPED.get(other, escape[0])
    if control:
        return chr(ord(control) & 0x1F)
    code = int(octal, 8) & 0xFF if octal else int(hexadecimal[1:], 16)
    is_byte = bool(octal) or hexadecimal[0] == "x"
    return chr(0xDC00 + code if is_byte and code > 0x7F else min(code, 0x10FFFF))


def _decode(escaped: str) -> str:
    """What `$'escaped'` stands for. Bytes outside ASCII are taken for UTF-8."""
    text = _ESCAPE.sub(_unescape, escaped).partition("\0")[0]
    try:
        return text.encode(errors="surrogateescape").decode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text


def _joined(parts: list[Part]) -> tuple[Part, ...]:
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


class Scanner(ABC):
    """A position in a text. Words hold commands, which are left to the subclass."""

    def __init__(self, text: str, span: tuple[int, int], depth: int) -> None:
        self.text = text
        self.doubts: set[Doubt] = set()
        self._position = 0
        self._depth = depth
        self._origin = span

    @abstractmethod
    def _substitution(self) -> None:
        """Reads commands up to and including their closing parenthesis."""

    @abstractmethod
    def _backticks(self, code: str, start: int, end: int) -> None:
        """Reads `code`, which was written between `start` and `end`."""

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of this text stands in the whole command."""
        first, last = self._origin
        # A nested script that was written with escapes can only be placed as a whole.
        return (first + start, first + end) if last - first == len(self.text) else self._origin

    def _may_descend(self) -> bool:
        if self._depth >= MAX_DEPTH:
            self.doubts.add("depth")
        return self._depth < MAX_DEPTH

    def _word(self) -> Word | None:
        text, start = self.text, self._position
        if plain := _PLAIN_WORD.match(text, start):
            self._position = plain.end()
            return Word(plain[0], (Part("text", plain[0]),), *self.span(start, self._position))
        parts: list[Part] = []
        while self._position < len(text):
            if bare := _BARE.match(text, self._position):
                self._take(parts, bare[0], bare.end())
            elif parts and text[self._position] == "(" and self._opens_pattern(parts[-1]):
                opening = self._position
                self._brackets(opening + 1, ")")
                parts.append(Part("text", text[opening : self._position]))
            elif not self._special(parts):
                break
        return self._finish(parts, start) if parts else None

    def _opens_pattern(self, before: Part) -> bool:
        """Whether a `(` after this part belongs to an extended glob, such as `@(a|b)`."""
        return not before.quote and before.text.endswith(tuple("?*+@!")) and self._may_descend()

    def _finish(self, parts: list[Part], start: int) -> Word:
        text = "".join([part.text for part in parts])
        return Word(text, _joined(parts), *self.span(start, self._position))

    def _take(self, parts: list[Part], text: str, end: int, quote: Quote = "") -> None:
        parts.append(Part("text", text, quote))
        self._position = end

    def _malformed(self, parts: list[Part]) -> None:
        self.doubts.add("syntax")
        self._take(parts, self.text[self._position], self._position + 1)

    def _special(self, parts: list[Part]) -> bool:
        """Reads the quotation or expansion that starts here, if one does."""
        text, start = self.text, self._position
        mark, pair = text[start], text[start : start + 2]
        if pair == "\\\n":
            self._position += 2
        elif mark == "\\":
            self._take(parts, pair[-1], start + len(pair), "\\")
        elif mark == "'" and (end := text.find("'", start + 1)) > 0:
            self._take(parts, text[start + 1 : end], end + 1, "'")
        elif pair == "$'" and (rest := _UP_TO["'"].match(text, start + 2)):
            self._take(parts, _decode(rest[0][:-1]), rest.end(), "$'")
        elif pair == '$"':
            self._position += 1
        elif mark == '"' and _UP_TO['"'].match(text, start + 1):
            self._double_quotes(parts)
        elif mark in "'\"":
            self._malformed(parts)
        elif mark in "$`" or (pair in ("<(", ">(") and self._may_descend()):
            self._expansion(parts, "")
        else:
            return False
        return True

    def _double_quotes(self, parts: list[Part]) -> None:
        count = len(parts)
        self._position += 1
        self._interpolate(parts, len(self.text), '"')
        if self._position < len(self.text):
            self._position += 1
        else:
            self.doubts.add("syntax")
        if len(parts) == count:
            parts.append(Part("text", "", '"'))

    def _interpolate(self, parts: list[Part], end: int, closing: str = "") -> None:
        """Reads text in which only `$`, a backtick and a backslash are special."""
        text, ordinary = self.text, _IN_DOUBLE_QUOTES if closing else _IN_TEXT
        while (start := self._position) < end and text[start] != closing:
            if found := ordinary.match(text, start, end):
                self._take(parts, found[0], found.end(), '"')
            elif text[start] != "\\":
                self._expansion(parts, '"')
            elif (escaped := text[start + 1 : start + 2]) and escaped in "$`\\\n" + closing:
                self._take(parts, escaped.strip("\n"), start + 2, '"')
            else:
                self._take(parts, "\\", start + 1, '"')
        if self._position > end:
            self.doubts.add("syntax")

    def _expansion(self, parts: list[Part], quote: Quote) -> None:
        text, start = self.text, self._position
        following = text[start + 1 : start + 2]
        part = Part("substitution", "", quote)
        if variable := _VARIABLE.match(text, start):
            self._position = variable.end()
            part = Part("variable", "", quote)
        elif (text[start] == "$" and following not in ("(", "{", "[")) or not self._may_descend():
            if text.startswith("\\\n", start + 1):  # the expansion may go on in the next line
                self.doubts.add("syntax")
            return self._take(parts, text[start], start + 1, quote)
        elif text[start] == "`":
            rest = _UP_TO["`"].match(text, start + 1)
            if not rest:
                return self._malformed(parts)
            code = re.sub(rf"\\([$`\\{quote}])", r"\1", rest[0][:-1])
            self._backticks(code, start + 1, rest.end() - 1)
            self._position = rest.end()
        elif following == "{":
            self._brackets(start + 2, "}", quote)
            part = Part("variable", "", quote)
        elif following == "[":
            self._brackets(start + 2, "]", '"')
            part = Part("arithmetic", "", quote)
        elif text[start] == "$" and self._arithmetic(start + 1):
            part = Part("arithmetic", "", quote)
        else:
            self._position += 2
            self._substitution()
        return parts.append(part._replace(text=text[start : self._position]))

    def _arithmetic(self, start: int) -> bool:
        """Reads `((...))`, unless it is one subshell that starts with another."""
        if not self.text.startswith("((", start):
            return False
        inner = _INNER_PARENTHESES.match(self.text, start)
        if not inner:
            self.doubts.add("syntax")
        if not inner or not self.text.startswith(")", inner.end()):
            return False
        self._brackets(start + 2, ")", '"')
        if self._position == inner.end():
            self._position += 1
        else:  # a substitution has misled the pattern
            self.doubts.add("syntax")
        return True

    def _brackets(self, start: int, closing: str, quote: Quote = "") -> None:
        """Reads past the `closing` bracket, for the sake of the commands on the way."""
        text, self._position = self.text, start
        opening, level = {")": "(", "]": "["}.get(closing), 1
        self._depth += 1
        while level and self._position < len(text):
            here = self._position
            if ordinary := _IN_BRACKETS.match(text, here):
                self._position = ordinary.end()
            elif quote and text[here] == "'" and (end := text.find("'", here + 1)) > 0:
                # Here single quotes hide a closing bracket, but not a substitution.
                self._position += 1
                self._interpolate([], end)
                self._position = max(self._position, end + 1)
            elif (quote and text[here] in "<>") or not self._special([]):
                level += (text[here] == opening) - (text[here] == closing)
                self._position += 1
        self._depth -= 1
        if level:
            self.doubts.add("syntax")
