"""The patterns with which programs leave files out."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from .touches import SKIP, TAKE, Choice, Item, Sieve
from .words import as_fnmatch

_ALTERNATIVES = re.compile(r"([^{}]*)\{([^{}]*)\}([^{}]*)")


def matches(text: str, patterns: Iterable[str]) -> bool:
    """`*` matches a slash too."""
    return any(fnmatchcase(text, as_fnmatch(pattern)) for pattern in patterns)


def alternatives(pattern: str) -> list[str]:
    """The patterns that one pair of braces stands for."""
    found = _ALTERNATIVES.fullmatch(pattern)
    return [found[1] + choice + found[3] for choice in found[2].split(",")] if found else [pattern]


def matches_like_git(below: tuple[str, ...], is_folder: bool, pattern: str) -> bool:
    """As in a `.gitignore`: a pattern with a slash before its end starts at the top."""
    if pattern.endswith("/") and not is_folder:
        return False
    pattern = pattern.removesuffix("/")
    segments = pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern]
    depths = {0}
    for index, segment in enumerate(segments, 1):
        if segment == "**" and depths:
            # At the end it stands for what is inside, not for the folder itself.
            depths = set(range(min(depths) + (index == len(segments)), len(below) + 1))
        else:
            depths = {n + 1 for n in depths if n < len(below) and matches(below[n], [segment])}
    return len(below) in depths


def by_name(excluded: list[str], depth: int | None = None, hidden: bool = True) -> Sieve:
    """Leaves out these names, what is deeper than `depth`, and dotfiles unless `hidden`."""

    def sieve(item: Item) -> Choice:
        if item.below and (matches(item.name, excluded) or (item.name[0] == "." and not hidden)):
            return SKIP
        return TAKE if depth is None else Choice(True, len(item.below) < depth)

    return sieve
