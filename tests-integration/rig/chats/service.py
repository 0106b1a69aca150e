"""What the stand-ins share: a server on a thread, its cards, and a rate limit."""

import asyncio
import secrets
import threading
import time
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from aiohttp import web

from ..processes import free_port
from ..waiting import PATIENCE, wait

APPROVER = "1001"
ANSWER_SECONDS = 3
"""How long Slack and Discord wait for an acknowledgement, or for a form."""


def utf16(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


@dataclass
class Card:
    text: str
    buttons: dict[str, Any]
    """By label, what the service sends for a press."""
    silent: bool = False
    last_buttons: dict[str, Any] = field(init=False)
    """What a stale screen shows once the card has lost its buttons."""

    def __post_init__(self) -> None:
        self.last_buttons = self.buttons

    def replace(self, text: str, buttons: dict[str, Any]) -> None:
        self.last_buttons = buttons or self.last_buttons
        self.text, self.buttons = text, buttons


@dataclass
class Form:
    user: str
    label: str
    definition: Any


class Service:
    name: ClassVar[str]

    def __init__(self) -> None:
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        # Each test has a bot of its own, since one listener serves a bot for the whole machine.
        self.secret = secrets.token_hex(12)
        self.cards: list[Card] = []
        self.files: list[tuple[str, str, int]] = []
        """Each one's name and text, and how many messages there were before it."""
        self.takes_files = True
        self.whispers: list[tuple[str, str]] = []
        """What was said to one user alone."""
        self.forms: list[Form] = []
        self.faults: list[str] = []
        self.revoked = False
        self.logins = 0
        self.sockets: list[web.WebSocketResponse] = []
        self.throttle = 0
        """How many of the next messages get a 429."""
        self._quiet_until = 0.0
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._run(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        self.drop()
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _run(self, work: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(PATIENCE)

    async def _start(self) -> None:
        app = web.Application(client_max_size=64 << 20)
        app.router.add_route("*", "/{path:.*}", self.handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()

    def check(self, holds: object, limit: str) -> None:
        if not holds:
            self.faults.append(limit)
            raise web.HTTPBadRequest(text=limit)

    def is_throttled(self) -> bool:
        """If so, the answer must say to retry after a second."""
        self.check(time.monotonic() >= self._quiet_until, "Retry-After is honoured")
        if self.throttle:
            self.throttle -= 1
            self._quiet_until = time.monotonic() + 0.95
            return True
        return False

    def keep_file(self, name: str, content: bytes, limit: int) -> None:
        self.check(0 < len(content) <= limit, f"a file has at most {limit} bytes")
        self.files.append((name, content.decode(), len(self.cards)))

    def card(self, text: str) -> Card:
        """The card that shows `text`, once there is one."""
        card = wait(lambda: next((card for card in self.cards if text in card.text), None))
        if not card:
            raise TimeoutError(f"no card shows {text!r}; faults: {self.faults}")
        return card

    def press(self, card: Card, label: str, user: str = APPROVER) -> bool:
        """Whether the service had a line to pass it on. A stale screen still has the buttons."""
        return self._run(self.deliver(card.last_buttons[label], user))

    def open_form(self, card: Card, label: str, user: str = APPROVER) -> Form:
        before = len(self.forms)
        self.press(card, label, user)
        if not wait(lambda: self.forms[before:]):
            raise TimeoutError(f"{label!r} opened no form; faults: {self.faults}")
        return self.forms[before]

    def submit(self, form: Form, text: str, user: str = APPROVER) -> bool:
        """Whether it was acknowledged in time."""
        return self._run(self.deliver_form(form, text, user))

    def write(self, card: Card, label: str, text: str, user: str = APPROVER) -> bool:
        """Send text in the service's way. `label` is the form's button, where there is one."""
        return self.submit(self.open_form(card, label), text, user)

    def drop(self) -> None:
        """Break the connections on which presses are passed."""

        async def close() -> None:
            for socket in list(self.sockets):
                await socket.close(code=4000)

        self._run(close())

    @property
    def settings(self) -> dict[str, str]:
        """What `setup` asks for before the approvers, in its order."""
        raise NotImplementedError

    async def handle(self, request: web.Request) -> web.StreamResponse:
        raise NotImplementedError

    async def deliver(self, button: Any, user: str) -> bool:
        raise NotImplementedError

    async def deliver_form(self, form: Form, text: str, user: str) -> bool:
        raise NotImplementedError
