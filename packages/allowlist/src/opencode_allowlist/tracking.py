"""Whether a file came with a repository, asked of git without running any of its code."""

import os
from typing import NamedTuple

from opencode_hook_protocol.paths import Resolver, git_root

from .asking_git import ask_git


class Tracking(NamedTuple):
    why: str | None
    """Why the file counts as tracked, if it does."""
    indexes: list[str]
    """The files of git's on which that depends."""


def tracking(file: str) -> Tracking:
    """A tracked link to the file, or a link to a tracked file, makes it tracked too."""
    resolver = Resolver()
    place, folder = resolver.place(file), resolver.place(os.path.dirname(file))
    paths = [place.name, place.real, *([folder.name] if folder.name != folder.real else [])]
    indexes: list[str] = []
    for path in dict.fromkeys(paths):
        if not (root := git_root(os.path.dirname(path))):
            continue
        index = ask_git(root, "rev-parse", "--git-path", "index")
        indexes.append(os.path.join(root, (index or ".git/index").removesuffix("\n")))
        # In any case of letters, since the disk may not tell `.OpenCode` from `.opencode`.
        name = f":(literal,icase){os.path.relpath(path, root)}"
        listed = ask_git(root, "ls-files", "--", name) if index else None
        if listed is None:
            why = f"git could not say whether it tracks this file (try `git status` in {root})"
            return Tracking(why, indexes)
        if listed:
            return Tracking("git tracks this file", indexes)
    return Tracking(None, indexes)
