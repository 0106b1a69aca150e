"""A project's folders, and how each host reads a path against them."""

import os
from dataclasses import dataclass

from ..paths import tidy

OUTSIDE = "external_directory"
"""The permission that guards every path outside the project."""


def contains(folder: str, path: str) -> bool:
    return f"{path}/".startswith(folder.removesuffix("/") + "/")


def outside_pattern(file: str) -> str:
    """What the host asks about when `file` is outside the project."""
    return os.path.join(os.path.dirname(file), "*")


@dataclass(frozen=True)
class Layout:
    major: int
    directory: str
    worktree: str
    """`/` outside a repository."""

    def locate(self, path: str) -> str:
        """The absolute path that a tool opens when it is given `path`."""
        if self.major == 1 and path.startswith("/"):
            return path  # it reaches the file system as written, so its `..` comes after its links
        if self.major == 2 and contains("~", path):
            path = os.path.expanduser(path)
        return tidy(os.path.join(self.directory, path))

    def inside(self, path: str) -> bool:
        in_worktree = self.worktree != "/" and contains(self.worktree, path)
        return in_worktree or contains(self.directory, path)

    @property
    def base(self) -> str:
        """What the paths in `read` and `edit` rules are relative to."""
        return self.worktree if self.major == 1 else self.directory

    def resource(self, path: str) -> str:
        """The text that `read` and `edit` rules are matched against."""
        return os.path.relpath(path, self.base) if self.major == 1 or self.inside(path) else path
