import asyncio
import fcntl
import stat
import tempfile
import time
from pathlib import Path

import pytest

from opencode_remote_permission.channels import switchboard


@pytest.fixture
def folder(monkeypatch):
    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setattr(switchboard, "_folder", lambda: Path(name))
        yield Path(name)


class Process:
    """One OpenCode process's switchboard, which owns the buttons that bear its name."""

    def __init__(self, name):
        self.name, self.listening = name, asyncio.Event()
        self.board = switchboard.Switchboard("bot", self.listen, self.take)

    async def listen(self):
        await self.board.opened()
        self.listening.set()
        await asyncio.Event().wait()

    async def take(self, button, user):
        return f"{self.name} heard {user}" if button == self.name else None


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 30))


def test_one_listens_and_routes_to_the_other(folder):
    async def scene():
        first, second = Process("first"), Process("second")
        await first.board.connection.ready()
        await second.board.connection.ready()
        assert (first.listening.is_set(), second.listening.is_set()) == (True, False)
        assert await first.board.route("second", "Ann") == "second heard Ann"

    run(scene())


def test_it_and_a_plain_flock_exclude_each_other(folder):
    async def listen_and_find_the_lock_taken():
        await Process("first").board.connection.ready()
        [path] = folder.glob("*.lock")
        with path.open() as file, pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return path

    async def listen_after(file):
        second = Process("second")
        ready = asyncio.create_task(second.board.connection.ready())
        for _ in range(10):  # enough turns of the loop for its first try at the lock
            await asyncio.sleep(0)
        assert not second.listening.is_set()
        file.close()
        await ready
        assert second.listening.is_set()

    path = run(listen_and_find_the_lock_taken())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        run(listen_after(file))


def test_a_listener_that_was_suspended_says_so_to_the_other(folder, monkeypatch):
    async def scene():
        first, second = Process("first"), Process("second")
        await first.board.connection.ready()
        await second.board.connection.ready()
        unbroken = second.board.connection.unbroken()
        await second.board.check_listener()
        assert unbroken()
        later = time.time() + 600
        monkeypatch.setattr(time, "time", lambda: later)
        while unbroken():
            await asyncio.sleep(0.05)
        assert await first.board.route("second", "Ann") == "second heard Ann"

    run(scene())
