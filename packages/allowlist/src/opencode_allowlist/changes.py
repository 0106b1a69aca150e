"""Noticing, at a bounded cost for each call, that a file or a link has changed."""

import os
import time
from collections import defaultdict, deque
from dataclasses import dataclass

from opencode_hook_protocol.files import settled
from opencode_hook_protocol.paths import tidy, upwards

CROWD = 8
"""With more watched names than this in a folder, the folder's own times stand in for them."""
MOST_FOLDERS = 100
"""Folders looked at for one call. More than these take turns."""
MOST_LINKS = 40
"""Links on the way to one path, as in Linux."""


def _stamp(path: str) -> object:
    """Equal to an earlier stamp only if the file has not changed since."""
    try:
        status = os.stat(path)
    except OSError as error:
        return error.errno, os.path.islink(path)
    # A time in the future, from a file server's clock, must not count as a change at every call.
    age = abs(time.time_ns() - status.st_ctime_ns)
    if not settled(status.st_ctime_ns, status.st_ctime_ns + age):
        return object()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _target(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


@dataclass
class _Folder:
    path: str
    targets: dict[str, str | None]
    stamp: object = None

    def changed(self) -> bool:
        stamp = _stamp(self.path) if len(self.targets) > CROWD else object()
        if stamp == self.stamp:
            return False
        if any(_target(path) != target for path, target in self.targets.items()):
            return True
        self.stamp = stamp
        return False


class Changes:
    """Name each path before you read it, so that no change falls in between."""

    def __init__(self) -> None:
        self._files: dict[str, object] = {}
        self._targets: dict[str, dict[str, str | None]] = defaultdict(dict)
        self._turns: deque[_Folder] = deque()

    def watch_file(self, path: str) -> None:
        self._files[path] = _stamp(path)

    def watch_route(self, path: str) -> None:
        """Watch where it leads: each name on the way may become a link, or another link."""
        for _ in range(MOST_LINKS):
            links = [(name, to) for name in upwards(path) if (to := self._watch_name(name))]
            if not links:
                return
            name, target = links[-1]  # the topmost, which is followed first
            path = tidy(os.path.join(os.path.dirname(name), target) + path.removeprefix(name))

    def _watch_name(self, path: str) -> str | None:
        folder = path.rpartition("/")[0] or "/"
        if folder not in self._targets:
            self._turns.append(_Folder(folder, self._targets[folder]))
        if path not in self._targets[folder]:
            self._targets[folder][path] = _target(path)
        return self._targets[folder][path]

    def happened(self) -> bool:
        if any(_stamp(path) != stamp for path, stamp in self._files.items()):
            return True
        for _ in range(min(len(self._turns), MOST_FOLDERS)):
            if self._turns[0].changed():
                return True
            self._turns.rotate(-1)
        return False
