"""Whether a file came with a repository, asked of git without running any of its code."""

import os
import subprocess
from typing import NamedTuple

from opencode_hook_protocol.paths import Resolver, git_root

TIMEOUT = 3
"""Seconds for one question."""

# A repository's config can name a monitor, hooks, and commands that fetch missing objects.
_OPTIONS = ["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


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
        try:
            index = _git(root, "rev-parse", "--git-path", "index").removesuffix("\n")
            indexes.append(os.path.join(root, index))
            # In any case of letters, since the disk may not tell `.OpenCode` from `.opencode`.
            relative = os.path.relpath(path, root)
            if _git(root, "ls-files", "--", f":(literal,icase){relative}"):
                return Tracking("git tracks this file", indexes)
        except (OSError, subprocess.SubprocessError):
            why = f"git could not say whether it tracks this file (try `git status` in {root})"
            return Tracking(why, [*indexes, os.path.join(root, ".git", "index")])
    return Tracking(None, indexes)


def _git(root: str, *arguments: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    finished = subprocess.run(
        ["git", "-C", root, *_OPTIONS, *arguments],
        cwd="/",  # so that a relative folder in PATH does not find the repository's own `git`
        env=inherited | _VARIABLES,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=TIMEOUT,
        check=True,
    )
    return os.fsdecode(finished.stdout)
