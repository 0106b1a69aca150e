"""Turns tree-sitter-bash's tree into words, operators, keywords and compound commands.

The tree says where quotes, expansions, operators, comments and compound commands are. It groups
them wrongly at times, with no error, so its grouping is dropped: what touches is one word, and a
line end is an operator. Anything special that the tree has not accounted for is a doubt.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import grammar, heredocs
from .commands import Doubt
from .expansions import EXPANSIONS, TWO_PARENTHESES, Expander, Token
from .words import Part

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 32
"""Of constructs inside each other. Each level takes several frames of Python's stack."""
RESERVED = {
    *("if", "then", "elif", "else", "fi", "case", "in", "esac", "function"),
    *("for", "select", "while", "until", "do", "done", "{", "}", "[[", "]]"),
}

_MAX_TOKENS = 2 * grammar.MAX_LENGTH
"""The rest becomes one unknown word, since collecting Python's garbage holds the GIL too."""
_KEYWORDS = RESERVED | {"(", ")", "((", "))", ";;", ";&", ";;&"}
_OPERATORS = {";", "&", "&&", "||", "|", "|&", "<", ">", ">>", "<&", ">&", ">|", "&>", "&>>"}
_COMPOUNDS = {
    "subshell": "subshell",
    "compound_statement": "group",
    "if_statement": "if",
    "case_statement": "case",
    "for_statement": "loop",
    "c_style_for_statement": "loop",
    "while_statement": "loop",
    "function_definition": "function",
    "test_command": "test",
}
_NESTING = EXPANSIONS | {"string", "array"}
_LEAVES = _KEYWORDS | _OPERATORS | {"raw_string", "ansi_c_string", "comment", "brace_expression"}

_OPERATOR = re.compile(r"<<<|<<-?|<[&>]|>[>&|]|&>>?|&&|\|[|&]|.", re.S)
_BARE = re.compile(
    r"""(?P<text>(?:[^ \t\n;&|<>()\\`]++|\\'|`[^`]*+`)++)|(?P<continuation>\\\n)|[^ \t]"""
)
_NOT_PLAIN = re.compile(r"""[\\$`'"]""")
_INDENT = re.compile(r"^\t+", re.M)
_BOUNDARY = " \t\n;&|<>()"


@dataclass(slots=True)
class Budget:
    """How many more characters may be parsed for one command. It keeps rereading linear."""

    left: int


class Tokenizer(Expander):
    def __init__(self, text: str, span: tuple[int, int], depth: int, budget: Budget) -> None:
        super().__init__(text)
        self.comments: list[tuple[int, int]] = []
        self._origin, self._depth, self._budget = span, depth, budget
        self._masked = ""
        self._word_end = -1
        """Text that starts here goes on with the last word."""
        self._unconfirmed: dict[int, heredocs.Heredoc] = {}
        self._awaited: set[int] = set()
        """The line ends after which a here-document is expected."""
        self._in_substitution = self._in_test = False

    def read(self) -> list[Token]:
        tokens = self._read(rejected=set())
        if self._unconfirmed:  # a `<<` was in quotes, and lines have been hidden for nothing
            self.doubts, self.comments, self._awaited = set(), [], set()
            tokens = self._read(rejected=set(self._unconfirmed))
        self._require(not (self._unconfirmed or self._awaited or "\0" in self.text))
        return tokens

    def _read(self, rejected: set[int]) -> list[Token]:
        found = list(heredocs.candidates(self.text, rejected)) if "<<" in self.text else []
        self._unconfirmed = {each.operator: each for each in found}
        bodies = [(each.start, each.after) for each in found]
        self._masked = grammar.mask(self.text, bodies)
        self._budget.left -= len(self.text)
        if grammar.is_too_long(self._masked, bodies):
            tokens = self._tokens(None, 0, len(self.text))
            self.doubts = {"length"}
            return tokens
        root = grammar.tree_of(self._masked)
        self._require(root and not root.has_error)
        return self._tokens(root, 0, len(self.text))

    def _reread(self, code: str, start: int, end: int) -> tuple[list[Token], set[Doubt]]:
        if self._depth >= MAX_DEPTH or self._budget.left < 0:
            return [], {"depth"}
        inner = Tokenizer(code, self._span(start, end), self._depth + 1, self._budget)
        return inner.read(), inner.doubts

    def _span(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of this text stands in the whole command."""
        first, last = self._origin
        # A nested script that was written with escapes can only be placed as a whole.
        return (first + start, first + end) if last - first == len(self.text) else self._origin

    def _is_token(self, node: "Node") -> bool:
        kind = node.type
        if kind not in _NESTING and kind not in _COMPOUNDS:
            return kind in _LEAVES and not node.is_missing
        if kind == "test_command" and not self.text.startswith("[[", node.start_byte):
            return False  # `[` is a command like any other
        if self._depth >= MAX_DEPTH:
            self.doubts.add("depth")
            return False
        # An opening that is never closed would take the commands after it into its word.
        return kind in _COMPOUNDS or not node.has_error

    def _tokens(self, parent: "Node | None", position: int, limit: int) -> list[Token]:
        """The tokens of `parent` that lie between `position` and `limit`."""
        tokens: list[Token] = []
        self._depth += 1
        nodes = grammar.outermost(parent, self._is_token) if parent else iter(())
        for node in nodes:
            kind, start, end = node.type, node.start_byte, node.end_byte
            if start < position or end > limit:
                self._require(kind in _KEYWORDS and not node.is_named)  # the parent's own bracket
            elif kind == "((":
                closing = next((each for each in nodes if each.type == "))"), node)
                self._bare(tokens, position, start)
                self._brackets(
                    self._word(tokens, start, end), end, closing.start_byte, arithmetic=True
                )
                position = closing.end_byte
            elif kind != "brace_expression" and not self._is_backticks(node):
                self._bare(tokens, position, start)
                position = self._add(tokens, node, start, end)
        self._bare(tokens, position, limit)
        self._depth -= 1
        return tokens

    def _add(self, tokens: list[Token], node: "Node", start: int, end: int) -> int:
        """Adds what `node` stands for, and says where that ends."""
        kind, text = node.type, self.text
        if kind in _OPERATORS:
            return self._operator(tokens, start)
        if kind in _KEYWORDS:
            around = text[start - 1 : start] + text[end : end + 1]
            self._require(kind not in RESERVED or not around.strip(_BOUNDARY))
            tokens.append(Token("keyword", *self._span(start, end), kind))
        elif kind in _COMPOUNDS:
            tokens.append(self._compound(node, start, end))
        elif kind == "comment":
            self._require(start != self._word_end and "\n" not in text[start:end])
            self.comments.append(self._span(start, end))
        else:
            self._extend(self._word(tokens, start, end), node, start, end)
            self._word_end = end
        return end

    def _compound(self, node: "Node", start: int, end: int) -> Token:
        construct = _COMPOUNDS[node.type]
        if TWO_PARENTHESES.match(self.text, start):
            self._require(construct == "group")
            construct = "arithmetic" if construct == "group" else construct
        self._in_test = construct == "test"
        inside = self._tokens(node, start, end)
        self._in_test = False
        return Token("compound", *self._span(start, end), construct, inside=[inside])

    def _word(self, tokens: list[Token], start: int, end: int) -> Token:
        """The word that the text from `start` to `end` begins or goes on with."""
        first, last = self._span(start, end)
        if start != self._word_end or not tokens or tokens[-1].kind != "word":
            tokens.append(Token("word", first, last))
        tokens[-1].end, self._word_end = last, end
        return tokens[-1]

    def _bare(self, tokens: list[Token], position: int, limit: int) -> None:
        """Adds what lies between the tree's other tokens: unquoted words and line ends."""
        while found := _BARE.search(self._masked, position, limit):
            start, position = found.span()
            if len(tokens) > _MAX_TOKENS:
                rest = Part("variable", self.text[start:limit])
                self._word(tokens, start, limit).parts.append(rest)
                self.doubts.add("length")
                return
            if found.lastgroup == "text":
                self._unquoted(tokens, start, position)
            elif found.lastgroup == "continuation":
                self._require(self.text[start - 1 : start] != "$")
                self._word_end = position if self._word_end == start else -1
            else:
                # A pattern in `[[` is one leaf, with its groups and alternatives.
                in_pattern = self._in_test and found[0] in "(|)"
                self._require(found[0] == "\n" or in_pattern)
                self._awaited.discard(start)
                position = self._operator(tokens, start)

    def _unquoted(self, tokens: list[Token], start: int, end: int) -> None:
        text = self.text[start:end]
        self._require(text[0] != "#" or start == self._word_end)
        word = self._word(tokens, start, end)
        if not _NOT_PLAIN.search(text):
            word.parts.append(Part("text", text))
            return
        plain = self._interpolate(word, start, end, "")
        self._word_end, following = end, self.text[end : end + 1]
        self._require("'" not in plain and '"' not in plain)
        if plain.endswith("$") and following == '"':  # a string to translate
            word.parts[-1] = Part("text", word.parts[-1].text[:-1])
        elif plain.endswith("$"):
            self._require(following not in ("$", "'", "("))

    def _operator(self, tokens: list[Token], start: int) -> int:
        found = _OPERATOR.match(self.text, start)
        assert found, "its last alternative matches anything"
        token = Token("operator", *self._span(*found.span()), found[0])
        tokens.append(token)
        if token.text in ("<<", "<<-") and not self._in_test:
            token.body = self._heredoc(start)
        if token.text[0] in "<>" and start == self._word_end and len(tokens) > 1:
            tokens[-2].touches_arrow = True
        return found.end()

    def _heredoc(self, operator: int) -> Token | None:
        found = self._unconfirmed.pop(operator, None)
        if found is None:
            self.doubts.add("syntax")
            return None
        self._awaited.add(found.line_end)
        body, text = (
            Token("word", *self._span(found.start, found.end)),
            self.text[found.start : found.end],
        )
        if found.quoted:
            body.parts.append(Part("text", text, "'"))
        else:
            self._interpolate(body, found.start, found.end, '"')
        if found.indented:
            body.parts = [part._replace(text=_INDENT.sub("", part.text)) for part in body.parts]
        if self._in_substitution:  # there, bash also takes a line such as `EOF)` for the end
            lines = (line.lstrip("\t") for line in text.split("\n") if ")" in line)
            self._require(not any(line.startswith(found.delimiter) for line in lines))
        return body

    def _enclosed(self, node: "Node", start: int, end: int) -> list[Token]:
        # A line end in here does not start the outer line's here-documents.
        outer = self._awaited, self._in_substitution, self._in_test
        self._awaited, self._in_substitution, self._in_test = set(), True, False
        tokens = self._tokens(node, start, end)
        self._require(not self._awaited)
        self._awaited, self._in_substitution, self._in_test = outer
        return tokens
