"""Running chezmoi."""

import os
import tempfile
from pathlib import Path

SECONDS = 30
MAX_ERROR_CHARS = 600


class ChezmoiError(Exception):
    """chezmoi failed; the message is its own."""


def _run(*arguments: str) -> None:
    import sh  # slow to import, and not needed without chezmoi

    try:
        # With an open stdin, a question would hang chezmoi while it holds its lock.
        with open(os.devnull, "rb") as nothing:
            sh.Command("chezmoi")(
                *("--no-tty", "--no-pager", "--color=false", "--refresh-externals=never"),
                *arguments,
                _in=nothing,
                _tty_out=False,
                _out_bufsize=1 << 16,
                _timeout=SECONDS,
            )
    except sh.TimeoutException:
        raise ChezmoiError(f"chezmoi {arguments[0]} took more than {SECONDS} s") from None
    except sh.ErrorReturnCode as error:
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
