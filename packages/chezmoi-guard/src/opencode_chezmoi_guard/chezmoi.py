"""Running chezmoi."""

import os
import signal
import tempfile
import threading
from pathlib import Path
from typing import Any

SECONDS = 30
MAX_ERROR_CHARS = 600

_forking = threading.Lock()
"""Once filelock is imported, it makes a fork raise while another thread is forking."""


class ChezmoiError(Exception):
    """chezmoi failed; the message is its own."""


def _run(*arguments: str) -> None:
    import sh  # slow to import, and not needed without chezmoi

    try:
        # With an open stdin, a question would hang chezmoi while it holds its lock.
        with open(os.devnull, "rb") as nothing, _forking:
            running: Any = sh.Command("chezmoi")(
                *("--no-tty", "--no-pager", "--color=false", "--refresh-externals=never"),
                *arguments,
                _in=nothing,
                _tty_out=False,
                _out_bufsize=1 << 16,
                _bg=True,
                _bg_exc=False,
            )
        # sh's own `_timeout` rounds every run up to a tenth of a second.
        deadline = threading.Timer(SECONDS, running.kill)
        deadline.start()
        try:
            running.wait()
        finally:
            deadline.cancel()
    except sh.ErrorReturnCode as error:
        if error.exit_code == -signal.SIGKILL:
            raise ChezmoiError(f"chezmoi {arguments[0]} was killed; it has {SECONDS} s") from None
        said = error.stderr.decode(errors="replace").strip()[-MAX_ERROR_CHARS:]
        raise ChezmoiError(said or f"chezmoi exited with status {error.exit_code}") from None
    except (sh.CommandNotFound, sh.ForkException):
        raise ChezmoiError("chezmoi cannot be run") from None


def ask(command: str, *arguments: str) -> bytes:
    """The command's output, by way of a file: the user's chezmoi hooks print to stdout too."""
    try:
        with tempfile.TemporaryDirectory(prefix="chezmoi-guard-") as folder:
            output = Path(folder, "output")
            output.touch()
            _run(command, f"--output={output}", *arguments)
            return output.read_bytes()
    except OSError as error:
        raise ChezmoiError(str(error)) from None


def apply(target: str) -> None:
    _run("apply", "--interactive=false", "--exclude=scripts", "--recursive=false", "--", target)
