"""The lists of a running OpenCode, as the files change and the person adds directories."""

import os
import threading
from dataclasses import replace
from typing import Any

from opencode_hook_protocol import PluginError
from opencode_hook_protocol.paths import Resolver

from . import holding, last_good
from .config import Config, Reading, home_folder
from .listing import Access, Entry, Listing
from .syntax import expand, is_absolute
from .trust import loosened

ADDED = "/add-dir"
"""In place of a file's name, in the entries that the person added."""
KEPT_VERSION = 1


class Lists:
    def __init__(self, directory: str, kept: Any = None, restarted: bool = False) -> None:
        """With `restarted`, go on from `kept`. Otherwise take up all that the files say."""
        self._directory = directory
        self._lock = threading.Lock()
        self._config = Config([])
        self._held = holding.NOTHING
        self._added: list[Entry] = []
        self._windows: dict[str, int] = {}
        """By real path, the process of the window in which a directory was added."""
        if isinstance(kept, dict) and kept.get("version") == KEPT_VERSION:
            self._held = holding.unpacked(kept["held"])
            self._added = holding.from_rows(kept["added"])
            self._windows = dict(kept["windows"])
        self._read(take_up=kept is None or not restarted)

    @property
    def kept(self) -> dict[str, Any]:
        """What a later `Lists` goes on from. Store it whenever the `Config` is a new object."""
        with self._lock:
            held, added = holding.packed(self._held), holding.rows(self._added)
            windows = dict(self._windows)
        return {"version": KEPT_VERSION, "held": held, "added": added, "windows": windows}

    def current(self) -> Config:
        """The very same object for as long as nothing has changed."""
        with self._lock:
            if self._drop_closed() or self._changes.happened():
                self._read(take_up=False)
            return self._config

    def _drop_closed(self) -> bool:
        """On 2.x the plugins outlive a window, but to the person OpenCode has then exited."""
        closed = {real for real, window in self._windows.items() if not _is_running(window)}
        for real in closed:
            del self._windows[real]
        self._added = [entry for entry in self._added if entry.real not in closed]
        return bool(closed)

    def reload(self) -> Config:
        """Take up what waits. Only the person may cause this."""
        with self._lock:
            self._read(take_up=True)
            return self._config

    def add(self, path: str, read_only: bool = False, window: int | None = None) -> Entry:
        """Open a directory until the `window` process ends. Only the person may cause this."""
        absolute = os.path.join(self._directory, expand(path, home_folder()))
        if not path or not is_absolute(absolute) or not os.path.isdir(absolute):
            raise PluginError(f'"{path}" is not a directory. Name one that exists.')
        resolver = Resolver()
        place = resolver.place(absolute)
        # After a link, `..` leads somewhere other than where the tidied spelling does.
        spelled = place.spelled if resolver.place(place.spelled).real == place.real else place.real
        entry = Entry(Access.READ_ONLY if read_only else Access.ALLOWED, spelled, place.real, ADDED)
        listing = Listing(other for other in self.current().entries if other.file != ADDED)
        if objection := _objection(entry, listing):
            raise PluginError(objection)
        with self._lock:
            self._added = [*(other for other in self._added if other.real != entry.real), entry]
            self._windows[entry.real] = window or os.getpid()
            self._read(take_up=False)
        return entry

    def _read(self, *, take_up: bool) -> None:
        reading = Reading(self._directory, self._held.restrictions)
        fresh, before = reading.config, self._held
        if take_up:
            self._held = holding.taken_up(reading)
            for file in reading.missing:
                last_good.forget(file)
        entries, self._held = holding.tightened(self._held, reading)
        off = not fresh.confine_shell and not reading.good.isdisjoint(self._held.unconfining)
        waiting = set(entries) != set(fresh.entries) or off == fresh.confine_shell
        config = replace(fresh, entries=entries, confine_shell=not off, waiting=waiting)
        self._merge_added(config)
        if config != self._config or self._held != before:
            self._config = config
        self._changes = reading.changes

    def _merge_added(self, config: Config) -> None:
        """A file may have restricted an added directory since it was added."""
        listing = Listing(config.entries if self._added else ())
        for entry in self._added:
            if objection := _objection(entry, listing):
                config.notes.append(f"not opening {entry}: {objection}")
            else:
                config.entries.append(entry)


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:  # or it is another user's by now
        return False
    return True


def _objection(entry: Entry, listing: Listing) -> str | None:
    """Why the files' entries do not let the person add this one."""
    change = "change that entry and type `/allowlist-reload`."
    for path in (entry.directory, entry.real):
        other = listing.governing(path)
        if other and other.access is Access.DENIED:
            return f"{entry.directory} is inside the denied {other}. To open it, {change}"
    if other := loosened(entry, listing):
        return (
            f"{entry.directory} is inside the read-only {other}. To read it, add `--read-only`. "
            f"To write there, {change}"
        )
    return None
