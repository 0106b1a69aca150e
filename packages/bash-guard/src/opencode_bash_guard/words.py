"""What one shell word means, as far as that is known without running anything."""

import re
from typing import NamedTuple

_PLAIN = re.compile(r"[\w@%+=:,./^!-]+")
_PIECE = re.compile(
    r"""'(?P<single>[^']*)'
      | "(?P<double>(?:[^"\\$`]|\\.|\$(?![\w{(\[@*#?$!-]))*+)"
      | \\(?P<escaped>.)
      | (?P<bare>(?:[^'"\\$`()<>]|\$\Z)++)""",
    re.VERBOSE | re.DOTALL,
)
_DOUBLE_QUOTED_ESCAPE = re.compile(r'\\(?:([$`"\\])|\n)')
_SEQUENCE = re.compile(r"\{-?\w+\.\.")
WILDCARD = re.compile(r"[*?\[]|\{(?!\})")


class Word(NamedTuple):
    """A word without its quotes."""

    text: str
    known: bool = True
    """False if the shell computes it. `text` is then the word as it was written."""
    wild: bool = False
    """The shell would expand wildcards or braces in it."""
    home: bool = False
    """It starts with a `~` that stands for the home directory."""


def unquote(written: str) -> Word:
    if _PLAIN.fullmatch(written):
        return Word(written)
    computed = Word(written, known=False)
    home = written == "~" or written.startswith("~/")
    if written.startswith("~") and not home:
        return computed
    text, wild, tame, position = [], False, False, 0
    while position < len(written):
        piece = _PIECE.match(written, position)
        if piece is None:
            return computed
        kind, position = piece.lastgroup or "", piece.end()
        part = piece[kind]
        if kind == "double" and "\\" in part:
            part = _DOUBLE_QUOTED_ESCAPE.sub(r"\1", part)
        elif kind == "escaped" and part == "\n":
            part = ""
        if WILDCARD.search(part):
            if kind != "bare":
                tame = True
            elif _SEQUENCE.search(part):
                return computed
            else:
                wild = True
        text.append(part)
    # One flag cannot say which of a word's wildcards were quoted.
    return computed if wild and tame else Word("".join(text), True, wild, home)
