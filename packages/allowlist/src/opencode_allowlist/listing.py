"""The merged entries, and which of them governs a path. A look-up costs the path's depth."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from opencode_hook_protocol.paths import upwards


class Access(Enum):
    """In rising order of strictness, each with its key in the config file."""

    ALLOWED = "allowedDirectories"
    READ_ONLY = "readOnlyDirectories"
    DENIED = "deniedDirectories"


class Entry(NamedTuple):
    access: Access
    directory: str
    real: str
    file: str
    opens: bool = True
    """False for a read-only entry that restricts, but may not open its directory for reading."""

    def __str__(self) -> str:
        return f"{self.directory} ({self.access.value} in {self.file})"


def _governing(at: dict[str, Entry], path: str) -> Entry | None:
    nearest = None
    for directory in upwards(path):
        entry = at.get(directory)
        if entry and entry.access is Access.DENIED:
            return entry
        nearest = nearest or entry
    return nearest


class Listing:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = list(entries)
        self._at: dict[str, Entry] = {}
        self._opens_at: dict[str, Entry] = {}
        self._below: dict[tuple[Access, str], list[Entry]] = defaultdict(list)
        for access in Access:
            for entry in (entry for entry in self.entries if entry.access is access):
                self._at[entry.directory] = self._at[entry.real] = entry
                if entry.opens or access is Access.DENIED:
                    self._opens_at[entry.directory] = self._opens_at[entry.real] = entry
                if access is not Access.ALLOWED:
                    for above in upwards(entry.real):
                        self._below[access, above].append(entry)

    def governing(self, path: str) -> Entry | None:
        """A denied directory anywhere above `path`, or else the nearest entry."""
        return _governing(self._at, path)

    def opening(self, path: str) -> Entry | None:
        """The entry that opens `path`, at least for reading."""
        entry = _governing(self._opens_at, path)
        return entry if entry and entry.access is not Access.DENIED else None

    def below(self, directory: str, access: Access) -> list[Entry]:
        """The existing denied, or read-only, directories at or under this real path."""
        entries = self._below.get((access, directory), ())
        return [entry for entry in entries if os.path.exists(entry.real)]

    @cached_property
    def opened(self) -> list[str]:
        """The fewest directories that cover all that is open, in both spellings."""
        spellings = {
            path for path, entry in self._opens_at.items() if entry.access is not Access.DENIED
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
