"""Where a path really leads, and where a user's files go."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

__all__ = ["Place", "Resolver", "git_root", "tidy", "upwards", "xdg_home"]


class Place(NamedTuple):
    spelled: str
    """Without `.` and `..`, and with its links left alone: all that OpenCode looks at."""
    name: str
    """Where the last name really is. If that is a link, a delete or a move acts here."""
    real: str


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


class Resolver:
    """Remembers what it finds, so keep one only for a single call or load."""

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}
        self._places: dict[str, Place] = {}

    def place(self, path: str) -> Place:
        """It need not exist: a dangling link leads to where a write would create the file."""
        if path not in self._places:
            self._places[path] = self._find(path)
        return self._places[path]

    def _find(self, path: str) -> Place:
        folder, last = os.path.split(path)
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder)
        name = tidy(f"{self._folders[folder]}/{last}")
        return Place(tidy(path), name, os.path.realpath(name) if os.path.islink(name) else name)


def xdg_home(kind: Literal["config", "data", "state"]) -> Path:
    default = {"config": ".config", "data": ".local/share", "state": ".local/state"}[kind]
    return Path(os.environ.get(f"XDG_{kind.upper()}_HOME") or Path.home() / default).absolute()
