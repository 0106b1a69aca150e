"""Follows a line's statements as the shell would, noting each command and where it runs."""

import functools
from collections.abc import Sequence

from .commands import Command, Construct, Doubt, Script
from .directories import MOVES, Position, enter
from .statements import Block, Statement, block_of
from .tokens import MAX_DEPTH, Budget, Tokenizer
from .words import Word
from .wrappers import SHELLS, Unwrapped, name_of, script_of, unwrap

_LONG = 16_384
"""Of longer commands only the last is remembered, since a parse is far larger than its text."""
_REREADS = 4
"""All that is parsed may come to so many times the command's length, and `_LONG` more."""
_PIPES = ("|", "|&")
_RUN_SCRIPTS = SHELLS | {"eval", "trap"}
_SAME_SHELL = frozenset({"builtin", "command", "time", "!"})
"""The wrappers behind which `cd` still moves the shell itself."""
_TAKE_NAMES = frozenset(
    {"declare", "export", "let", "local", "printf", "read", "typeset", "unset", "test", "["}
)
_DIRECTORY_VARIABLES = ("CDPATH=", "HOME=", "PWD=", "OLDPWD=")
_NOTHING = Unwrapped((), (), (), (), certain=True)

Within = tuple[Construct, ...]


def parse(command: str) -> Script:
    """What `command` would run. This takes any text, and recent results are shared."""
    return _parse_long(command) if len(command) > _LONG else _parse_short(command)


def _parse(command: str) -> Script:
    reader = _Reader(command)
    tokenizer = Tokenizer(command, (0, len(command)), 0, reader.budget)
    reader.block(block_of(tokenizer.read(), reader.doubts), Position(), ())
    doubts = frozenset(tokenizer.doubts | reader.doubts)
    return Script(command, tuple(reader.commands), tuple(tokenizer.comments), doubts)


_parse_short = functools.lru_cache(maxsize=8)(_parse)
_parse_long = functools.lru_cache(maxsize=1)(_parse)


def _leaves(block: Block, index: int) -> bool:
    """Whether the statement at `index` ends the script, as in `cd a || exit`."""
    words = block[index].words if index < len(block) else []
    return bool(words) and words[0].text == "exit" and block[index].then == ";"


def _evaluated(statement: Statement, found: Unwrapped) -> Sequence[Word]:
    """The words that the shell may take for a variable's name or for arithmetic."""
    if statement.compound or (found.argv and found.argv[0].text in _TAKE_NAMES):
        return statement.words
    return found.assignments


def _has_code_in_subscript(word: Word) -> bool:
    """Bash runs the substitution in `'a[$(b)]'`, quotes notwithstanding, if it evaluates it."""
    text = "".join(part.text for part in word.parts if part.kind == "text")
    subscripts = text.partition("[")[2].rpartition("]")[0]
    return "$(" in subscripts or "`" in subscripts


class _Reader:
    """Each method takes the shell's position, and returns the same object unless it may move."""

    def __init__(self, source: str) -> None:
        self.commands: list[Command] = []
        self.doubts: set[Doubt] = set()
        self._source = source
        self.budget = Budget(_REREADS * len(source) + _LONG)
        self._functions: set[str] = set()
        self._cd_is_altered = False

    def block(self, block: Block, position: Position, within: Within) -> Position:
        first, joined_by, conditional = position, ";", False
        for index, statement in enumerate(block):
            after = self._statement(statement, position, within)
            # Each stage of a pipeline has a shell of its own.
            if after is not position and joined_by not in _PIPES and statement.then not in _PIPES:
                position = after.doubted() if joined_by == "||" else after
                conditional = conditional or joined_by == "&&"
            joined_by = statement.then
            if joined_by == "||" and position is not first and not _leaves(block, index + 1):
                position = position.doubted()
            elif joined_by == "&":
                position, conditional = first, False
            elif joined_by == ";":
                first = position = position.doubted() if conditional else position
                conditional = False
        return position

    def _statement(self, statement: Statement, position: Position, within: Within) -> Position:
        for construct, block in statement.substitutions:
            self.block(block, position, (*within, construct))
        words = tuple(statement.words)
        found = _NOTHING if statement.compound else unwrap(words)
        directory = functools.reduce(enter, found.moves, position.here)
        if found.assignments or (found.argv and found.argv[0].text in ("export", "declare")):
            self._cd_is_altered |= any(word.text.startswith(_DIRECTORY_VARIABLES) for word in words)
        if any(map(_has_code_in_subscript, _evaluated(statement, found))):
            self.doubts.add("script")
        after = position
        if statement.compound:
            after = self._compound(statement, position, (*within, statement.compound))
        elif found.argv:
            inner = position._replace(here=directory) if found.moves else position
            moved = self._run(statement, found, inner, within)
            if moved is not inner and all(each[0].text in _SAME_SHELL for each in found.wrappers):
                # `!` turns success around, and `time` may be the program of that name.
                unsure = any(each[0].text in ("!", "time") for each in found.wrappers)
                after = moved.doubted() if unsure else moved
        self.commands.append(
            Command(
                words,
                found.argv,
                found.assignments,
                found.wrappers,
                tuple(statement.redirections),
                directory,
                position.here,
                statement.compound,
                within,
                statement.then,
                statement.start,
                statement.end,
            )
        )
        return after

    def _compound(self, statement: Statement, position: Position, within: Within) -> Position:
        if statement.compound == "function":
            # It runs wherever it is called from.
            self._functions.update(word.text for word in statement.words)
            start = position.doubted()
            moved = self.block([each for body in statement.blocks for each in body], start, within)
            return position if moved is start else moved
        count, after = len(self.commands), position
        for block in statement.blocks:
            after = self.block(block, after, within)
            if after is not position and statement.compound != "group":
                after = after.doubted()
        if statement.compound == "loop" and after is not position:
            # The next round starts where this one ended.
            self.commands[count:] = [
                command._replace(
                    directory=command.directory._replace(known=False),
                    shell_directory=command.shell_directory._replace(known=False),
                )
                for command in self.commands[count:]
            ]
        return position if statement.compound == "subshell" else after

    def _run(
        self, statement: Statement, found: Unwrapped, position: Position, within: Within
    ) -> Position:
        name, program = found.argv[0], name_of(found.argv[0])
        if "[" in name.text[1:] and not name.wild:  # to bash, `a[1 + 1]=b` is one word
            self.doubts.add("syntax")
        if not found.certain or name.computed or name.wild or program == "alias":
            self.doubts.add("program")
            return position.doubted()
        if name.text in self._functions or name.text in ("source", "."):
            return position.doubted()
        if name.text in MOVES:
            moved = position.after(name.text, found.argv[1:])
            return moved.doubted() if self._cd_is_altered else moved
        if program not in _RUN_SCRIPTS:
            return position
        script = script_of(found.argv, statement.redirections)
        # xargs adds to the script what it reads.
        if script is None or any(name_of(each[0]) == "xargs" for each in found.wrappers):
            self.doubts.add("script")
        start = position.doubted() if program == "trap" else position
        if program in SHELLS:
            start = Position(position.here)
        moved = self._script(script, start, (*within, "script")) if script else start
        return moved if program == "eval" else position

    def _script(self, words: Sequence[Word], position: Position, within: Within) -> Position:
        # The substitutions have been read already, and what they print is not known.
        code = " ".join(
            "".join("$_" if part.kind == "substitution" else part.text for part in word.parts)
            for word in words
        )
        if len(within) >= MAX_DEPTH or self.budget.left < 0:
            self.doubts.add("depth")
            return position.doubted()
        span = words[0].start, words[-1].end
        # Only the quotes around a script may stand between it and its word's ends.
        for start in (span[0], span[0] + 1):
            if self._source.startswith(code, start, span[1]):
                span = start, start + len(code)
                break
        tokenizer = Tokenizer(code, span, len(within), self.budget)
        tokens = tokenizer.read()
        moved = self.block(block_of(tokens, tokenizer.doubts), position, within)
        if tokenizer.doubts or not all(word.literal for word in words):
            self.doubts.add("script")
            return moved.doubted()
        return moved
