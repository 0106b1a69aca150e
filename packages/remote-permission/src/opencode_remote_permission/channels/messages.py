"""Sends a service its messages at a pace that it takes: notices, and the whole of a cut card."""

import asyncio
import contextlib
import time
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple, TypeVar

from ..card import one_line
from ..notice import Notice
from ..open_cards import digest
from ..ticket import Tickets
from .base import NOTICE_SECONDS, Channel, ChannelError, Transient, retrying_for
from .pages import MAX_PARTS, Button, Page, Room

T = TypeVar("T")
WHOLE_SECONDS = 10
"""How long to keep trying to send a file or a part, while the card waits for it."""
MAX_QUIET_SECONDS = 3600
MAX_FILE_BYTES = 8 << 20
"""Discord takes 10 MiB."""


class Whole(NamedTuple):
    """Where the whole of a cut request can be read."""

    note: str = ""
    file_url: str = ""


def file_name(key: str) -> str:
    return f"request-{key[:6]}.txt"


class MessageChannel(Channel):
    reaches_a_person = True
    room: ClassVar[Room]
    prefers_parts: ClassVar[bool] = False

    def __init__(self, tickets: Tickets) -> None:
        super().__init__(tickets)
        self._one_at_a_time = asyncio.Lock()
        self._quiet_until = 0.0

    async def notify(self, notice: Notice) -> None:
        page = Page(notice.title, self.room.fit(notice, ""), alert=True)
        await self._persist(partial(self.post, digest(notice.id), page, ()), NOTICE_SECONDS)

    async def _send_whole(self, key: str, text: str) -> Whole:
        """This goes before the card, so that no button is in sight without it."""
        ways, causes = [self._send_file, self._send_parts], []
        for way in reversed(ways) if self.prefers_parts else ways:
            try:
                return await way(key, text)
            except ChannelError as error:
                causes.append(one_line(str(error), 100))
        return Whole(
            f"CUT, AND THE REST IS MISSING ({'; '.join(causes)}). "
            "Read it at the local prompt, or deny."
        )

    async def _send_file(self, key: str, text: str) -> Whole:
        name, content = file_name(key), text.encode()
        if len(content) > MAX_FILE_BYTES:
            raise ChannelError(f"too long for a file of {MAX_FILE_BYTES >> 20} MiB")
        url = await self._persist(partial(self.upload, key, name, content), WHOLE_SECONDS)
        return Whole(f"Cut to fit. Read it whole in the file {name}.", url or "")

    async def _send_parts(self, key: str, text: str) -> Whole:
        parts = self.room.split(text)
        if parts is None:
            raise ChannelError(f"too long for {MAX_PARTS} messages")
        for number, part in enumerate(parts, 1):
            page = Page(f"Request {key[:6]}, part {number} of {len(parts)}", part)
            await self._persist(partial(self.post, f"{key}-{number}", page, ()), WHOLE_SECONDS)
        return Whole(f"Cut to fit. Read it whole in the messages titled Request {key[:6]}.")

    async def _persist(self, call: Callable[[], Awaitable[T]], seconds: float) -> T:
        async def attempt() -> T:
            async with self._turn():
                return await call()

        return await retrying_for(attempt, seconds)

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

    @abstractmethod
    async def post(self, key: str, page: Page, buttons: Sequence[Button]) -> str:
        """Returns what `edit` needs, which is no secret. A retry has the same `key`."""

    @abstractmethod
    async def edit(self, message: str, page: Page, buttons: Sequence[Button] = ()) -> None:
        """Replace the message and its buttons."""

    @abstractmethod
    async def upload(self, key: str, name: str, content: bytes) -> str | None:
        """Send a text file. Returns its URL if the card has to link to it."""
