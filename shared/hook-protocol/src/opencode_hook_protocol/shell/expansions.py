"""Splits the text of a word into what stays as it is and what the shell computes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from .commands import Doubt
from .quoting import backslashed, decode
from .words import Part, Quote

if TYPE_CHECKING:
    from tree_sitter import Node

EXPANSIONS = {"expansion", "arithmetic_expansion", "command_substitution", "process_substitution"}
TWO_PARENTHESES = re.compile(r"\$?\((?:\\\n)*+\(")

_CLOSERS = {"$(": ")", "${": "}", "$[": "]"}
_MAX_TRIES = 32
"""So many closing brackets are tried as the end of an expansion that the tree hides."""
_SPECIAL = re.compile(
    r"\\(?P<escaped>.)|(?P<variable>\$(?:[A-Za-z_]\w*+|[0-9@*#?$!-]|\{\w++\}))"
    r"|`(?P<backticks>(?:[^`\\]++|\\.)*+)`|(?P<opening>\$[({\[])|(?P<stray>`|\$\\\n)",
    re.S | re.A,
)
_ANSI_C = re.compile(r"\$'(?:[^'\\]++|\\.)*+'", re.S)
_BACKTICK_ESCAPE = re.compile(r"\\(?:([$`\\])|\n)")
# Text that cannot end the brackets around it sooner or later than the tree has it.
_IN_BRACES = re.compile(r"""(?:[^'"}<>]|[<>](?!\()|'[^']*+'|"[^"]*+")*+""")
_IN_ARITHMETIC = re.compile(r"""(?:[^'"#]|(?<=\w)#|"[^"()]*+")*+""")


@dataclass(slots=True)
class Token:
    kind: Literal["word", "operator", "keyword", "compound"]
    start: int
    end: int
    text: str = ""
    """An operator or keyword as it is written, or the kind of a compound command."""
    parts: list[Part] = field(default_factory=list)
    inside: list[list["Token"]] = field(default_factory=list)
    """The tokens of a compound command, or of each substitution in a word."""
    body: "Token | None" = None
    """The here-document of an operator."""
    touches_arrow: bool = False
    """A `<` or `>` follows the word with no gap."""


class Expander(ABC):
    """Adds stretches of `text` to words. The commands in them are left to the subclass."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.doubts: set[Doubt] = set()

    @abstractmethod
    def _enclosed(self, node: "Node", start: int, end: int) -> list[Token]:
        """The tokens between the parentheses of a substitution or an array."""

    @abstractmethod
    def _reread(self, code: str, start: int, end: int) -> tuple[list[Token], set[Doubt]]:
        """Hands `code`, which was written between `start` and `end`, to tree-sitter again."""

    def _require(self, trusted: object) -> None:
        if not trusted:
            self.doubts.add("syntax")

    def _is_backticks(self, node: "Node") -> bool:
        """The tree joins two of them, and does not know their escapes. So they are reread."""
        return node.type == "command_substitution" and self.text[node.end_byte - 1] == "`"

    def _extend(self, word: Token, node: "Node", start: int, end: int) -> None:
        kind, text = node.type, self.text
        if kind == "raw_string":
            word.parts.append(Part("text", text[start + 1 : end - 1], "'"))
        elif kind == "ansi_c_string":
            self._require(_ANSI_C.fullmatch(text, start, end))  # the tree may end it at `\'`
            word.parts.append(Part("text", decode(text[start + 2 : end - 1]), "$'"))
        elif kind == "string":
            self._string(word, node, start, end)
        elif kind == "array":
            self._array(word, node, start, end)
        else:
            self._expansion(word, node, start, "")

    def _string(self, word: Token, node: "Node", start: int, end: int) -> None:
        # Such a node may start with the blanks before it.
        expansions = (each for each in node.named_children if each.type in EXPANSIONS)
        nodes = {
            self.text.find("$", each.start_byte, each.end_byte): each
            for each in expansions
            if not self._is_backticks(each)
        }
        plain = self._interpolate(word, start + 1, end - 1, '"', nodes)
        self._require(self.text[start] == '"' and '"' not in plain)
        if not plain:
            word.parts.append(Part("text", "", '"'))

    def _array(self, word: Token, node: "Node", start: int, end: int) -> None:
        elements = [each for each in self._enclosed(node, start + 1, end - 1) if each.text != "\n"]
        self._require(word.parts and all(each.kind == "word" for each in elements))
        word.parts.append(Part("text", "("))
        for number, element in enumerate(elements):
            word.parts += [Part("text", " "), *element.parts] if number else element.parts
            word.inside += element.inside
        word.parts.append(Part("text", ")"))

    def _expansion(self, word: Token, node: "Node", start: int, quote: Quote) -> None:
        end = node.end_byte
        written = self.text[start:end]
        self._require(written[:2] in (*_CLOSERS, "<(", ">("))
        if node.type == "expansion":
            self._brackets(word, start + 2, end - 1, arithmetic=False)
            word.parts.append(Part("variable", written, quote))
        elif node.type == "arithmetic_expansion":
            self._brackets(word, start + 2, end - 1, arithmetic=True)
            word.parts.append(Part("arithmetic", written, quote))
        else:
            self._require(not TWO_PARENTHESES.match(written))
            word.inside.append(self._enclosed(node, start + 2, end - 1))
            word.parts.append(Part("substitution", written, quote))

    def _interpolate(
        self,
        word: Token,
        start: int,
        end: int,
        quote: Quote,
        nodes: "Mapping[int, Node] | None" = None,
    ) -> str:
        """Adds text in which only `$`, a backtick and a backslash are special.

        `nodes` is given between double quotes, and has the expansions there by their start.
        Returns the text with a `_` in place of all that is special.
        """
        plain, closing = [], "" if nodes is None else '"'
        while start < end:
            found = _SPECIAL.search(self.text, start, end)
            plain.append(self.text[start : found.start() if found else end])
            if plain[-1]:
                word.parts.append(Part("text", plain[-1], quote))
            if not found:
                break
            plain.append("_")
            start = found.end()
            if found.lastgroup == "escaped":
                word.parts.append(backslashed(found["escaped"], quote, closing))
            elif found.lastgroup == "variable":
                word.parts.append(Part("variable", found[0], quote))
            elif found.lastgroup == "backticks":
                self._backticks(word, found, quote, closing)
            elif found.lastgroup == "stray":
                self.doubts.add("syntax")
            elif nodes and (node := nodes.get(found.start())):
                self._expansion(word, node, found.start(), quote)
                start = node.end_byte
            else:
                start = self._hidden_expansion(word, found.start(), end, quote)
        return "".join(plain)

    def _backticks(self, word: Token, found: re.Match[str], quote: Quote, closing: str) -> None:
        code = found["backticks"]
        # Whether `\"` loses its backslash depends on all the quotes around it.
        self._require('\\"' not in code or not quote or (closing and "\\\\" not in code))
        code = _BACKTICK_ESCAPE.sub(r"\1", code.replace('\\"', '"') if closing else code)
        tokens, doubts = self._reread(code, *found.span("backticks"))
        self.doubts |= doubts
        word.parts.append(Part("substitution", found[0], quote))
        word.inside.append(tokens)

    def _hidden_expansion(self, word: Token, start: int, limit: int, quote: Quote) -> int:
        """Adds the shortest text from `start` that is one expansion, and says where that ends."""
        closer, end = _CLOSERS[self.text[start : start + 2]], start
        for _ in range(_MAX_TRIES):
            end = self.text.find(closer, end, limit) + 1
            if not end:
                break
            tokens, doubts = self._reread(self.text[start:end], start, end)
            if not doubts and len(tokens) == 1 and len(tokens[0].parts) == 1:
                word.parts.append(tokens[0].parts[0]._replace(quote=quote))
                word.inside += tokens[0].inside
                return end
            self.doubts |= doubts & {"depth"}
        self.doubts.add("syntax")
        word.parts.append(Part("variable", self.text[start:limit], quote))
        return limit

    def _brackets(self, word: Token, start: int, end: int, *, arithmetic: bool) -> None:
        """Adds the substitutions inside `${...}` or arithmetic, of which the tree hides some."""
        inner = Token("word", start, end, inside=word.inside)
        plain = self._interpolate(inner, start, end, '"')
        self._require((_IN_ARITHMETIC if arithmetic else _IN_BRACES).fullmatch(plain))
        # Single quotes hide an expansion or a backslash here, but only in some places.
        if "'" in self.text[start:end]:
            computed = any(part.kind != "text" for part in inner.parts)
            self._require(not (computed and "'" in plain) and "\\'" not in self.text[start:end])
