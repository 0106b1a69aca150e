"""What every channel has in common."""

import asyncio
import contextlib
import itertools
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from ..ticket import Answer, Outcome, Ticket, Tickets

T = TypeVar("T")
CLOSE_SECONDS = 120
"""How long to keep trying to take a card's buttons away."""
MAX_QUIET_SECONDS = 3600
BUTTONS = (("Allow", True), ("Deny", False))
LATE = "This request has already ended; your answer changed nothing."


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


async def unless_closed(ticket: Ticket, work: Awaitable[T]) -> T | None:
    """The result of `work`, which is cancelled if the request ends first."""
    task = asyncio.ensure_future(work)
    either: list[asyncio.Future[Any]] = [task, ticket.answer]
    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    return None if task.cancel() else task.result()


class Channel(ABC):
    name: ClassVar[str]

    def __init__(self, tickets: Tickets) -> None:
        self.tickets = tickets
        self.resources = contextlib.AsyncExitStack()
        """What `close` has to let go of."""

    async def close(self) -> None:
        await self.resources.aclose()

    @abstractmethod
    async def carry(self, ticket: Ticket) -> None:
        """Deliver the request and note that in `ticket.reached`; answers go to `ticket.submit`."""


class CardChannel(Channel, Generic[T]):
    """Shows a message with two buttons, and edits it at the end. `T` identifies the message."""

    def __init__(self, tickets: Tickets) -> None:
        super().__init__(tickets)
        self._one_at_a_time = asyncio.Lock()
        self._quiet_until = 0.0

    async def carry(self, ticket: Ticket) -> None:
        async def deliver() -> T | None:
            await unless_closed(ticket, self.listen())
            async with self._turn():
                hearing = self.hearing()
                message = await self.post(ticket) if ticket.open else None
            if message is not None:
                ticket.reached[self.name] = hearing
            return message

        async def close(message: T, outcome: Outcome) -> None:
            async with self._turn():
                await self.conclude(message, ticket, outcome)

        if (message := await retrying(deliver, ticket.answer)) is None:
            return
        outcome = await ticket.ended()
        patience = asyncio.ensure_future(asyncio.sleep(CLOSE_SECONDS))
        try:
            await retrying(partial(close, message, outcome), patience)
        finally:
            patience.cancel()

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """A `Retry-After` holds for all of the channel's messages, not only the one that got it."""
        async with self._one_at_a_time:
            if (rest := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(rest)
            try:
                yield
            except Transient as error:
                self._quiet_until = time.monotonic() + min(error.retry_after, MAX_QUIET_SECONDS)
                raise

    @staticmethod
    def button(ticket: Ticket, allow: bool) -> str:
        """What a button sends back: at most 64 ASCII characters."""
        return f"{'allow' if allow else 'deny'}:{ticket.token}"

    async def pressed(self, button: str, by: str) -> bool | None:
        """Whether the press decided its request; None if the button is another process's."""
        verb, _, token = button.partition(":")
        if verb not in ("allow", "deny") or not self.tickets.issued(token):
            return None
        ticket = self.tickets.open.get(token)
        return ticket is not None and await ticket.submit(Answer(verb == "allow", by))

    @abstractmethod
    async def listen(self) -> None:
        """Return once a press would be heard, so that no card is sent that cannot be answered."""

    @abstractmethod
    def hearing(self) -> Callable[[], bool]:
        """Returns a test of whether every press from now until then has been heard."""

    @abstractmethod
    async def post(self, ticket: Ticket) -> T: ...

    @abstractmethod
    async def conclude(self, message: T, ticket: Ticket, outcome: Outcome) -> None:
        """Say how the request ended, and take the buttons away."""
