"""What every channel has in common."""

import asyncio
import contextlib
import itertools
import random
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterator
from typing import Any, ClassVar, TypeVar

from ..notice import Notice
from ..ticket import Ticket, Tickets

T = TypeVar("T")
LATE = "This request has already ended; your answer changed nothing."

NOTICE_SECONDS = 120
"""How long to keep trying to send a notice."""


class ChannelError(Exception):
    """Trying again will not help. The message is shown, so it holds no URL and no token."""


class Transient(ChannelError):
    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def pauses(first: float, longest: float) -> Iterator[float]:
    """Doubling, with jitter so that many requests do not return at once."""
    for attempt in itertools.count():
        yield min(longest, first * 2 ** min(attempt, 30)) * random.uniform(0.75, 1)


async def retrying(attempt: Callable[[], Awaitable[T]], until: asyncio.Future[Any]) -> T:
    """Raises the last `Transient` once `until` is done. An attempt under way is never cut off."""
    waits = pauses(0.25, 8)
    while True:
        try:
            return await attempt()
        except Transient as error:
            await asyncio.wait([until], timeout=max(next(waits), error.retry_after))
            if until.done():
                raise


async def retrying_for(attempt: Callable[[], Awaitable[T]], seconds: float) -> T:
    patience = asyncio.ensure_future(asyncio.sleep(seconds))
    try:
        return await retrying(attempt, patience)
    finally:
        patience.cancel()


async def unless_closed(ticket: Ticket, work: Awaitable[T]) -> T | None:
    """The result of `work`, which is cancelled if the request ends first."""
    task = asyncio.ensure_future(work)
    either: list[asyncio.Future[Any]] = [task, ticket.answer]
    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    return None if task.cancel() else task.result()


class Channel(ABC):
    name: ClassVar[str]
    reaches_a_person: ClassVar[bool] = False
    """If so, it gets only the notices that are `news`."""

    def __init__(self, tickets: Tickets) -> None:
        self.tickets = tickets
        self.kinds: Collection[str] = ("permission",)
        """Its `events` or `webhookEvents` option."""
        self.resources = contextlib.AsyncExitStack()
        """What `close` has to let go of."""

    def wants(self, kind: str) -> bool:
        return kind in self.kinds

    async def notify(self, notice: Notice) -> None:  # noqa: B027
        """Send it, and try again for a while if need be. Raises `ChannelError` on giving up."""

    async def close(self) -> None:
        await self.resources.aclose()

    def tidy(self) -> None:  # noqa: B027
        """Start closing what a killed process left open."""

    async def check_line(self) -> None:  # noqa: B027
        """Before a timeout allows: raise `ChannelError` if the service may have lost a deny."""

    @abstractmethod
    async def carry(self, ticket: Ticket) -> None:
        """Deliver the request and note that in `ticket.reached`; answers go to `ticket.submit`."""
