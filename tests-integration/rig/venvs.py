"""Throwaway virtual environments that hold the project's wheels."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from .packages import CHECKOUT, PROTOCOL, workspace

SECONDS = 600


def uv(*args: str | Path) -> None:
    subprocess.run([find_uv_bin(), "--quiet", *args], check=True, timeout=SECONDS)


@functools.cache
def _built_here() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="wheels-")
    for package in workspace(CHECKOUT).values():
        uv("build", "--wheel", "--out-dir", folder.name, package.folder)
    return folder


def wheel(name: str) -> Path:
    """A distribution's wheel: the one that nox built, or else one built from the checkout."""
    folder = Path(os.environ.get("RIG_WHEELS") or _built_here().name)
    return workspace(CHECKOUT)[name].wheel(folder)


def make_venv(path: Path, *plugins: str) -> Path:
    """A new venv at `path` with hook-protocol and these plugins; returns `path`."""
    uv("venv", "--no-project", "--python", sys.executable, path)
    wheels = map(wheel, (PROTOCOL, *plugins))
    uv("pip", "install", "--python", path / "bin" / "python", *wheels)
    return path
