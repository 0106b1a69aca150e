"""Groups words and operators into statements.

This takes any text, so that guards still see what a broken line holds. Whether the text is valid
is for the grammar to say.
"""

import re
from dataclasses import dataclass, field

from . import grammar, heredocs
from .commands import Construct, Redirection
from .scanner import Scanner
from .words import Part, Word, is_assignment

_BLANKS = r"(?:[ \t]++|\\\n)*+"
_WORD_END = r"(?=[ \t\n;&|<>()]|\\\n|\Z)"
_TOKEN = re.compile(
    rf"{_BLANKS}(?:(?P<comment>#[^\n]*)"
    r"|(?P<redirection>(?P<descriptor>[0-9]++|\{\w++\})?"
    r"(?P<arrow><<<|<<-?|<[&>]|>[>&|]|[<>](?!\())|&>>?)"
    r"|(?P<operator>;;&?|;&|&&|\|[|&]?|[;&()\n]|\Z)|(?P<word>))"
)
_PREFIXES = r"(?:(?:!|time(?:[ \t]++-p)?|coproc)[ \t]++){0,4}"
_OPENING = re.compile(
    rf"{_PREFIXES}(\(|(?:if|case|for|select|while|until|function|\{{|\[\[){_WORD_END})"
)
_CLOSING = re.compile(rf"(?:then|elif|else|fi|do|done|esac|\}}){_WORD_END}")
_EMPTY_PARENTHESES = re.compile(rf"{_BLANKS}\({_BLANKS}\)")
_SEPARATORS = frozenset({";", "&", "&&", "||", "|", "|&"})
_CASE_ENDS = (";;", ";&", ";;&", "esac")

Block = list["Statement"]


@dataclass(slots=True)
class Statement:
    start: int = 0
    end: int = 0
    compound: Construct | None = None
    then: str = ";"
    words: list[Word] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    """The conditions, branches or body of a compound command."""
    substitutions: list[tuple[Construct, Block]] = field(default_factory=list)


class Statements(Scanner):
    def __init__(self, text: str, span: tuple[int, int], depth: int) -> None:
        super().__init__(text, span, depth)
        self.comments: list[tuple[int, int]] = []
        self._current = Statement()
        self._inside: Construct = "substitution"
        self._awaited: list[tuple[Statement, int]] = []
        """The redirections whose here-documents start after the next line end."""
        self._bodies: list[tuple[int, int]] = []

    def read(self) -> Block:
        block, _ = self._block()
        code = heredocs.without(self.text, self._bodies)
        if grammar.is_too_long(code):
            self.doubts.add("length")
        elif self._awaited or "\0" in self.text or not (self.doubts or grammar.is_valid(code)):
            self.doubts.add("syntax")
        return block

    def _peek(self) -> re.Match[str]:
        """The next token that is not a comment. The position is left at its start."""
        while True:
            token = _TOKEN.match(self.text, self._position)
            assert token, "its last alternative matches anywhere"
            if token.lastgroup != "comment":
                self._position = token.start(token.lastgroup or 0)
                return token
            self.comments.append(self.span(*token.span("comment")))
            self._position = token.end()

    def _pass(self, operator: re.Match[str]) -> None:
        self._position = operator.end()
        if operator["operator"] == "\n":
            awaited, self._awaited = self._awaited, []
            for statement, index in awaited:
                self._heredoc(statement, index)

    def _block(self, *closers: str) -> tuple[Block, str]:
        """The statements up to one of `closers`, and which it was. Empty means the text's end."""
        block: Block = []
        may_separate = False
        while True:
            token = self._peek()
            mark = token["operator"]
            if mark is None and (closing := _CLOSING.match(self.text, self._position)):
                mark, self._position = closing[0], closing.end()
            elif mark is None or (mark == "(" and self._may_descend()):
                block.append(self._statement())
                may_separate = True
                continue
            else:
                self._pass(token)
            if mark in closers or not (mark or closers):
                return block, mark
            if mark in _SEPARATORS and may_separate:
                block[-1].then = mark
            elif mark != "\n":
                self.doubts.add("syntax")
            if not mark:
                return block, mark
            may_separate = False

    def _statement(self) -> Statement:
        outer, start = self._current, self._position
        statement = self._current = Statement()
        opening = _OPENING.match(self.text, start)
        if opening and self._may_descend():
            self._position = opening.end()
            self._depth += 1
            self._compound(statement, opening[1])
            self._depth -= 1
        end = self._words_and_redirections(statement)
        statement.start, statement.end = self.span(start, end)
        self._current = outer
        return statement

    def _words_and_redirections(self, statement: Statement) -> int:
        """Reads the rest of a statement, and says where it ended."""
        while True:
            end, token = self._position, self._peek()
            if token.lastgroup == "redirection":
                self._redirection(statement, token)
            elif statement.compound:
                # Only the end of an outer construct may follow, as in `{ (a) }`.
                if token["operator"] is None and not _CLOSING.match(self.text, self._position):
                    self.doubts.add("syntax")
                return end
            elif token.lastgroup == "word":
                self._add_word(statement)
            elif token["operator"] != "(" or not self._parenthesis(statement, end):
                return end

    def _add_word(self, statement: Statement) -> str:
        """Reads a word. Returns its text, unless quotes keep it from being a reserved word."""
        word = self._word()
        if word is None:  # an opening that is nested too deeply
            self._position += 1
            return ""
        statement.words.append(word)
        return word.text if len(word.parts) == 1 and not word.parts[0].quote else ""

    def _parenthesis(self, statement: Statement, end: int) -> bool:
        """Reads the array or the function that a `(` after some words starts, if it does."""
        words = statement.words
        touches = end == self._position and self.text[end - 1] == "="
        is_array = touches and bool(words) and is_assignment(words[-1])
        is_function = len(words) == 1 and _EMPTY_PARENTHESES.match(self.text, end)
        if not (is_array or is_function) or not self._may_descend():
            self.doubts.add("syntax")
            return False
        self._depth += 1
        if is_array:
            self._array(statement)
        else:
            self._function(statement)
        self._depth -= 1
        return True

    def _array(self, statement: Statement) -> None:
        """Makes one word of `name=` and the elements that follow it."""
        count, start = len(statement.words) - 1, self._position
        self._words_until(statement, ")")
        name, *elements = statement.words[count:]
        parts = [*name.parts, Part("text", "(")]
        for number, element in enumerate(elements):
            parts += [Part("text", " "), *element.parts] if number else element.parts
        array = self._finish([*parts, Part("text", ")")], start)
        statement.words[count:] = [array._replace(start=name.start)]

    def _words_until(self, statement: Statement, *closers: str) -> str:
        """Reads words among which operators mean nothing, such as those of `[[ a < b ]]`."""
        while True:
            token = self._peek()
            if token.lastgroup == "word":
                mark = self._add_word(statement)
                if mark in closers:
                    statement.words.pop()
                    return mark
                continue
            self._pass(token)
            if token["operator"] in closers:
                return token["operator"]
            if token["operator"] == "":
                self.doubts.add("syntax")
                return ""

    def _compound(self, statement: Statement, opening: str) -> None:
        if opening == "(" and self._arithmetic(self._position - 1):
            statement.compound = "arithmetic"
        elif opening == "(":
            statement.compound = "subshell"
            self._branch(statement, ")")
        elif opening == "{":
            statement.compound = "group"
            self._branch(statement, "}")
        elif opening == "[[":
            statement.compound = "test"
            self._words_until(statement, "]]")
        elif opening == "function":
            self._peek()
            self._add_word(statement)
            self._function(statement)
        elif opening == "if":
            statement.compound = "if"
            while self._branch(statement, "then", "elif", "else", "fi") not in ("fi", ""):
                pass
        elif opening == "case":
            statement.compound = "case"
            self._words_until(statement, "in")
            while self._words_until(statement, ")", "esac") == ")":
                if self._branch(statement, *_CASE_ENDS) == "esac":
                    break
        else:
            self._loop(statement, opening)

    def _branch(self, statement: Statement, *closers: str) -> str:
        block, closer = self._block(*closers)
        statement.blocks.append(block)
        return closer

    def _loop(self, statement: Statement, opening: str) -> None:
        statement.compound = "loop"
        if opening in ("for", "select"):
            self._peek()
            if not self._arithmetic(self._position):
                # The head is `name in words`, and `do` is a word like any other among them.
                self._add_word(statement)
                while (token := self._peek())["operator"] == "\n":
                    self._pass(token)
                if not _CLOSING.match(self.text, self._position):
                    self._words_until(statement, ";", "\n")
            elif (token := self._peek())["operator"] == ";":
                self._pass(token)
        self._branch(statement, "do")
        self._branch(statement, "done")

    def _function(self, statement: Statement) -> None:
        statement.compound = "function"
        if parentheses := _EMPTY_PARENTHESES.match(self.text, self._position):
            self._position = parentheses.end()
        while (token := self._peek())["operator"] == "\n":
            self._pass(token)
        statement.blocks.append([self._statement()])

    def _redirection(self, statement: Statement, token: re.Match[str]) -> None:
        self._position = token.end()
        target = self._word() if self._peek().lastgroup != "operator" else None
        if target is None:
            self.doubts.add("syntax")
            return
        operator = token["arrow"] or token["redirection"]
        if operator in ("<<", "<<-"):
            self._awaited.append((statement, len(statement.redirections)))
        statement.redirections.append(Redirection(operator, token["descriptor"] or "", target))

    def _heredoc(self, statement: Statement, index: int) -> None:
        redirection, text, start = statement.redirections[index], self.text, self._position
        closing = heredocs.closing_line(text, start, redirection)
        if closing is None:
            self.doubts.add("syntax")
        end, after = closing or (len(text), len(text))
        self._bodies.append((start, end))
        parts: list[Part] = []
        if heredocs.is_quoted(redirection):
            self._take(parts, text[start:end], end, "'")
        else:
            outer = self._current, self._inside
            self._current, self._inside = statement, "heredoc"
            self._interpolate(parts, end)
            self._current, self._inside = outer
        statement.redirections[index] = redirection._replace(body=self._finish(parts, start))
        self._position = max(self._position, after)

    def _substitution(self) -> None:
        # A line end inside the parentheses does not start the outer line's here-documents.
        awaited, self._awaited = self._awaited, []
        self._depth += 1
        block, _ = self._block(")")
        self._depth -= 1
        awaited += self._awaited
        self._awaited = awaited
        self._current.substitutions.append((self._inside, block))

    def _backticks(self, code: str, start: int, end: int) -> None:
        inner = Statements(code, self.span(start, end), self._depth + 1)
        self._current.substitutions.append((self._inside, inner.read()))
        self.doubts |= inner.doubts
