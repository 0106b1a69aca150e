"""The life of a card: a message with two buttons, which is edited when its request ends."""

import asyncio
import contextlib
import time
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple, TypeVar

from ..card import one_line
from ..open_cards import OpenCard, OpenCards, digest
from ..store import ChannelSettings
from ..ticket import Answer, Outcome, Ticket, Tickets
from .base import Channel, ChannelError, Transient, retrying, unless_closed
from .pages import MAX_PARTS, Page, Room

T = TypeVar("T")
CLOSE_SECONDS = 120
"""How long to keep trying to take a card's buttons away."""
WHOLE_SECONDS = 10
"""How long to keep trying to send a file or a part, while the card waits for it."""
TAKEOVER_SECONDS = 10
"""How long a restarted worker has to ask again, before its cards count as abandoned."""
MAX_QUIET_SECONDS = 3600
MAX_FILE_BYTES = 8 << 20
"""Discord takes 10 MiB."""
ASKING = "OpenCode asks for permission"
ABANDONED = "Closed, because the OpenCode process that asked has stopped"


class Button(NamedTuple):
    label: str
    allows: bool
    value: str
    """What it sends back: at most 64 ASCII characters."""


class Whole(NamedTuple):
    """Where the whole of a cut request can be read."""

    note: str = ""
    file_url: str = ""


def file_name(key: str) -> str:
    return f"request-{key[:6]}.txt"


class CardChannel(Channel):
    room: ClassVar[Room]
    prefers_parts: ClassVar[bool] = False

    def __init__(self, settings: ChannelSettings, tickets: Tickets) -> None:
        super().__init__(tickets)
        self._one_at_a_time = asyncio.Lock()
        self._quiet_until = 0.0
        self._open_cards = OpenCards(settings)
        self.resources.callback(self._open_cards.release)
        self._tidying: asyncio.Task[None] | None = None

    async def carry(self, ticket: Ticket) -> None:
        key = digest(ticket.token)
        if card := self._open_cards.adopt(key):
            ticket.spoiled = True  # a Deny may have been pressed while no worker listened
            with contextlib.suppress(Transient):  # the card has to be closed all the same
                await retrying(partial(self._take_over, ticket, card), ticket.answer)
        elif card := await self._deliver(ticket, key):
            self._open_cards.keep(key, card)
        else:
            return
        self.tidy()
        outcome = await ticket.ended()
        if self.needs_closing(outcome):
            await self._conclude(key, card, str(outcome))
        self._open_cards.forget(key)

    def tidy(self) -> None:
        if not self._tidying or self._tidying.done():
            self._tidying = asyncio.create_task(self._close_abandoned())

    async def _close_abandoned(self) -> None:
        if keys := self._open_cards.abandoned():
            await asyncio.sleep(TAKEOVER_SECONDS)
        for key in keys:
            if card := self._open_cards.adopt(key):
                with contextlib.suppress(ChannelError):
                    await self._conclude(key, card, ABANDONED)

    async def _conclude(self, key: str, card: OpenCard, title: str) -> None:
        """If the service is out of reach, the record stays for the next process."""
        try:
            await self._persist(
                partial(self.edit, card.message, Page(title, card.text)), CLOSE_SECONDS
            )
        except ChannelError as error:
            if not isinstance(error, Transient):
                self._open_cards.forget(key)
            raise
        self._open_cards.forget(key)

    async def _take_over(self, ticket: Ticket, card: OpenCard) -> None:
        await unless_closed(ticket, self.listen())
        ticket.reached[self.name] = self.hearing()
        await self.catch_up(card.message)

    async def _deliver(self, ticket: Ticket, key: str) -> OpenCard | None:
        async def listen() -> None:
            await unless_closed(ticket, self.listen())

        async def post() -> OpenCard | None:
            await listen()
            async with self._turn():
                if not ticket.open:
                    return None
                hearing = self.hearing()
                # If the reply is lost, the card may be in sight all the same.
                ticket.reached[self.name] = lambda: False
                message = await self.post(key, Page(self.title(ticket), text, url), buttons)
            ticket.reached[self.name] = hearing
            return OpenCard(message, text)

        buttons = [
            Button("Allow", True, f"allow:{ticket.token}"),
            Button("Deny", False, f"deny:{ticket.token}"),
        ]
        await retrying(listen, ticket.answer)
        text, url = ticket.card.whole, ""
        if not (self.room.holds(text) and text.startswith(ticket.card.heading)):
            note, url = await unless_closed(ticket, self._send_whole(key, text)) or Whole()
            text = self.room.fit(ticket.card, note)
        return await retrying(post, ticket.answer)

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

        patience = asyncio.ensure_future(asyncio.sleep(seconds))
        try:
            return await retrying(attempt, patience)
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

    async def pressed(self, button: str, by: str) -> bool | None:
        """Whether the press decided its request; None if the button is another process's."""
        verb, _, token = button.partition(":")
        if verb not in ("allow", "deny") or not self.tickets.issued(token):
            return None
        ticket = self.tickets.open.get(token)
        return ticket is not None and await ticket.submit(Answer(verb == "allow", by))

    def title(self, ticket: Ticket) -> str:
        return ASKING

    def needs_closing(self, outcome: Outcome) -> bool:
        return True

    async def catch_up(self, message: str) -> None:
        """Fetch the presses on a card that was taken over, if the service keeps them."""

    @abstractmethod
    async def listen(self) -> None:
        """Return once a press would be heard, so that no card is sent that cannot be answered."""

    @abstractmethod
    def hearing(self) -> Callable[[], bool]:
        """Returns a test of whether every press from now until then has been heard."""

    @abstractmethod
    async def post(self, key: str, page: Page, buttons: Sequence[Button]) -> str:
        """Returns what `edit` needs, which is no secret. A retry has the same `key`."""

    @abstractmethod
    async def edit(self, message: str, page: Page) -> None:
        """Replace the message with one that has no buttons."""

    @abstractmethod
    async def upload(self, key: str, name: str, content: bytes) -> str | None:
        """Send a text file. Returns its URL if the card has to link to it."""
