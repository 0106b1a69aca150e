"""What the allowlist needs to have the kernel confine a shell."""

import os
import sys
from collections.abc import MutableMapping

from .programs import conda_program


def add_bubblewrap(env: MutableMapping[str, str]) -> None:
    """Put it on this `PATH`. macOS has a program of its own."""
    if sys.platform == "linux":
        env["PATH"] = f"{conda_program('bubblewrap')}{os.pathsep}{env['PATH']}"
