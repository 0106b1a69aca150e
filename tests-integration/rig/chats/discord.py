"""The HTTP API and the gateway, which counts logins and wants each press answered within 3 s."""

import asyncio
import base64
import itertools
import json
import secrets
import zlib
from typing import Any

from aiohttp import web

from .service import Card, Service, utf16

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 10, 11
BOT = {"id": "42", "username": "bot", "discriminator": "0", "avatar": None, "bot": True}


class Discord(Service):
    name = "discord"

    def __init__(self) -> None:
        super().__init__()
        self._sequence = itertools.count(1)
        self._streams: dict[int, Any] = {}
        self._presses: dict[str, tuple[str, asyncio.Event]] = {}

    @property
    def settings(self) -> dict[str, str]:
        return {"token": f"{base64.b64encode(b'420').decode()}.{self.secret}", "channel": "77"}

    async def _send(
        self, socket: web.WebSocketResponse, op: int, data: Any, name: str = ""
    ) -> None:
        stream = self._streams[id(socket)]
        numbered = {"t": name, "s": next(self._sequence)} if name else {}
        text = json.dumps({"op": op, "d": data, **numbered}).encode()
        await socket.send_bytes(stream.compress(text) + stream.flush(zlib.Z_SYNC_FLUSH))

    async def deliver(self, button: str, user: str) -> bool:
        token, answered = secrets.token_hex(8), asyncio.Event()
        self._presses[token] = user, answered
        press = {"type": 3, "id": "9", "application_id": "42", "token": token}
        press |= {"member": {"user": {"id": user}}, "data": {"custom_id": button}}
        try:
            for socket in self.sockets:
                await self._send(socket, DISPATCH, press, "INTERACTION_CREATE")
            await asyncio.wait_for(answered.wait(), 3 * bool(self.sockets))
        except (TimeoutError, ConnectionError):
            return False
        return True

    async def _gateway(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self._streams[id(socket)] = zlib.compressobj()
        await self._send(socket, HELLO, {"heartbeat_interval": 40_000})
        try:
            async for message in socket:
                op = json.loads(message.data)["op"]
                if op == HEARTBEAT:
                    await self._send(socket, HEARTBEAT_ACK, None)
                elif self.revoked:
                    await socket.close(code=4004)
                elif op in (IDENTIFY, RESUME):
                    self.logins += 1
                    self.faults += ["a second session would answer each press too"] * bool(
                        self.sockets
                    )
                    self.sockets.append(socket)
                    ready = {
                        "v": 10,
                        "session_id": "s",
                        "user": BOT | {"mfa_enabled": False, "flags": 0},
                    }
                    ready |= {"guilds": [], "application": {"id": "42", "flags": 0}}
                    ready["resume_gateway_url"] = self._gateway_url
                    await self._send(
                        socket, DISPATCH, ready, "READY" if op == IDENTIFY else "RESUMED"
                    )
        finally:
            self.sockets = [each for each in self.sockets if each is not socket]
        return socket

    @property
    def _gateway_url(self) -> str:
        return f"{self.url.replace('http', 'ws')}/line"

    async def handle(self, request: web.Request) -> web.StreamResponse:
        parts = request.path.split("/")[1:]
        if parts[0] == "line":
            return await self._gateway(request)
        if self.revoked or request.headers["Authorization"] != f"Bot {self.settings['token']}":
            return web.json_response({"message": "401: Unauthorized", "code": 0}, status=401)
        if parts[0] == "gateway":
            limit = {"total": 1000, "remaining": 1000 - self.logins, "reset_after": 1000}
            start = {"session_start_limit": limit | {"max_concurrency": 1}}
            return web.json_response({"url": self._gateway_url, "shards": 1, **start})
        if request.content_type == "multipart/form-data":
            return self._file(await request.post())
        body = await request.json()
        if parts[0] == "interactions":
            self._presses[parts[2]][1].set()
            return web.Response(status=204)
        if parts[0] == "webhooks":
            self.check(body["flags"] == 64, "a note to one user is ephemeral")
            self.whispers.append((self._presses[parts[2]][0], body["content"]))
            return web.json_response({})
        if self.is_throttled():
            return web.json_response({"retry_after": 1.0}, status=429, headers={"Retry-After": "1"})
        return self._message(parts[3:], body)

    def _file(self, form: Any) -> web.Response:
        if not self.takes_files:
            return web.json_response({"message": "Missing Permissions", "code": 50013}, status=403)
        body, file = json.loads(form["payload_json"]), form["files[0]"]
        self.check(body["attachments"][0]["id"] == 0, "an attachment's id is its file's number")
        self.check(len(body["nonce"]) <= 25, "a nonce has at most 25 characters")
        with file.file as content:
            self.keep_file(file.filename, content.read(), 10 << 20)
        return web.json_response({"id": "0"})

    def _message(self, existing: list[str], body: Any) -> web.Response:
        text = body["content"]
        self.check(utf16(text) <= 2000, "content has at most 2,000 characters")
        self.check(body["allowed_mentions"] == {"parse": []}, "nobody is pinged")
        self.check(text.count("``") == 2 and text.endswith("\n```"), "a request stays in its block")
        self.check(len(body.get("nonce", "")) <= 25, "a nonce has at most 25 characters")
        self.check(all(row["components"] for row in body["components"]), "no row is empty")
        buttons = {
            b["label"]: b["custom_id"] for row in body["components"] for b in row["components"]
        }
        self.check(all(len(value) <= 100 for value in buttons.values()), "an id has 100 characters")
        if existing:
            card = self.cards[int(existing[0]) - 1]
            card.text, card.buttons = text, buttons
        else:
            self.cards.append(Card(text, buttons))
        return web.json_response({"id": str(len(self.cards))})
