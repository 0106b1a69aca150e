"""What stays in force when the files change: restrictions hold at once, and grants wait."""

import base64
import json
import zlib
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from .config import Reading, restricting_only
from .listing import Access, Entry, Listing
from .trust import loosened


class Held(NamedTuple):
    grants: list[Entry]
    """Those that the person has taken up. They are in force while their file has them too."""
    restrictions: list[Entry]
    """All that were in force at any time since then."""
    unconfining: list[str]
    """The files whose `"confineShell": false` the person has taken up."""


NOTHING = Held([], [], [])


def _grants(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.opens and entry.access is not Access.DENIED]


def _restrictions(entries: Iterable[Entry]) -> list[Entry]:
    restrictions = (entry for entry in entries if entry.access is not Access.ALLOWED)
    return list(dict.fromkeys(map(restricting_only, restrictions)))


def _opening(entry: Entry) -> tuple[str, str, str]:
    """The same for an entry that moves between allowed and read-only, which both open reads."""
    return entry.directory, entry.real, entry.file


def taken_up(reading: Reading) -> Held:
    """All that the files say, as after a start or a reload."""
    entries = reading.config.entries
    unconfining = [file for file, confine in reading.confine_shell.items() if not confine]
    return Held(_grants(entries), _restrictions(entries), unconfining)


def tightened(held: Held, reading: Reading) -> tuple[list[Entry], Held]:
    """The entries in force, and what is held from now on."""
    fresh = reading.config.entries
    approved = set(held.grants)
    readable = set(map(_opening, approved)) & set(map(_opening, _grants(fresh)))
    restrictions = _restrictions([*fresh, *held.restrictions])
    entries = [entry for entry in fresh if entry.access is Access.ALLOWED and entry in approved]
    for entry in restrictions:
        entries.append(entry._replace(opens=True) if _opening(entry) in readable else entry)
    entries = _without_loosening(entries, reading.global_files)
    # An editor empties or renames a file as it saves. Its grants come back with it.
    resting = [entry for entry in held.grants if entry.file not in reading.good]
    unconfining = [
        file
        for file in held.unconfining
        if file not in reading.good or reading.confine_shell.get(file) is False
    ]
    return entries, Held([*_grants(entries), *resting], restrictions, unconfining)


def _without_loosening(entries: list[Entry], global_files: Collection[str]) -> list[Entry]:
    """A global read-only entry that is only held outranks a project's file too."""
    listing = Listing(entry for entry in entries if entry.file in global_files)
    return [e for e in entries if e.file in global_files or not loosened(e, listing)]


def rows(entries: Iterable[Entry]) -> list[list[object]]:
    return [[entry.access.value, *entry[1:]] for entry in entries]


def from_rows(rows: Iterable[list[Any]]) -> list[Entry]:
    return [Entry(Access(access), *rest) for access, *rest in rows]


def packed(held: Held) -> str:
    """Compressed, because thousands of paths that differ little must cross the pipe."""
    text = json.dumps([rows(held.grants), rows(held.restrictions), held.unconfining])
    return base64.b64encode(zlib.compress(text.encode())).decode()


def unpacked(text: str) -> Held:
    grants, restrictions, unconfining = json.loads(zlib.decompress(base64.b64decode(text)))
    return Held(from_rows(grants), from_rows(restrictions), unconfining)
