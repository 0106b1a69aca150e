"""The merged entries, and which of them governs a path. A look-up costs the path's depth."""

import contextlib
import os
import re
import unicodedata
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

    def __str__(self) -> str:
        return f"{self.directory} ({self.access.value} in {self.file})"


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


class Listing:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = list(entries)
        self._at: dict[str, Entry] = {}
        self._restrictions: dict[str, list[Entry]] = defaultdict(list)
        self._denied_below: dict[str, list[Entry]] = defaultdict(list)
        for access in Access:
            for entry in (entry for entry in self.entries if entry.access is access):
                self._at[entry.directory] = self._at[entry.real] = entry
                if access is not Access.ALLOWED:
                    self._restrictions[_folded(entry.real)].append(entry)
                if access is Access.DENIED:
                    for above in upwards(entry.real):
                        self._denied_below[above].append(entry)

    def governing(self, path: str) -> Entry | None:
        """A denied directory anywhere above `path`, or else the nearest entry."""
        nearest = None
        for directory in upwards(path):
            entry = self._restriction(directory) or self._at.get(directory)
            if entry and entry.access is Access.DENIED:
                return entry
            nearest = nearest or entry
        return nearest

    def _restriction(self, directory: str) -> Entry | None:
        """On macOS and Windows drives, `Secret` and `secret` may be one directory."""
        if self._restrictions and directory not in self._at:
            for entry in reversed(self._restrictions.get(_folded(directory), ())):
                with contextlib.suppress(OSError):
                    if os.path.samefile(directory, entry.real):
                        return entry
        return None

    def denied_below(self, directory: str) -> Entry | None:
        below = self._denied_below.get(directory, ())
        return next((entry for entry in below if os.path.exists(entry.real)), None)

    @cached_property
    def opened(self) -> list[str]:
        """The fewest directories that cover all that is open, in both spellings."""
        spellings = {path for path, entry in self._at.items() if entry.access is not Access.DENIED}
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

    def mistaken_for_listed(self, path: str, *, as_patterns: bool) -> bool:
        """Whether OpenCode, to which a backslash is a slash, would open this unlisted path."""
        seen = path.replace("\\", "/")
        if seen != path and self.governing(seen):
            return True
        return as_patterns and self._patterns.match(seen) is not None
