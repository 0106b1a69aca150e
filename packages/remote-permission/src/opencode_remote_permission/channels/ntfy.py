"""A phone notification whose buttons post to a second topic, so that no port is opened here."""

import contextlib
import json
import time
from collections.abc import Callable
from typing import Any

from ..card import shorten, utf8_size
from ..store import NtfySettings
from ..ticket import Outcome, Ticket, Tickets
from .base import BUTTONS, LATE, CardChannel, ChannelError
from .connection import Connection
from .http import Http, check_status

# Push services take 4,000 bytes for the whole message as JSON, with its title and buttons.
BODY_BYTES = 2000
SILENCE_SECONDS = 100
"""The server sends a keepalive every 45 s."""
QUIET, URGENT = 1, 4


class Ntfy(CardChannel[str]):
    name = "ntfy"

    def __init__(self, settings: NtfySettings, tickets: Tickets) -> None:
        super().__init__(tickets)
        self._server = settings.server.rstrip("/")
        self._topic = settings.topic.get_secret_value()
        self._replies = f"{self._server}/{settings.reply_topic.get_secret_value()}"
        token = settings.token.get_secret_value() if settings.token else ""
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = Http(self.resources)
        self._connection = Connection(self._subscribe)
        self._since: str | None = None

    async def listen(self) -> None:
        await self._connection.ready()

    def hearing(self) -> Callable[[], bool]:
        """The server keeps the taps that are made while the line is down."""
        return lambda: self._connection.up

    async def _subscribe(self) -> None:
        query = {"since": self._since} if self._since else {}
        async with self._http.request(
            "GET",
            f"{self._replies}/json",
            silence=SILENCE_SECONDS,
            params=query,
            headers=self._headers,
        ) as stream:
            check_status(stream)
            async for line in stream.content:
                event = json.loads(line)
                if event["event"] == "open":
                    # The server's clock, so that a tap made while the line is down is not missed.
                    self._since = self._since or str(event["time"])
                    self._connection.opened()
                elif event["event"] == "message":
                    self._since = event["id"]
                    self._connection.spawn(self._tapped(event.get("message", "")))

    async def _tapped(self, button: str) -> None:
        if await self.pressed(button, self.name) is False:
            with contextlib.suppress(ChannelError):
                await self._publish(sequence_id="late", message=LATE, priority=QUIET + 1)

    async def post(self, ticket: Ticket) -> str:
        actions = [
            {"action": "http", "label": label, "url": self._replies, "clear": True}
            | {"body": self.button(ticket, allow)}
            for label, allow in BUTTONS
        ]
        seconds = max(0, round(ticket.expires_at - time.time()))
        await self._show(ticket, f"OpenCode asks ({seconds} s)", priority=URGENT, actions=actions)
        return ticket.token

    async def conclude(self, message: str, ticket: Ticket, outcome: Outcome) -> None:
        await self._show(ticket, str(outcome), priority=QUIET)

    async def _show(self, ticket: Ticket, title: str, **fields: Any) -> None:
        """The same sequence id replaces the card, so a retry does not show it twice either."""
        card = ticket.card
        body = shorten(
            card.body, BODY_BYTES, lambda text: utf8_size(json.dumps(text, ensure_ascii=False))
        )
        text = f"{card.heading}\n\n{body}"
        await self._publish(sequence_id=ticket.token[:16], title=title, message=text, **fields)

    async def _publish(self, **fields: Any) -> None:
        data = json.dumps({"topic": self._topic, **fields}, ensure_ascii=False).encode()
        async with self._http.request(
            "POST", f"{self._server}/", data=data, headers=self._headers
        ) as reply:
            check_status(reply)
            await reply.read()


create = Ntfy
