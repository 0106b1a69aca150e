"""The arguments with which bubblewrap confines a command on Linux."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..listing import Access
from .zones import Zone, existing, parents

ROOT_LOSES = (
    "CAP_SYS_ADMIN",  # unmounts
    "CAP_SYS_PTRACE",  # looks through /proc/PID/root of an unconfined process
    "CAP_DAC_READ_SEARCH",  # opens a file by its handle; CAP_DAC_OVERRIDE covers ordinary reading
    "CAP_SYS_MODULE",
    "CAP_SYS_RAWIO",
)
"""Dropping all would also stop root from using other users' files, and from `chown` and `su`."""

MOST_SEALED = 20
"""With more denied folders than this, their empty stand-ins are not remounted read-only.

bubblewrap reads the whole mount table for each remount, so the cost grows with the square.
"""


def arguments(program: str, all_zones: Sequence[Zone]) -> list[str]:
    in_start = (Zone("/", Access.READ_ONLY), Zone("/proc", Access.ALLOWED))
    zones = [zone for zone in existing(all_zones) if zone not in in_start]
    root = os.geteuid() == 0
    sealed = sum(zone.access is Access.DENIED for zone in zones) <= MOST_SEALED
    cover = next((z for z in reversed(zones) if os.path.isdir(z.path)), None)

    words = ["/bin/sh", "-c", _start(root=root, read_only=in_start[0] in all_zones), program]
    for capability in ROOT_LOSES if root else ():
        words += ["--cap-drop", capability]
    for zone in zones:
        if zone is cover:
            words += _pins(parents(zones), under=zone.path)
        words += _mount(zone, root=root, sealed=sealed)
    return [*words, "--"]


def _start(*, root: bool, read_only: bool) -> str:
    """A script for the first arguments, since only the starting process knows two of them."""
    # Without this, bubblewrap runs the command in the home if its directory is hidden.
    options = ['--chdir "$PWD"']
    options.append("--ro-bind / / --dev-bind /proc /proc" if read_only else "--dev-bind / /")
    if root:
        # bubblewrap waits outside with no capabilities, so root could look through its entry.
        options.append("--tmpfs /proc/$$")
    return f'exec "$0" {" ".join(options)} "$@"'


def _mount(zone: Zone, *, root: bool, sealed: bool) -> list[str]:
    """A denied folder must fail to open. If it looked empty, git would stage deletions."""
    path = zone.path
    if zone.access is Access.ALLOWED:
        return ["--dev-bind", path, path]
    if zone.access is Access.READ_ONLY:
        return ["--ro-bind", path, path]
    if not os.path.isdir(path):
        return ["--ro-bind", "/dev/null", path]  # on such a mount nobody can open a device
    if root:
        # No mode stops root. But every look-up in this folder takes the right to trace this
        # process, which the command has lost. Older kernels do not ask for it; the canary tells.
        return ["--ro-bind", f"/proc/{os.getpid()}/fdinfo", path]
    return ["--perms", "000", "--tmpfs", path, *(["--remount-ro", path] if sealed else [])]


def _pins(folders: Sequence[str], under: str) -> Iterator[str]:
    """Mounts that keep these folders, given deepest first, from being renamed.

    Linux will not rename a folder that is a mount point anywhere in the namespace. A mount in plain
    view would break renames and hard links across it, so these are made in a second view of the
    disk, at `under`, which the next mount covers. The view is of one top folder at a time: a second
    /proc and /sys in the mount table would mislead the programs that look for them there.
    """
    nested = (folder[1:].split("/", 1) for folder in folders if folder.count("/") > 1)
    for top, group in groupby(nested, key=lambda parts: parts[0]):
        yield from ("--dev-bind", f"/{top}", under)
        for _, rest in group:
            yield from ("--tmpfs", f"{under}/{rest}")
