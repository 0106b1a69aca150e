"""One listener for each bot on this machine, which routes every press to its request's process.

A second one would break the bot: Telegram answers it with 409, and Slack hands a click to either.
Whoever holds a file lock listens. The others connect to it, and race for the lock when it is gone.
"""

import asyncio
import contextlib
import hashlib
import itertools
import json
import os
import stat
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from filelock import FileLock, Timeout

from ..countdown import LOOK_SECONDS, Moment
from .base import ChannelError, Transient
from .connection import Connection

Take = Callable[[str, str], Awaitable[str | None]]
"""Given a button and a user id: what to tell that user, or None if the button is not ours."""
ANSWER_SECONDS = 12
GATHER_SECONDS = 3
"""After a takeover, how long the other processes have to connect before a press is nobody's."""


def _folder() -> Path:
    """The same whatever a process's home and variables are, and short enough for a socket."""
    folder = Path(f"/tmp/opencode-remote-permission-{os.geteuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise ChannelError(f"{folder} is not this user's private folder; remove it")
    return folder


class Switchboard:
    def __init__(self, bot: str, listen: Callable[[], Awaitable[None]], take: Take) -> None:
        """`listen` holds the line to the service, calls `opened`, and hands presses to `route`."""
        self.connection = Connection(self._hold)
        self._name = hashlib.sha256(bot.encode()).hexdigest()[:24]
        self._listen, self._take = listen, take
        self._server: asyncio.Server | None = None
        self._opened_at = 0.0
        self._serial = itertools.count()
        self._followers: dict[asyncio.StreamWriter, dict[int, asyncio.Future[str | None]]] = {}

    async def _hold(self) -> None:
        path = _folder() / self._name
        lock = FileLock(path.with_suffix(".lock"), mode=0o600, preserve_lock_file=True)
        while True:
            with contextlib.suppress(Timeout):
                lock.acquire(blocking=False)
                break
            with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                return await self._follow(*await asyncio.open_unix_connection(path))
            await asyncio.sleep(0.05)  # the listener is still connecting
        try:
            await self._listen()
        finally:
            self.closed()
            lock.release()

    async def opened(self) -> None:
        if not self._server:
            self._server = await asyncio.start_unix_server(self._serve, _folder() / self._name)
            self._opened_at = time.monotonic()
            self.connection.opened()

    def closed(self) -> None:
        if self._server:
            self.connection.dropped(Transient("the connection was closed"))
            self._server.close()
        self._server = None
        for follower in self._followers:
            follower.close()

    async def check_listener(self) -> None:
        """Returns once the listener has greeted us. A stopped one keeps its sockets open."""
        try:
            reader, writer = await asyncio.open_unix_connection(_folder() / self._name)
            with contextlib.closing(writer):
                await reader.readexactly(1)
        except (OSError, EOFError):
            raise Transient("the OpenCode process that listened for this bot is gone") from None

    async def _drop_after_a_pause(self, follower: asyncio.StreamWriter) -> None:
        """A press may have been lost while we were stopped, and a drop tells the follower so."""
        last = Moment.now()
        while not (now := Moment.now()).follows_a_pause(last):
            last = now
            await asyncio.sleep(LOOK_SECONDS)
        self._opened_at = time.monotonic()  # presses wait for it to connect again
        follower.close()

    async def route(self, button: str, user: str) -> str | None:
        """What the button's owner has to tell the user; None if it has no owner any more."""
        while True:
            patient = time.monotonic() < self._opened_at + GATHER_SECONDS
            asks = [self._ask(follower, button, user) for follower in self._followers]
            tasks = list(map(asyncio.ensure_future, [self._take(button, user), *asks]))
            for next_answer in asyncio.as_completed(tasks):
                if (answer := await next_answer) is not None:
                    return answer
            if not patient:
                return None
            await asyncio.sleep(0.1)

    async def _ask(self, follower: asyncio.StreamWriter, button: str, user: str) -> str | None:
        serial, waiting = next(self._serial), self._followers.get(follower)
        if waiting is None:
            return None
        answer = waiting[serial] = asyncio.get_running_loop().create_future()
        follower.write(json.dumps([serial, button, user]).encode() + b"\n")
        await asyncio.wait([answer], timeout=ANSWER_SECONDS)
        del waiting[serial]
        return answer.result() if answer.done() else None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        waiting = self._followers[writer] = {}
        writer.write(b"\n")
        watch = asyncio.create_task(self._drop_after_a_pause(writer))
        # Cancelled is no fault here, but Python 3.11 would log it as one.
        with (
            contextlib.closing(writer),
            contextlib.suppress(OSError, ValueError, asyncio.CancelledError),
        ):
            async for line in reader:
                serial, text = json.loads(line)
                if serial in waiting:
                    waiting[serial].set_result(text)
        watch.cancel()
        del self._followers[writer]
        for answer in waiting.values():
            if not answer.done():
                answer.set_result(None)

    async def _follow(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def answer(serial: int, button: str, user: str) -> None:
            text = await self._take(button, user)
            writer.write(json.dumps([serial, text]).encode() + b"\n")

        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            if await reader.readline():
                self.connection.opened()
            async for line in reader:
                self.connection.spawn(answer(*json.loads(line)))
        raise Transient("the OpenCode process that listened for this bot stopped")
