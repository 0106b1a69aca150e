"""Where a command runs: `cd`, `pushd` and `popd`, followed without looking at the disk."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from .words import Word

MAX_PATH = 4096
MAX_CD_DEPTH = 64
"""`cd` is followed so many folders deep; each word costs its path's depth."""
MOVES = frozenset({"cd", "pushd", "popd"})

_OWN_DIRECTORY = re.compile(r"^\$(?:PWD\b|\{PWD\})")
_FAMILIAR_START = re.compile(r"(?:~|\$(?:HOME|PWD)|\$\{(?:HOME|PWD)\})(?:/|\Z)")


class Directory(NamedTuple):
    """A directory, relative to wherever the whole command starts."""

    steps: tuple[str, ...] = ()
    """The way there. Only a step with `~` or a variable is kept apart from its neighbours."""
    known: bool = True

    def resolve(self, workdir: str) -> str | None:
        """The absolute path if the command starts in `workdir`, or None if it is unknown."""
        return self.guess(workdir) if self.known else None

    def guess(self, workdir: str) -> str:
        """As `resolve`, taking every `cd` to have run, and variables from this process."""
        for step in self.steps:
            workdir = _cut(os.path.normpath(locate(step, workdir)))
        return workdir


def locate(name: str, workdir: str) -> str:
    """The absolute path of `name`, with its `~` and this process's variables filled in."""
    if "$" in name:
        name = _OWN_DIRECTORY.sub(".", name)
        # A name that the file system cannot encode is not that of a variable.
        name = os.path.expandvars(name) if name.isprintable() else name
    if name == "~" or name.startswith("~/"):
        name = os.path.expanduser(name)
    return os.path.join(workdir, name)


def _cut(path: str) -> str:
    return "/".join(path[:MAX_PATH].split("/")[: MAX_CD_DEPTH + 1])


def _is_plain(step: str) -> bool:
    return not step.startswith("~") and "$" not in step


def _is_certain(word: Word) -> bool:
    """Whether `locate` makes of `word` what the shell would."""
    if word.literal:
        return _is_plain(word.text)
    start = _FAMILIAR_START.match(word.text)
    if not start or word.wild or "$" in word.text[start.end() :]:
        return False
    return sum(part.kind != "text" for part in word.parts) + word.tilde == 1 and (
        word.tilde or next(part for part in word.parts if part.text).kind == "variable"
    )


def enter(directory: Directory, word: Word) -> Directory:
    """Where `cd word` leads from `directory`."""
    steps, known = directory
    step, certain = word.text.replace("\0", ""), _is_certain(word)
    if certain and step.startswith(("/", "~", "$HOME", "${HOME}")):
        steps, known = (), True
    elif steps and _is_plain(steps[-1]) and _is_plain(step):
        steps, step = steps[:-1], os.path.normpath(os.path.join(steps[-1], step))
    if len(steps) == MAX_CD_DEPTH:
        return Directory(steps, known=False)
    return Directory((*steps, _cut(step)), known and certain and _cut(step) == step)


class Position(NamedTuple):
    """All that a shell remembers about directories."""

    here: Directory = Directory()
    previous: Directory = Directory(known=False)
    pushed: tuple[Directory, ...] = ()

    def doubted(self) -> "Position":
        """The same guesses, for a shell that may or may not have moved."""
        here, previous, *pushed = (
            Directory(each.steps, known=False) for each in (self.here, self.previous, *self.pushed)
        )
        return Position(here, previous, tuple(pushed))

    def after(self, program: str, arguments: Sequence[Word]) -> "Position":
        """The position once one of `MOVES` has succeeded."""
        options = {word.text for word in arguments if word.text[:1] == "-" and word.text != "-"}
        operands = [word for word in arguments if word.text not in options]
        # `cd -P` follows links, and `pushd -n` or `popd +1` rearranges the stack.
        plain = options <= {"--", "-L"} and len(operands) <= 1
        pushed = self.pushed
        if program == "popd":
            plain = plain and bool(pushed) and not operands
            target, pushed = (pushed[-1] if pushed else self.here), pushed[:-1]
        elif not operands:
            plain = plain and program == "cd"
            target = Directory(("~",))
        else:
            plain = plain and not operands[0].text.startswith("+")
            target = self.previous if operands[0].text == "-" else enter(self.here, operands[0])
        if program == "pushd":
            pushed = (*pushed[-MAX_CD_DEPTH:], self.here)
        moved = Position(target, self.here, pushed)
        return moved if plain else moved.doubted()
