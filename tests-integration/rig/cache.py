"""Folders that are made once and kept between runs, outside the checkout."""

import fcntl
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opencode-plugins-rig"


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder `name`, which `fill` makes on first use.

    It is filled in place and stamped last, since conda programs cannot be moved once installed.
    """
    folder = CACHE / name
    stamp = folder / ".complete"
    if stamp.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            print(f"Fetching {name} into {CACHE} ...", file=sys.stderr, flush=True)
            start = time.monotonic()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            stamp.touch()
            print(f"Fetched {name} in {time.monotonic() - start:.0f} s", file=sys.stderr)
    return folder
