"""What Slack, Discord and Telegram share: a bot, its approvers, and one listener a machine."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable

from .. import audit
from ..store import ChatSettings
from ..ticket import Tickets
from .base import LATE
from .cards import MAX_WRITTEN_CHARS, CardChannel
from .switchboard import Switchboard

REPLY, FORM = "reply:", "form:"
FORM_SECONDS = 1
"""How long a card's process has to refuse a form, which must be open 3 s after the press."""
NOT_AN_APPROVER = "You are not one of this channel's approvers. Your user id is {}."


def utf16_size(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


class ChatChannel(CardChannel):
    def __init__(self, settings: ChatSettings, bot: str, tickets: Tickets) -> None:
        """`bot` is the secret that the listener connects with."""
        super().__init__(settings, tickets)
        self._approvers = settings.approvers
        self.switchboard = Switchboard(bot, self.hold_line, self._take)

    async def listen(self) -> None:
        await self.switchboard.connection.ready()

    def hearing(self) -> Callable[[], bool]:
        """A press made while the line is down may be lost, so any drop counts."""
        return self.switchboard.connection.unbroken()

    async def check_line(self) -> None:
        await self.switchboard.check_listener()

    async def deal_with(self, button: str, user: str, text: str = "") -> str:
        """For `hold_line`. Returns what to tell that user privately, if anything."""
        return await self._route(button[:64], user, text)

    async def deal_with_reply(self, message: str, user: str, text: str) -> str:
        """The same for a reply to a card. `message` is what `post` gave, and must tell apart the
        chats that one bot may serve."""
        return await self._route(REPLY + message[:64], user, text)

    async def refusal_of_form(self, button: str, user: str) -> str:
        """What to tell the user instead of opening that button's form, if anything."""
        asking = asyncio.ensure_future(self._route(FORM + button[:64], user, ""))
        try:
            return await asyncio.wait_for(asyncio.shield(asking), FORM_SECONDS)
        except TimeoutError:  # the card's process still judges what is submitted
            return "" if user in self._approvers else NOT_AN_APPROVER.format(user)

    def _start_writing(self, token: str) -> str:
        if not (ticket := self.tickets.open.get(token)):
            return LATE
        ticket.spoiled = True  # a timeout must not allow while a reason to deny is being typed
        return ""

    async def _route(self, target: str, user: str, text: str) -> str:
        # In one string, which the switchboard of an older process passes on unchanged.
        action = f"{target}\n{text[:MAX_WRITTEN_CHARS]}" if text else target
        told = await self.switchboard.route(action, user[:64])
        return LATE if told is None else told

    async def _take(self, action: str, user: str) -> str | None:
        target, _, text = action.removeprefix(FORM).partition("\n")
        cards = (shown for shown in self._shown.values() if shown.message)
        replied = next((shown for shown in cards if REPLY + shown.message == target), None)
        token = replied.ticket.token if replied else target.partition(":")[2]
        by = f"{self.name} user {user}"
        if not self.tickets.issued(token):
            return None
        if user in self._approvers:
            if action.startswith(FORM):
                return self._start_writing(token)
            return await (
                self._write(replied, text, by) if replied else self.pressed(target, by, text)
            )
        if ticket := self.tickets.open.get(token):
            audit.record("ignored", ticket.card.request.id, by=by)
        return NOT_AN_APPROVER.format(user)

    @abstractmethod
    async def hold_line(self) -> None:
        """Connect, call `switchboard.opened`, and `deal_with` each press until the line drops."""
