"""A policy as the few places where access changes, which is what a kernel is told."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from opencode_hook_protocol.paths import Resolver, upwards

from ..listing import Access
from ..policy import Policy


class Zone(NamedTuple):
    """This access holds at a real path and below it, as far as the next zone."""

    path: str
    access: Access


def zones(policy: Policy, program: str) -> list[Zone]:
    """Each comes after those that hold it, and the denied ones last.

    `program` does the confining, so a command must not be able to replace it.
    """
    guarded = {*policy.guarded, program}
    scratch = _scratch_folders() if policy.governing("/") else set()

    def access_at(path: str) -> Access:
        entry = policy.governing(path)
        if entry and entry.access is Access.DENIED:
            return Access.DENIED
        if not guarded.isdisjoint(upwards(path)):
            return Access.READ_ONLY
        if not entry or (entry.real == "/" and not scratch.isdisjoint(upwards(path))):
            return Access.ALLOWED
        return entry.access

    found: dict[str, Access] = {}
    for path in sorted({*_listed(policy), *policy.project, *guarded, *scratch}):
        around = next((found[above] for above in upwards(path) if above in found), Access.ALLOWED)
        if (access := access_at(path)) is not around:
            found[path] = access
    return sorted(map(Zone._make, found.items()), key=lambda zone: zone.access is Access.DENIED)


def _listed(policy: Policy) -> Iterator[str]:
    """The entries that can matter. Thousands may be allowed, but few inside a read-only one."""
    entries = policy.listing.entries
    read_only = tuple(entry.real for entry in entries if entry.access is Access.READ_ONLY)
    for entry in entries:
        if entry.access is not Access.ALLOWED or entry.real.startswith(read_only):
            yield entry.real


def _scratch_folders() -> set[str]:
    """Hardly a program runs without writing to these, so a read-only `/` leaves them alone."""
    return set(map(os.path.realpath, ("/dev", "/proc", "/tmp", tempfile.gettempdir())))


def existing(all_zones: Iterable[Zone]) -> list[Zone]:
    """Those that are on the disk now, and have not become links since they were listed."""
    resolver = Resolver()
    present = (zone for zone in all_zones if os.path.exists(zone.path))
    return [zone for zone in present if resolver.place(zone.path).real == zone.path]


def parents(all_zones: Iterable[Zone]) -> list[str]:
    """The folders that would take a protected path along if they were renamed, deepest first."""
    protected = (zone.path for zone in all_zones if zone.access is not Access.ALLOWED)
    folders = set(map(os.path.dirname, protected))
    return sorted({above for folder in folders for above in upwards(folder)} - {"/"}, reverse=True)
