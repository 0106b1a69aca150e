"""The listener for answers that a webhook sends later."""

import asyncio
import contextlib
import hmac

from aiohttp import web

from ..options import RemoteOptions
from ..ticket import Ticket, Tickets
from .base import LATE, ChannelError
from .http import MAX_REPLY_BYTES
from .replies import read_reply, settle

PORTS = 32
"""How many ports, from a configured one up, the OpenCode processes of a machine may take."""
TRIES, RETRY_SECONDS = 20, 0.25
"""For a fixed port. After a reload, the old worker may hold it for its last three seconds."""


def _refuse(status: int, why: str) -> web.Response:
    return web.json_response({"error": why}, status=status)


class Callbacks:
    def __init__(self, options: RemoteOptions, secret: str, tickets: Tickets) -> None:
        self._options = options
        self._secret = secret
        self._tickets = tickets
        self._base = ""
        self._runner: web.AppRunner | None = None
        self._starting = asyncio.Lock()

    async def url_for(self, ticket: Ticket) -> str:
        async with self._starting:
            self._base = self._base or await self._listen()
        return f"{self._base}/{ticket.token}"

    async def close(self) -> None:
        if self._runner:
            await self._runner.cleanup()

    async def _listen(self) -> str:
        host, first, public = (
            self._options.callback_host,
            self._options.callback_port,
            self._options.callback_url,
        )
        app = web.Application(client_max_size=MAX_REPLY_BYTES)
        app.router.add_post("/{path:.*}", self._receive)
        runner = self._runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        movable = first and (not public or "{port}" in public)
        for port in range(first, first + PORTS) if movable else [first] * TRIES:
            with contextlib.suppress(OSError):
                await web.TCPSite(runner, host, port, backlog=1024).start()
                address, bound = runner.addresses[0][:2]
                local = (
                    f"http://[{address}]:{{port}}"
                    if ":" in address
                    else f"http://{address}:{{port}}"
                )
                return (public or local).replace("{port}", str(bound)).rstrip("/")
            await asyncio.sleep(0 if movable else RETRY_SECONDS)
        await runner.cleanup()
        raise ChannelError(
            f"cannot listen for callbacks on {host}:{first}. For several OpenCode processes, "
            "put {port} in callbackUrl"
        )

    async def _receive(self, request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if self._secret and not hmac.compare_digest(given, f"Bearer {self._secret}".encode()):
            return _refuse(401, "The bearer secret is wrong.")
        token = request.path.rpartition("/")[2]
        if not self._tickets.issued(token):
            return _refuse(404, "There is no such request.")
        if not (ticket := self._tickets.open.get(token)):
            return _refuse(410, LATE)
        ticket.spoiled = True  # whatever comes of this, somebody had something to say
        try:
            answer = read_reply(await request.read(), ticket.card)
        except ChannelError as error:
            return _refuse(400, str(error))
        counted = await settle(ticket, answer)
        return web.json_response({"ok": True}) if counted else _refuse(410, LATE)
