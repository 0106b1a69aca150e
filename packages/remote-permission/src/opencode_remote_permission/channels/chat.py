"""What Slack, Discord and Telegram share: a bot, its approvers, and one listener a machine."""

from abc import abstractmethod
from collections.abc import Callable

from .. import audit
from ..store import ChatSettings
from ..ticket import Tickets
from .base import LATE
from .cards import CardChannel
from .switchboard import Switchboard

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

    async def deal_with(self, button: str, user: str) -> str:
        """For `hold_line`. Returns what to tell that user privately, if anything."""
        text = await self.switchboard.route(button[:64], user[:64])
        return LATE if text is None else text

    async def _take(self, button: str, user: str) -> str | None:
        token, by = button.partition(":")[2], f"{self.name} user {user}"
        if not self.tickets.issued(token):
            return None
        if user in self._approvers:
            return "" if await self.pressed(button, by) else LATE
        if ticket := self.tickets.open.get(token):
            audit.record("ignored", ticket.card.request.id, by=by)
        return NOT_AN_APPROVER.format(user)

    @abstractmethod
    async def hold_line(self) -> None:
        """Connect, call `switchboard.opened`, and `deal_with` each press until the line drops."""
