"""Where a path really leads, and where a user's files go."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from .spelling import folded, on_disk, same_name

__all__ = ["Place", "Resolver", "folded", "git_root", "tidy", "upwards", "within", "xdg_home"]


class Place(NamedTuple):
    spelled: str
    """Without `.` and `..`, and with its links left alone: all that OpenCode looks at."""
    name: str
    """Where the last name really is. If that is a link, a delete or a move acts here."""
    real: str
    """Where a read or a write lands. Like `name`, it is spelled as the disk spells it."""


def tidy(path: str) -> str:
    return "/" + os.path.normpath(path).lstrip("/")


def upwards(path: str) -> Iterator[str]:
    """A tidy path, and then each directory above it."""
    while len(path) > 1:
        yield path
        path = path.rpartition("/")[0]
    yield "/"


def git_root(directory: str) -> str | None:
    """The top of the git worktree that holds this tidy path."""
    # Like git, pass over a `.git` that is a dangling link, or a folder with no repository in it.
    for folder in upwards(directory):
        if os.path.isfile(f"{folder}/.git") or os.path.lexists(f"{folder}/.git/HEAD"):
            return folder
    return None


def within(path: str, folder: str) -> bool:
    """Whether a tidy path is at or below a tidy folder, in a spelling that the disk accepts.

    Neither need exist, and links are not followed. Only a near miss makes it look at the disk.
    """
    path, folder = f"{path}/", folder.removesuffix("/") + "/"
    if path.startswith(folder):
        return True
    if not folded(path).startswith(folded(folder)):
        return False
    names = folder.split("/")[:-1]
    return all(
        one == other or same_name("/".join(names[:depth]), one, other)
        for depth, (one, other) in enumerate(zip(names, path.split("/"), strict=False))
    )


class Resolver:
    """Remembers what it finds, so keep one only for a single call or load."""

    # Inside this class the root is the empty string, so that a slash joins any folder and name.

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}
        self._steps: dict[str, tuple[str, str]] = {}
        self._places: dict[str, Place] = {}

    def place(self, path: str) -> Place:
        """It need not exist: a dangling link leads to where a write would create the file."""
        if path not in self._places:
            self._places[path] = self._find(path)
        return self._places[path]

    def _find(self, path: str) -> Place:
        absolute = path if path.startswith("/") else f"{os.getcwd()}/{path}"
        folder, _, last = absolute.rpartition("/")
        if folder not in self._folders:
            self._folders[folder] = self._walk("", folder)
        name, real = self._step(self._folders[folder], last)
        return Place(tidy(path), name or "/", real or "/")

    def _walk(self, folder: str, path: str) -> str:
        """Where `path` leads from a real folder."""
        for name in path.split("/"):
            folder = self._step(folder, name)[1]
        return folder

    def _step(self, folder: str, name: str) -> tuple[str, str]:
        """Where a name in a real folder is, and where it leads."""
        if name in ("", ".", ".."):
            folder = folder.rpartition("/")[0] if name == ".." else folder
            return folder, folder
        path = f"{folder}/{name}"
        if path in self._steps:
            return self._steps[path]
        try:
            status = os.lstat(path)
            target = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
        except (OSError, ValueError):
            return path, path
        own = f"{folder}/{on_disk(folder, name, status)}"
        self._steps[path] = own, own  # before the link is followed, so that a loop ends here
        if target:
            self._steps[path] = own, self._walk("" if target.startswith("/") else folder, target)
        return self._steps[path]


def xdg_home(kind: Literal["config", "data", "state"]) -> Path:
    default = {"config": ".config", "data": ".local/share", "state": ".local/state"}[kind]
    return Path(os.environ.get(f"XDG_{kind.upper()}_HOME") or Path.home() / default).absolute()
