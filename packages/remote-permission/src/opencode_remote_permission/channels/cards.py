"""The life of a card: a message that takes an answer, and is edited when its request ends."""

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from ..open_cards import OpenCard, OpenCards, digest
from ..questions import Unclear
from ..store import ChannelSettings
from ..ticket import Answer, Outcome, Ticket, Tickets
from .base import LATE, ChannelError, Transient, retrying, unless_closed
from .codes import code_of, split_code
from .dialogs import Dialog, Means, dialog_for
from .messages import MessageChannel, Whole, file_name
from .pages import Button, Page

__all__ = ["MAX_WRITTEN_CHARS", "Button", "CardChannel", "file_name"]

CLOSE_SECONDS = 120
"""How long to keep trying to take a card's buttons away."""
TAKEOVER_SECONDS = 10
"""How long a restarted worker has to ask again, before its cards count as abandoned."""
MAX_WRITTEN_CHARS = 4096
"""Of a reason or an answer. No service takes more in a message or a form."""
ABANDONED = "Closed, because the OpenCode process that asked has stopped"
WHICH_CARD = "It is not clear which card that is for. Send it again, with the card's code first."


@dataclass
class Shown:
    """An open request, as it stands on one channel."""

    ticket: Ticket
    key: str
    dialog: Dialog
    message: str = ""
    file_url: str = ""
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class CardChannel(MessageChannel):
    max_buttons: ClassVar[int] = 3
    has_forms: ClassVar[bool] = False
    how_to_write: ClassVar[str] = ""
    """Without forms: a sentence that follows such words as "To deny with a reason:".
    The card's short code replaces `{code}` in it."""
    rationed: ClassVar[bool] = False
    """Every edit counts against a quota, so several options are typed and not ticked."""

    def __init__(self, settings: ChannelSettings, tickets: Tickets) -> None:
        super().__init__(tickets)
        self._open_cards = OpenCards(settings)
        self.resources.callback(self._open_cards.release)
        self._tidying: asyncio.Task[None] | None = None
        self._shown: dict[str, Shown] = {}

    async def carry(self, ticket: Ticket) -> None:
        shown = self._showing(ticket)
        key = shown.key
        if card := self._open_cards.adopt(key):
            shown.message = card.message
            if shown.dialog.stepwise:
                shown.changed.set()
            ticket.spoiled = True  # a Deny may have been pressed while no worker listened
            with contextlib.suppress(Transient):  # the card has to be closed all the same
                await retrying(partial(self._take_over, ticket, card), ticket.answer)
        elif card := await self._deliver(shown):
            self._open_cards.keep(key, card)
        else:
            return
        self.tidy()
        await self._keep_current(shown, card.text)
        outcome = await ticket.ended()
        if self.needs_closing(outcome):
            await self._conclude(key, card, str(outcome))
        self._open_cards.forget(key)

    def _showing(self, ticket: Ticket) -> Shown:
        token = ticket.token
        if token not in self._shown:
            key = digest(token)
            how = self.how_to_write.replace("{code}", code_of(key))
            means = Means(self.max_buttons, self.has_forms, self.rationed, how)
            self._shown[token] = Shown(ticket, key, dialog_for(ticket.card, token, means))
            ticket.outcome.add_done_callback(lambda _: self._shown.pop(token, None))
        return self._shown[token]

    def _page(self, shown: Shown, text: str) -> Page:
        foot = shown.dialog.guide() + shown.ticket.card.why()
        text = self.room.with_foot(text, foot)
        return Page(self.title(shown.ticket), text, shown.file_url, alert=True)

    async def _keep_current(self, shown: Shown, text: str) -> None:
        """Redraw the card after each part of an answer, until the request has a whole one."""

        async def redraw() -> None:
            async with self._turn():
                if shown.ticket.open:
                    await self.edit(shown.message, self._page(shown, text), shown.dialog.buttons())

        while await unless_closed(shown.ticket, shown.changed.wait()):
            shown.changed.clear()
            with contextlib.suppress(ChannelError):  # the card has to be closed all the same
                await retrying(redraw, shown.ticket.answer)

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

    async def _deliver(self, shown: Shown) -> OpenCard | None:
        ticket, key = shown.ticket, shown.key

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
                page = self._page(shown, text)
                shown.message = await self.post(key, page, shown.dialog.buttons())
            ticket.reached[self.name] = hearing
            return OpenCard(shown.message, text)

        await retrying(listen, ticket.answer)
        room = self.room._replace(limit=self.room.limit - shown.dialog.guide_room)
        text = ticket.card.whole
        if not (room.holds(text) and text.startswith(ticket.card.heading)):
            whole = await unless_closed(ticket, self._send_whole(key, text)) or Whole()
            text, shown.file_url = room.fit(ticket.card, whole.note), whole.file_url
        return await retrying(post, ticket.answer)

    async def pressed(self, button: str, by: str, text: str = "") -> str | None:
        """What to tell the person, if anything; None if the button is another process's."""
        verb, _, token = button.partition(":")
        if not self.tickets.issued(token):
            return None
        if not (ticket := self.tickets.open.get(token)):
            return LATE
        shown = self._showing(ticket)
        return await self._step(shown, partial(shown.dialog.press, verb), text, by)

    async def written(self, text: str, by: str, codes: Set[str]) -> str:
        """A message that replies to no card. Returns what to tell the person, if anything.

        `codes` are those of everyone's cards that were open when it was written, as far as the
        service tells. So a message that is heard late answers no later card.
        """
        code, text = split_code(text)
        own = {shown.key: shown for shown in self._open_among(codes)}
        here = self._open_cards.keys() | own.keys()
        elsewhere = codes - set(map(code_of, here))
        meant = [key for key in here if code in ("", code_of(key))]
        if len(meant) + sum(code in ("", other) for other in elsewhere) != 1:
            return WHICH_CARD if self.misunderstood(codes) else ""
        shown = own.get(meant[0]) if meant else None
        return await self._write(shown, text, by) if shown else ""

    def misunderstood(self, codes: Set[str]) -> bool:
        """Whether any of these cards is open here. A timeout no longer allows those that are."""
        own = self._open_among(codes)
        for shown in own:
            shown.ticket.spoiled = True
        return bool(own)

    def _open_among(self, codes: Set[str]) -> list[Shown]:
        return [
            shown
            for shown in self._shown.values()
            if shown.ticket.open and code_of(shown.key) in codes
        ]

    async def _write(self, shown: Shown, text: str, by: str) -> str:
        return await self._step(shown, shown.dialog.write, text, by)

    async def _step(
        self, shown: Shown, step: Callable[[str, str], Answer | None], text: str, by: str
    ) -> str:
        try:
            answer = step(text[:MAX_WRITTEN_CHARS], by)
        except Unclear as unclear:
            shown.ticket.spoiled = True
            return str(unclear)
        if answer:
            return "" if await shown.ticket.submit(answer) else LATE
        shown.changed.set()
        return ""

    def title(self, ticket: Ticket) -> str:
        return self._showing(ticket).dialog.title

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
