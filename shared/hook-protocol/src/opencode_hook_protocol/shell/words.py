"""What one shell word means, as far as that is known without running anything."""

import re
from typing import Literal, NamedTuple

Quote = Literal["", "'", '"', "$'", "\\"]

_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+(?:\[[^\]]*+\])?\+?=")
_PATTERN = re.compile(r"[*?(]|\[[^\[]*\]|\{[^{]*?(?:,|\.\.)")


class Part(NamedTuple):
    """A stretch of a word that the shell treats in one way."""

    kind: Literal["text", "variable", "substitution", "arithmetic"]
    text: str
    """Without its quotes. What the shell computes is given as it was written."""
    quote: Quote = ""


class Word(NamedTuple):
    """A word, which stands at `source[start:end]` in its script."""

    text: str
    parts: tuple[Part, ...]
    start: int
    end: int

    @property
    def literal(self) -> bool:
        """Whether the program receives exactly `text`."""
        return not (self.computed or self.tilde or self.wild)

    @property
    def computed(self) -> bool:
        """Whether it holds a variable, a substitution or arithmetic."""
        return any(part.kind != "text" for part in self.parts)

    @property
    def wild(self) -> bool:
        """Whether it holds wildcards or braces that the shell may expand."""
        return _PATTERN.search(self._unquoted()) is not None

    @property
    def tilde(self) -> bool:
        """Whether it holds a `~` that the shell may replace with a directory."""
        if "~" not in self.text:
            return False
        unquoted = self._unquoted()
        return unquoted[0] == "~" or (is_assignment(self) and "=~" in unquoted.replace(":", "="))

    def _unquoted(self) -> str:
        """The text, with a `%` in place of each part that is quoted or computed."""
        return "".join(
            [text if kind == "text" and not quote else "%" for kind, text, quote in self.parts]
        )


def is_assignment(word: Word) -> bool:
    return "=" in word.text and _ASSIGNMENT.match(word._unquoted()) is not None
