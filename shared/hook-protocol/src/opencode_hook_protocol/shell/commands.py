"""The result of reading a command line. All of it is immutable, so that threads can share it."""

from typing import Literal, NamedTuple

from .directories import Directory
from .words import Word

Doubt = Literal["syntax", "length", "depth", "program", "script"]
Construct = Literal[
    "subshell",
    "group",
    "if",
    "case",
    "loop",
    "function",
    "test",
    "arithmetic",
    "substitution",
    "heredoc",
    "script",
]


class Redirection(NamedTuple):
    operator: str
    """Such as `>`, `>>`, `<`, `>&`, `<<` or `<<<`."""
    descriptor: str
    """What stands before the operator, such as the `2` of `2>`."""
    target: Word
    body: Word | None = None
    """The text of a here-document."""

    @property
    def file(self) -> Word | None:
        """The target, unless it is text or another descriptor."""
        text = self.target.text
        copies = self.operator.endswith("&") and (text == "-" or text.removesuffix("-").isdigit())
        return None if copies or self.operator.startswith("<<") else self.target

    @property
    def writes(self) -> bool:
        """Whether it opens a file for writing."""
        return ">" in self.operator and self.file is not None


class Command(NamedTuple):
    """A simple command, or the head and the redirections of a compound one."""

    words: tuple[Word, ...]
    """Every word but those of the redirections."""
    argv: tuple[Word, ...]
    """The program and its arguments, past assignments and wrappers."""
    assignments: tuple[Word, ...]
    wrappers: tuple[tuple[Word, ...], ...]
    """Each wrapper with its own options, the outermost first."""
    redirections: tuple[Redirection, ...]
    directory: Directory
    """Where the program runs."""
    shell_directory: Directory
    """Where the shell expands the words and opens the redirections. `env -C` does not move it."""
    compound: Construct | None
    within: tuple[Construct, ...]
    """What it is nested in, the outermost first."""
    then: str
    """The operator that follows. A line end counts as `;`."""
    start: int
    end: int

    @property
    def program(self) -> str:
        """The program's name without its folder. Empty if there is no program."""
        return self.argv[0].text.rpartition("/")[2] if self.argv else ""

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(word.text for word in self.argv[1:])


class Script(NamedTuple):
    source: str
    commands: tuple[Command, ...]
    """All of them, however deeply nested. Each comes after those that are nested in it."""
    comments: tuple[tuple[int, int], ...]
    """The start and end of each."""
    doubts: frozenset[Doubt]

    @property
    def understood(self) -> bool:
        """Whether `commands` is all that the shell itself would run."""
        return not self.doubts

    def runs(self, *programs: str) -> tuple[Command, ...]:
        """The commands that run one of `programs`, or any program if none is given."""
        return tuple(c for c in self.commands if c.argv and (not programs or c.program in programs))
