"""Asks git a question without running any of a repository's code."""

import os
import subprocess

# A repository's config can name a monitor, hooks, and commands that fetch missing objects.
_OPTIONS = ["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
SECONDS = 3
"""For one question."""


def ask_git(folder: str, *arguments: str) -> str | None:
    """What git prints, or None if it fails."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        finished = subprocess.run(
            ["git", "-C", folder, *_OPTIONS, *arguments],
            cwd="/",  # so that a relative folder in PATH does not find the repository's own `git`
            env=inherited | _VARIABLES,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(finished.stdout)
