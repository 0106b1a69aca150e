"""A phone notification whose buttons post to a second topic, so that no port is opened here.

What the person posts to the cards' own topic is a reason or an answer.
"""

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
from .cards import Button, CardChannel, Shown, file_name
from .codes import code_of
from .connection import Connection
from .http import Http, check_status, read_body
from .ntfy_quota import Spending, check_quota
from .ntfy_topic import ASKING_PRIORITY, OURS, Message, Topic, kind_of
from .pages import Page, Room

# Push services take 4,000 bytes for the whole message as JSON, with its title and buttons.
TEXT_BYTES = 2600
SILENCE_SECONDS = 100
"""The server sends a keepalive every 45 s."""
QUIET, LOW, RINGING = 1, 2, 3
WRITER = "the person on ntfy"
UNREADABLE = "That message was not read. Send it again as plain text, with no title and no file."
FORBIDDEN = (
    "HTTP 403: the token is wrong, or may not read and write both topics. Give its user that "
    "access, or run `setup ntfy --login`"
)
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
    rationed = True
    how_to_write = "post it to this topic, after the code {code} if several cards are open."

    def __init__(self, settings: NtfySettings, tickets: Tickets) -> None:
        super().__init__(settings, tickets)
        self._server = settings.server.rstrip("/")
        self._topic = settings.topic.get_secret_value()
        self._reply_topic = settings.reply_topic.get_secret_value()
        self._replies = f"{self._server}/{self._reply_topic}"
        token = settings.token.get_secret_value() if settings.token else ""
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = Http(self.resources)
        self._connection = Connection(self._subscribe)
        self._seen = Topic()
        self._first_opened = 0
        self._since = "all"
        """At first the whole cache, which tells of the cards that other processes have open."""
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
        async with self._http.request(
            "GET",
            f"{self._server}/{self._topic},{self._reply_topic}/json",
            silence=SILENCE_SECONDS,
            params={"since": self._since},
            headers=self._headers,
        ) as stream:
            if stream.status == 403:
                raise ChannelError(FORBIDDEN)
            await _check(stream)
            async for line in stream.content:
                event = json.loads(line)
                if event["event"] == "open":
                    self._first_opened = self._first_opened or event["time"]
                    self._connection.opened()
                elif event["event"] == "message" and self._seen.is_new(event):
                    # A time, since an id that has left the cache would replay all of it.
                    self._since = str(event["time"])
                    self._received(event)

    def _received(self, message: Message) -> None:
        text, fresh = message.get("message", ""), message["time"] >= self._first_opened
        if message["topic"] == self._reply_topic:
            self._seen.note_tap(text)
            if fresh:
                self._connection.spawn(self._tapped(text))
        elif (kind := kind_of(message)) == "ours":
            self._seen.note_card(message)
        elif fresh:
            words = text if kind == "words" else None
            self._connection.spawn(self._read(words, self._seen.open_codes()))

    async def _read(self, words: str | None, codes: set[str]) -> None:
        if words is not None:
            await self._tell(await self.written(words, WRITER, codes))
        elif self.misunderstood(codes):
            await self._tell(UNREADABLE)

    async def _tell(self, text: str | None) -> None:
        """Each of these replaces the last, also that of another process."""
        if text:
            with contextlib.suppress(ChannelError):
                await self._publish(sequence_id="late", message=text, priority=LOW, tags=[OURS])

    async def catch_up(self, message: str) -> None:
        key, _, sent_at = message.partition(" ")
        if shown := self._card(key):  # it may have left the cache
            self._seen.note_open(code_of(key), [each.value for each in shown.dialog.buttons()])
        query = {"poll": "1", "since": sent_at}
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
        await self._tell(await self.pressed(button, self.name))

    def title(self, ticket: Ticket) -> str:
        title = super().title(ticket) if ticket.card.kind == "question" else "OpenCode asks"
        seconds = max(0, round(ticket.expires_at - time.time()))
        return f"{title} ({seconds} s)" if ticket.timed else title

    def needs_closing(self, outcome: Outcome) -> bool:
        """A tap dismisses its own notification, and every message counts against the quota."""
        return outcome.by != self.name

    async def post(self, key: str, page: Page, buttons: Sequence[Button]) -> str:
        return await self._show(key, page, buttons, is_card=bool(self._card(key)))

    def _card(self, key: str) -> Shown | None:
        return next((shown for shown in self._shown.values() if shown.key == key), None)

    async def edit(self, message: str, page: Page, buttons: Sequence[Button] = ()) -> None:
        await self._show(message.partition(" ")[0], page, buttons, is_card=True)

    async def _show(self, key: str, page: Page, buttons: Sequence[Button], *, is_card: bool) -> str:
        """The same sequence id replaces a message, so a retry does not show it twice."""
        loud = ASKING_PRIORITY if is_card else RINGING
        actions = [
            {"action": "http", "label": label, "url": self._replies, "clear": True, "body": value}
            for label, _, value, _ in buttons
        ]
        sent = await self._publish(
            sequence_id=key,
            title=page.title,
            message=_untrimmable(page.text),
            priority=loud if page.alert else QUIET,
            tags=[OURS, code_of(key)] if is_card else [OURS],
            actions=actions,
            attach=page.file_url,
            filename=file_name(key) if page.file_url else "",
        )
        return f"{key} {sent['time']}"

    async def upload(self, key: str, name: str, content: bytes) -> str:
        """A message of its own, which the card replaces.

        With a file as the body, a card's text would have to go in a parameter, where the server
        turns a command's backslash and n into a line break.
        """
        query = {"filename": name, "sid": key, "priority": QUIET, "tags": OURS}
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
