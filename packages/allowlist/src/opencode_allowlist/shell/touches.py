"""What a command does to a path, in the terms that the judgement needs."""

from collections.abc import Callable
from typing import Literal, NamedTuple

UNKNOWN = "\ufffc"
"""Stands in a word for what only running the command would tell."""
MOST_STEPS = 100_000
"""The names that one check may make or look at. Linux passes about as many to one program."""

Kind = Literal[
    "run", "look", "read", "enter", "name", "write", "remove", "move", "recall", "compare"
]
"""`look` is at a name or its attributes, `enter` reads a file or works in a folder, and `name` is
a use that is not known.

`remove` and `move` act on a link itself, and all others on where it leads.

`recall` reads git's copy of a file. In a `compare`, git takes a tracked file that it cannot reach
for deleted, and prints or records that.
"""
CHANGES = ("write", "remove", "move")
PAST_MOUNTS = ("recall", "compare")


class TooLarge(Exception):
    """The command takes more than `MOST_STEPS` to check."""


class Budget:
    def __init__(self) -> None:
        self._left = MOST_STEPS

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooLarge


class Item(NamedTuple):
    """A file or folder that a descending program meets."""

    shown: str
    """As the program would print it."""
    below: tuple[str, ...]
    """The names that lead to it from the operand."""
    real: str
    type: Literal["d", "f", "l"]
    top: str = ""
    """The protected path that it is at or under, if any."""

    @property
    def name(self) -> str:
        return self.shown.rstrip("/").rpartition("/")[2]


class Choice(NamedTuple):
    acts: bool
    enters: bool


TAKE, PASS_THROUGH, SKIP = Choice(True, True), Choice(False, True), Choice(False, False)
Sieve = Callable[[Item], Choice]


def everything(_: Item) -> Choice:
    return TAKE


class Descent(NamedTuple):
    """How a program goes through what is below an operand."""

    sieve: Sieve = everything
    follows_links: bool = False
    leave_out: str = ""
    """What makes it skip a folder. `{name}` and `{shown}` are filled in, quoted."""
    whole: bool = False
    """Whether acting on a folder takes in all that it holds, as in `find -exec rm -r`."""


class Touch(NamedTuple):
    path: str
    kind: Kind
    descent: Descent | None = None
    source: str | None = None
    """The folder whose contents arrive at `path`."""
