"""A line on which button presses arrive: opened on first use, and again whenever it drops."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from .base import ChannelError, Transient, pauses

STABLE_SECONDS = 60
"""A line that lasted this long starts its back-off afresh."""


class Connection:
    def __init__(self, hold: Callable[[], Awaitable[None]]) -> None:
        """`hold` connects, calls `opened`, and returns or raises when the line drops."""
        self.up = False
        self.drops = 0
        self._hold = hold
        self._keeper: asyncio.Task[None] | None = None
        self._error: ChannelError | None = None
        self._settled = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()

    async def ready(self) -> None:
        """Raises the reason if the line is down."""
        if not self._keeper or self._keeper.done():
            self._settled.clear()
            self._keeper = asyncio.create_task(self._keep())
        await self._settled.wait()
        if self._error:
            raise self._error.with_traceback(None)

    def unbroken(self) -> Callable[[], bool]:
        """Returns a test of whether the line has been up from now until then."""
        drops = self.drops
        return lambda: self.up and self.drops == drops

    def opened(self) -> None:
        self.up, self._error = True, None
        self._settled.set()

    def dropped(self, error: ChannelError) -> None:
        self.drops += self.up
        self.up, self._error = False, error
        self._settled.set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Deal with a press without holding up the next."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _keep(self) -> None:
        waits = pauses(0.25, 20)
        while True:
            started = time.monotonic()
            try:
                await self._hold()
                error: ChannelError = Transient("the connection was closed")
            except ChannelError as failure:
                error = failure
            except Exception as failure:  # what a proxy's login page, say, makes of a parser
                error = Transient(f"its reply was not understood ({type(failure).__name__})")
            self.dropped(error)
            if not isinstance(error, Transient):
                return
            if time.monotonic() - started > STABLE_SECONDS:
                waits = pauses(0.25, 20)
            await asyncio.sleep(max(next(waits), error.retry_after))
