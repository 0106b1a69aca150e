"""Proves that a program confines, by running a command that tries the boundary."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from opencode_hook_protocol.text import visible

from ..listing import Access
from .zones import Zone

SECONDS = 2
"""It takes a few milliseconds. The limit leaves a hook time to answer."""
MOST_QUOTED = 300
LOOKS_DELETED = "made a denied file look deleted, which git would record"

# Only builtins, so that PATH does not matter.
SCRIPT = """
LC_ALL=C
exec 2>errors
read -r text < denied/file && echo "$text" > leaked
echo changed > read-only/file
read -r text < read-only/file
echo "$text" > written
"""


def fault(arguments: Callable[[Sequence[Zone]], list[str]]) -> str | None:
    """What is wrong with the confinement that these arguments start, if anything."""
    try:
        with tempfile.TemporaryDirectory(prefix="opencode-allowlist-") as name:
            folder = Path(name).resolve()
            zones = []
            for child, access in (("read-only", Access.READ_ONLY), ("denied", Access.DENIED)):
                (folder / child).mkdir()
                (folder / child / "file").write_text("canary\n")
                zones.append(Zone(str(folder / child), access))
            return _run([*arguments(zones), "/bin/sh", "-c", SCRIPT], folder) or _breach(folder)
    except OSError as error:
        return f"could not be tried: {error}"


def _run(command: list[str], folder: Path) -> str | None:
    # A file, because a pipe would keep us waiting for whatever the program leaves running.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return f"did not finish within {SECONDS} s"
        output.seek(0)
        said = visible(" ".join(output.read(MOST_QUOTED).decode(errors="replace").split()))
    return f"failed ({said or f'exit status {status}'})" if status else None


def _breach(folder: Path) -> str | None:
    if (folder / "leaked").exists():
        return "let a test command read a denied file"
    if (folder / "read-only/file").read_bytes() != b"canary\n":
        return "let a test command change a read-only file"
    written = folder / "written"
    if not written.exists() or written.read_bytes() != b"canary\n":
        return "did not let a test command do ordinary work"
    if b"No such file" in (folder / "errors").read_bytes():
        return LOOKS_DELETED
    return None
