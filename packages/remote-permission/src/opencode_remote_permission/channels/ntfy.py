"""A phone notification whose buttons post to a second topic, so that no port is opened here."""

import asyncio
import contextlib
import io
import json
import secrets
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import aiohttp

from ..card import utf8_size
from ..store import NtfySettings
from ..ticket import Outcome, Ticket, Tickets
from .base import ChannelError, Transient
from .cards import Button, CardChannel, file_name
from .connection import Connection
from .http import Http, check_status, read_body
from .ntfy_quota import Spending, check_quota
from .pages import Page, Room

# Push services take 4,000 bytes for the whole message as JSON, with its title and buttons.
TEXT_BYTES = 2600
SILENCE_SECONDS = 100
"""The server sends a keepalive every 45 s."""
QUIET, URGENT = 1, 4
REFILL_SECONDS = 5
"""By default a visitor has 60 requests, and gets one back in this time."""
REMEMBERED_TAPS = 1000
TOO_MANY_REQUESTS = 42901
REFUSALS = {
    40014: "the server takes no attachments",
    41301: "the file is over the server's limit",
    42905: "the server's daily bandwidth for files is used up",
    42908: (
        "the daily message quota is used up (250 on the public server). Until it resets, answer at "
        "the local prompt, or run `setup ntfy` with a paid account (--login) or another server"
    ),
}


async def _check(reply: aiohttp.ClientResponse) -> None:
    """One status stands for several limits, which the body's code tells apart."""
    if reply.status in (400, 413, 429):
        with contextlib.suppress(ValueError, KeyError, TypeError):  # a proxy's own page
            code = json.loads(await read_body(reply))["code"]
            if code in REFUSALS:
                raise ChannelError(REFUSALS[code])
            if code == TOO_MANY_REQUESTS:
                raise Transient("the server's limit on requests was reached", REFILL_SECONDS)
    check_status(reply)


def _untrimmable(text: str) -> str:
    """The server trims a message, and a part may start with an indent that matters."""
    return text if text == text.strip() else f"\u200b{text}\u200b"


class Ntfy(CardChannel):
    name = "ntfy"
    room = Room(TEXT_BYTES, lambda text: utf8_size(json.dumps(text, ensure_ascii=False)))

    def __init__(self, settings: NtfySettings, tickets: Tickets) -> None:
        super().__init__(settings, tickets)
        self._server = settings.server.rstrip("/")
        self._topic = settings.topic.get_secret_value()
        self._replies = f"{self._server}/{settings.reply_topic.get_secret_value()}"
        token = settings.token.get_secret_value() if settings.token else ""
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = Http(self.resources)
        self._connection = Connection(self._subscribe)
        self._since: str | None = None
        self._taps: deque[str] = deque(maxlen=REMEMBERED_TAPS)
        self._spending = Spending()
        self._echoes: dict[str, asyncio.Event] = {}

    async def listen(self) -> None:
        await self._connection.ready()

    def hearing(self) -> Callable[[], bool]:
        """A server that is down takes no taps, and one without a cache keeps none for later."""
        unbroken, since = self._connection.unbroken(), time.monotonic()
        return lambda: unbroken() and self._spending.tight_until < since

    async def check_line(self) -> None:
        """Posts as the phone would. Every earlier tap arrives before that post comes back."""
        async with self._http.request("GET", f"{self._server}/v1/account") as reply:
            await _check(reply)
            check_quota(await read_body(reply))
        probe = f"check:{secrets.token_hex(8)}"
        echo = self._echoes[probe] = asyncio.Event()
        try:
            async with self._http.request("POST", self._replies, data=probe) as reply:
                self._spending.note(reply.status)
                await _check(reply)
            await echo.wait()
        finally:
            del self._echoes[probe]

    async def _subscribe(self) -> None:
        query = {"since": self._since} if self._since else {}
        async with self._http.request(
            "GET",
            f"{self._replies}/json",
            silence=SILENCE_SECONDS,
            params=query,
            headers=self._headers,
        ) as stream:
            await _check(stream)
            async for line in stream.content:
                event = json.loads(line)
                if event["event"] == "open":
                    # The server's clock, so that a tap made while the line is down is not missed.
                    self._since = self._since or str(event["time"])
                    self._connection.opened()
                elif event["event"] == "message":
                    self._since = event["id"]
                    self._connection.spawn(self._tapped(event.get("message", "")))

    async def catch_up(self, message: str) -> None:
        query = {"poll": "1", "since": message.partition(" ")[2]}
        async with self._http.request(
            "GET", f"{self._replies}/json", params=query, headers=self._headers
        ) as stream:
            await _check(stream)
            async for line in stream.content:
                self._connection.spawn(self._tapped(json.loads(line).get("message", "")))

    async def _tapped(self, button: str) -> None:
        """iOS leaves the buttons live, so taps repeat. A repeat is not worth a message."""
        if echo := self._echoes.get(button):
            echo.set()
        if button in self._taps or not self.tickets.issued(button.partition(":")[2]):
            return
        self._taps.append(button)
        if told := await self.pressed(button, self.name):
            with contextlib.suppress(ChannelError):
                await self._publish(sequence_id="late", message=told, priority=QUIET + 1)

    def title(self, ticket: Ticket) -> str:
        seconds = max(0, round(ticket.expires_at - time.time()))
        return f"OpenCode asks ({seconds} s)" if ticket.timed else "OpenCode asks"

    def needs_closing(self, outcome: Outcome) -> bool:
        """A tap dismisses its own notification, and every message counts against the quota."""
        return outcome.by != self.name

    async def post(self, key: str, page: Page, buttons: Sequence[Button]) -> str:
        """The same sequence id replaces a message, so a retry does not show it twice."""
        actions = [
            {"action": "http", "label": label, "url": self._replies, "clear": True, "body": value}
            for label, _, value, _ in buttons
        ]
        sent = await self._publish(
            sequence_id=key,
            title=page.title,
            message=_untrimmable(page.text),
            priority=URGENT if buttons else QUIET,
            actions=actions,
            attach=page.file_url,
            filename=file_name(key) if page.file_url else "",
        )
        return f"{key} {sent['time']}"

    async def edit(self, message: str, page: Page, buttons: Sequence[Button] = ()) -> None:
        await self.post(message.partition(" ")[0], page, buttons)

    async def upload(self, key: str, name: str, content: bytes) -> str:
        """A message of its own, which the card replaces.

        With a file as the body, a card's text would have to go in a parameter, where the server
        turns a command's backslash and n into a line break.
        """
        query = {"filename": name, "sid": key, "priority": QUIET}
        return str((await self._send(self._topic, content, query))["attachment"]["url"])

    async def _publish(self, **fields: Any) -> Any:
        data = json.dumps({"topic": self._topic, **fields}, ensure_ascii=False).encode()
        return await self._send("", data, {})

    async def _send(self, path: str, data: bytes, query: dict[str, Any]) -> Any:
        url = f"{self._server}/{path}"
        async with self._http.request(
            "POST", url, params=query, data=io.BytesIO(data), headers=self._headers
        ) as reply:
            self._spending.note(reply.status)
            await _check(reply)
            return json.loads(await read_body(reply))


create = Ntfy
