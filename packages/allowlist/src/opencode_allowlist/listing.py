"""The merged entries, and which of them governs a path. A look-up costs the path's depth."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from opencode_hook_protocol.paths import folded, upwards, within


class Access(Enum):
    """In rising order of strictness, each with its key in the config file."""

    ALLOWED = "allowedDirectories"
    READ_ONLY = "readOnlyDirectories"
    DENIED = "deniedDirectories"


_ORDER = list(Access)


class Entry(NamedTuple):
    access: Access
    directory: str
    real: str
    file: str
    opens: bool = True
    """False for a read-only entry that restricts, but may not open its directory for reading."""

    def __str__(self) -> str:
        return f"{self.directory} ({self.access.value} in {self.file})"


def _holds_for_others(entry: Entry) -> bool:
    """For other spellings of a missing folder `within` may guess, which must not grant a write."""
    return entry.access is not Access.ALLOWED or os.path.exists(entry.real)


class _Index:
    """Entries by both of their paths."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.at: dict[str, Entry] = {}
        for entry in sorted(entries, key=_strictness):
            self.at[entry.directory] = self.at[entry.real] = entry
        self._alike: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
        for directory, entry in self.at.items():
            self._alike[folded(directory)].append((directory, entry))

    def governing(self, path: str) -> Entry | None:
        nearest = None
        for directory, key in zip(upwards(path), upwards(folded(path)), strict=True):
            entry = self._strictest_at(directory, key) if key in self._alike else None
            if entry and entry.access is Access.DENIED:
                return entry
            nearest = nearest or entry
        return nearest

    def _strictest_at(self, directory: str, key: str) -> Entry | None:
        """An entry may be spelled unlike the disk: its folder may be created or renamed later."""
        entries = [
            entry
            for listed, entry in self._alike[key]
            if listed == directory or (within(directory, listed) and _holds_for_others(entry))
        ]
        return max(entries, key=_strictness, default=None)


def _strictness(entry: Entry) -> int:
    return _ORDER.index(entry.access)


class Listing:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = list(entries)
        self._all = self._opening = _Index(self.entries)
        opening = [entry for entry in self.entries if entry.opens or entry.access is Access.DENIED]
        if len(opening) < len(self.entries):
            self._opening = _Index(opening)
        self._below: dict[tuple[Access, str], list[Entry]] = defaultdict(list)
        for entry in (entry for entry in self.entries if entry.access is not Access.ALLOWED):
            for above in upwards(folded(entry.real)):
                self._below[entry.access, above].append(entry)

    def governing(self, path: str) -> Entry | None:
        """A denied directory anywhere above `path`, or else the nearest entry."""
        return self._all.governing(path)

    def opening(self, path: str) -> Entry | None:
        """The entry that opens `path`, at least for reading."""
        entry = self._opening.governing(path)
        return entry if entry and entry.access is not Access.DENIED else None

    def below(self, directory: str, access: Access) -> list[Entry]:
        """The existing denied, or read-only, directories at or under this real path."""
        entries = self._below.get((access, folded(directory)), ())
        return [e for e in entries if within(e.real, directory) and os.path.exists(e.real)]

    @cached_property
    def opened(self) -> list[str]:
        """The fewest directories that cover all that is open, in both spellings."""
        spellings = {
            path for path, entry in self._opening.at.items() if entry.access is not Access.DENIED
        }
        return [
            path
            for path in sorted(spellings)
            if path == "/" or spellings.isdisjoint(upwards(path.rpartition("/")[0]))
        ]

    @cached_property
    def _patterns(self) -> re.Pattern[str]:
        odd = [path.replace("\\", "/") for path in self.opened if re.search(r"[*?\\]", path)]
        sources = [".".join(map(re.escape, re.split(r"[*?]", path))) for path in odd]
        return re.compile(f"({'|'.join(sources) or '(?!)'})(/|$)", re.S)

    def resembles(self, path: str) -> bool:
        """Whether a listed name with `*`, `?` or a backslash matches this path as a pattern."""
        return self._patterns.match(path) is not None
