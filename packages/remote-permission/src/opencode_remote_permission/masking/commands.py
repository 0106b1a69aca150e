"""What the parsed command says: where its secrets stand, and what must stay in sight."""

import bisect
import re
from collections.abc import Iterator
from itertools import pairwise

from opencode_hook_protocol.shell import Command, Word, parse

from . import arguments
from .diffs import syntax_of
from .labels import labelled
from .sight import Spans, is_inert, is_program
from .uses import READS_SECRET
from .values import Span, fits

_RUNS_TEXT = re.compile(
    r"(?:ba|da|z|k|fi|s|mo|pw)?sh|eval|trap|su|watch|parallel|tmux|screen|script|flock|xargs|at"
    r"|make|sed|[gm]?awk|perl|ruby|php|node|bun|deno|python[\d.]*|find|let|alias"
)
_ASSIGNMENT = re.compile(r"\w+=")


class Reading:
    """One command line, indexed by position."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._script = script = parse(text)
        self._words = sorted(
            ((word, command) for command in script.commands for word in _words_of(command)),
            key=lambda each: (each[0].start, -each[0].end),
        )
        self._starts = [word.start for word, _ in self._words]
        # In a nested script that was written with escapes, every word spans the whole script.
        self._programs = Spans(
            (word.start, word.end)
            for command in script.runs()
            for word in (command.argv[0], *(wrapper[0] for wrapper in command.wrappers))
            if word.end - word.start <= 4 * len(word.text) + 2 or " " not in self._raw(word)
        )
        self._runners = Spans(
            (command.argv[0].start, max(word.end for word in _words_of(command)))
            for command in script.runs()
            if _RUNS_TEXT.fullmatch(command.program)
        )

    def _data(self) -> Iterator[Span]:
        """The here-documents that are written to an env file or the like."""
        for command in self._script.commands:
            if self._writes_data(command):
                yield from ((e.body.start, e.body.end) for e in command.redirections if e.body)

    def secrets(self) -> Iterator[Span]:
        text, commands = self._text, self._script.commands
        for command in commands:
            yield from arguments.in_words(text, [(word.start, word.end) for word in command.words])
            if self._reads_secret(command):
                for each in command.redirections:
                    if each.operator == "<<<":
                        yield from self._input(each.target, command)
        for start, end in self._data():
            yield from ((start + a, start + b) for a, b in labelled(text[start:end], "data"))
        for first, second in pairwise(commands):
            prints = first.program in ("echo", "printf") and first.then == "|"
            if prints and first.arguments and self._reads_secret(second):
                yield from self._input(first.argv[-1], second)
        for span in {(word.start, word.end) for word, _ in self._words if " " in word.text}:
            if arguments.HINT.search(text, *span):
                yield from arguments.in_line(text, *arguments.unquoted(text, *span))

    def may_hide(self, start: int, end: int) -> bool:
        """Whether the span is data to the shell, and to the program as far as can be told."""
        value = self._text[start:end]
        if self._programs.overlap(start, end):
            return False
        holder = self._holder(start, end)
        may_run = not self._script.understood or self._runners.overlap(start, end)
        if is_inert(value):
            return not may_run or not (is_program(value) or ("/" in value and len(value) < 32))
        if not holder or self._script.doubts - {"script"}:
            return False
        word, command = holder
        if may_run and re.search(r"[\s;&|<>()]", value):
            return False
        if any(word is each.body for each in command.redirections):
            is_data = self._writes_data(command) or not re.search(r"[\s;&|<>()]", value)
            return is_data and not ("$" in value and word.computed)
        if word.wild and not _ASSIGNMENT.match(word.text):
            return False
        # Of `"pa$$word"` the shell expands a part, but the writer meant a password.
        return all(part.kind in ("text", "variable") for part in word.parts) and not (
            word.computed
            and "$" in value
            and (value.startswith("$") or may_run or self._sets(word))
        )

    def directory(self, start: int, workdir: str) -> str:
        holder = self._holder(start, start)
        return holder[1].directory.guess(workdir) if holder else workdir

    def _writes_data(self, command: Command) -> bool:
        return any(
            e.writes and syntax_of(e.target.text) == "data" for e in command.redirections[:4]
        )

    def _sets(self, word: Word) -> bool:
        """Whether a variable in it looks meant, as `$USER` does."""
        return any(
            p.kind == "variable" and p.text.isupper() and len(p.text) > 3 for p in word.parts
        )

    def _holder(self, start: int, end: int) -> tuple[Word, Command] | None:
        """The word that holds the whole span, if no other word starts inside it."""
        index = bisect.bisect_left(self._starts, max(end, start + 1)) - 1
        if index < 0:
            return None
        word = self._words[index][0]
        return self._words[index] if word.start <= start and end <= word.end else None

    def _raw(self, word: Word) -> str:
        return self._text[word.start : min(word.end, word.start + 200)]

    def _reads_secret(self, command: Command) -> bool:
        end = min(command.end, command.start + 300)
        return READS_SECRET.search(self._text, command.start, end) is not None

    def _input(self, word: Word, reader: Command) -> Iterator[Span]:
        start, end = arguments.unquoted(self._text, word.start, word.end)
        if reader.program == "chpasswd":
            start = max(start, self._text.find(":", start, end) + 1)
        if fits("password", self._text[start:end]) and "\\n" not in self._text[start:end]:
            yield start, end


def _words_of(command: Command) -> Iterator[Word]:
    yield from command.words
    for each in command.redirections:
        yield each.body or each.target
