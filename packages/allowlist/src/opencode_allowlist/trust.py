"""What a project's file may not do."""

import os
from contextlib import suppress

from opencode_hook_protocol.paths import Resolver, upwards

from .listing import Access, Entry, Listing


def loosened(entry: Entry, listing: Listing) -> Entry | None:
    """The read-only entry of `listing` that `entry` would make writable, in part or whole."""
    if entry.access is Access.ALLOWED:
        for path in (entry.directory, entry.real):
            governing = listing.governing(path)
            if governing and governing.access is Access.READ_ONLY:
                return governing
    return None


class PrivateFolders:
    """The home, what is above it, and its hidden folders, which hold keys and settings."""

    def __init__(self, home: str) -> None:
        resolver = Resolver()
        self._homes = {home, resolver.place(home).real}
        self._linked = {resolver.place(link).real for link in _hidden_links(home)}
        self._above = {above for path in self._homes | self._linked for above in upwards(path)}

    def opened_by(self, entry: Entry) -> bool:
        if entry.access is Access.DENIED:
            return False
        spellings = (entry.directory, entry.real)
        return any(path in self._above or self._hidden(path) for path in spellings)

    def _hidden(self, path: str) -> bool:
        by_name = any(path.startswith(f"{home.rstrip('/')}/.") for home in self._homes)
        return by_name or not self._linked.isdisjoint(upwards(path))


def _hidden_links(home: str) -> list[str]:
    """A dotfile manager may keep `~/.ssh` under a name that is not hidden."""
    with suppress(OSError):
        hidden = (os.path.join(home, name) for name in os.listdir(home) if name.startswith("."))
        return [path for path in hidden if os.path.islink(path) and os.path.isdir(path)]
    return []
