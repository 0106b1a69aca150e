"""What the parsed command says: where its secrets stand, and what must stay in sight."""

import bisect
import re
from collections.abc import Iterator
from itertools import pairwise

from opencode_hook_protocol.shell import Command, Word, parse

from . import arguments
from .sight import Spans, is_inert, is_program
from .values import Span, fits, label_of, looks_random

_RUNS_TEXT = re.compile(
    r"(?:ba|da|z|k|fi|s|mo|pw)?sh|eval|trap|su|watch|parallel|tmux|screen|script|flock|xargs|at"
    r"|make|sed|[gm]?awk|perl|ruby|php|node|bun|deno|python[\d.]*|find|let|alias"
)
_READS_SECRET = re.compile(
    r"--password-stdin|--with-token|--passphrase-fd|chpasswd|sudo -S|secret "
)
_VARIABLE = re.compile(r"\$\{?(\w+)")
_ASSIGNMENT = re.compile(r"(\w+)=")
_SECRET_PLACE = re.compile(
    r"""(?:(?:bearer|basic|token|key|secret|pass(?:word)?)["']?(?:[:=] ?| )| -[pa] ?|/bot"""
    r"""|(?:-u ["']?|://)[\w$.{}-]*:)["']?$""",
    re.I,
)
_RANDOM_WORD = re.compile(r"[\w+=-]+")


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
        self._used = {
            found[1]
            for found in _VARIABLE.finditer(text)
            if not _SECRET_PLACE.search(text, max(0, found.start() - 40), found.start())
            and not _READS_SECRET.search(text, found.end(), found.end() + 100)
        }

    def secrets(self) -> Iterator[Span]:
        text, commands = self._text, self._script.commands
        for command in commands:
            yield from arguments.in_words(text, [(word.start, word.end) for word in command.words])
            if self._reads_secret(command):
                for each in command.redirections:
                    if each.operator == "<<<":
                        yield from self._input(each.target, command)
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
        is_random = looks_random(value, 16) and _RANDOM_WORD.fullmatch(value)
        holder = self._holder(start, end)
        assigned = _ASSIGNMENT.match(holder[0].text) if holder else None
        if assigned and assigned[1] in self._used and not is_random:
            return False  # `TOKEN=src; rm -r $TOKEN`
        may_run = not self._script.understood or self._runners.overlap(start, end)
        if is_inert(value):
            return not may_run or not (is_program(value) or ("/" in value and len(value) < 32))
        if not holder or self._script.doubts - {"script"}:
            return False
        word, command = holder
        if may_run and re.search(r"[\s;&|<>()]", value):
            return False
        if any(word is each.body for each in command.redirections):
            return " " not in value and not ("$" in value and word.computed)
        if word.wild and not (assigned and label_of(assigned[1])):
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
        return _READS_SECRET.search(self._text, command.start, end) is not None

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
