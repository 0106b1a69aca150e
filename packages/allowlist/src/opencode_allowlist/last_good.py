"""Each file's last good restrictions, kept on disk for the day that it is broken."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from opencode_hook_protocol.files import write_atomically
from opencode_hook_protocol.paths import xdg_home

from .listing import Access
from .syntax import Line, is_absolute, is_encodable

VERSION = 1
RESTRICTING = (Access.READ_ONLY, Access.DENIED)


def state_folder() -> str:
    """Only the allowlist may change what is in it."""
    return str(xdg_home("state") / "opencode-allowlist")


def _record(file: str) -> Path:
    return Path(state_folder(), f"{hashlib.sha256(os.fsencode(file)).hexdigest()[:32]}.json")


def recall(file: str) -> list[Line] | None:
    """None if nothing is stored, or nothing that this version can read."""
    if not os.path.isfile(_record(file)):
        return None
    try:
        stored = json.loads(_record(file).read_bytes())
        lists = {access: stored[access.value] for access in RESTRICTING}
        if stored["version"] != VERSION or not all(type(paths) is list for paths in lists.values()):
            return None
        lines = [(access, path) for access, paths in lists.items() for path in paths]
        return lines if all(is_absolute(path) and is_encodable(path) for _, path in lines) else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None


def is_kept_up() -> bool:
    """A record in a folder that cannot be written may be older than the last good version."""
    return os.access(state_folder(), os.W_OK)


def store(file: str, lines: list[Line]) -> None:
    """Raises OSError, having removed the older record if that is possible."""
    restrictions = [line for access in RESTRICTING for line in lines if line[0] is access]
    if restrictions == (recall(file) or []):
        return
    lists = {
        access.value: [path for kind, path in restrictions if kind is access]
        for access in RESTRICTING
    }
    content = json.dumps({"version": VERSION, "file": file, **lists}, indent=1)
    try:
        write_atomically(_record(file), content.encode(), private=True)
    except OSError:
        forget(file)
        raise


def forget(file: str) -> None:
    with suppress(OSError):
        _record(file).unlink()
