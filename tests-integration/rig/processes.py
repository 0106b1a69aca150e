"""Finding and ending the processes that a box caused."""

import contextlib
import socket
from collections.abc import Iterable

import psutil

from .waiting import wait

# Daemons (tmux, 2.x's service) and orphans leave the process tree, but keep their environment.
MARK = "RIG_BOX"
WORKER = "opencode_hook_protocol.worker"


def marked(value: str) -> list[psutil.Process]:
    """The live processes that inherited this mark, and their descendants."""
    found = set()
    for process in map(_process, psutil.pids()):
        with contextlib.suppress(psutil.Error):
            if process and process.environ().get(MARK) == value:
                found |= {process, *process.children(recursive=True)}
    return [process for process in found if _command(process)]


def workers(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    """The Python workers among these."""
    return [process for process in processes if WORKER in _command(process)]


def end_marked(value: str) -> None:
    def none_left() -> bool:
        left = marked(value)
        for process in left:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        return not left

    if not wait(none_left):
        raise TimeoutError(f"these processes would not end: {marked(value)}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _process(pid: int) -> psutil.Process | None:
    try:
        return psutil.Process(pid)
    except psutil.Error:
        return None


def _command(process: psutil.Process) -> list[str]:
    """Empty once the process has ended, even if nobody has reaped it."""
    try:
        return process.cmdline()
    except psutil.Error:
        return []
