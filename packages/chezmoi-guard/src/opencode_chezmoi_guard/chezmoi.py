"""Running chezmoi."""

import os

SECONDS = 30
MAX_ERROR_CHARS = 600


class ChezmoiError(Exception):
    """chezmoi failed; the message is its own."""


def run(*arguments: str) -> bytes:
    import sh  # slow to import, and not needed without chezmoi

    try:
        # With an open stdin, a question would hang chezmoi while it holds its lock.
        with open(os.devnull, "rb") as nothing:
            done = sh.Command("chezmoi")(
                *("--no-tty", "--no-pager", "--color=false", "--refresh-externals=never"),
                *arguments,
                _in=nothing,
                _tty_out=False,
                _out_bufsize=1 << 16,
                _timeout=SECONDS,
                _return_cmd=True,
            )
    except sh.TimeoutException:
        raise ChezmoiError(f"chezmoi {arguments[0]} took more than {SECONDS} s") from None
    except sh.ErrorReturnCode as error:
        said = error.stderr.decode(errors="replace").strip()[-MAX_ERROR_CHARS:]
        raise ChezmoiError(said or f"chezmoi exited with status {error.exit_code}") from None
    except (sh.CommandNotFound, sh.ForkException):
        raise ChezmoiError("chezmoi cannot be run") from None
    return bytes(done.stdout)


def apply(target: str) -> None:
    run("apply", "--interactive=false", "--exclude=scripts", "--recursive=false", "--", target)
