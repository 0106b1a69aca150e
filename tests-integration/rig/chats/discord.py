"""The HTTP API and the gateway, which counts logins and wants each press answered within 3 s."""

import asyncio
import base64
import itertools
import json
import secrets
import zlib
from typing import Any

from aiohttp import web

from .service import ANSWER_SECONDS, Card, Form, Service, utf16

DISPATCH, HEARTBEAT, IDENTIFY, RESUME, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 10, 11
PRESS, SUBMISSION = 3, 5
MESSAGE, DEFERRED_UPDATE, MODAL = 4, 6, 9
ROW, BUTTON, TEXT_INPUT, LABEL = 1, 2, 4, 18
EPHEMERAL, SILENT = 1 << 6, 1 << 12
BOT = {"id": "42", "username": "bot", "discriminator": "0", "avatar": None, "bot": True}


class Discord(Service):
    name = "discord"

    def __init__(self) -> None:
        super().__init__()
        self._sequence = itertools.count(1)
        self._streams: dict[int, Any] = {}
        self._presses: dict[str, tuple[str, int, asyncio.Event]] = {}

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

    async def deliver(self, button: Any, user: str) -> bool:
        return await self._interact(PRESS, {"custom_id": button, "component_type": BUTTON}, user)

    async def deliver_form(self, form: Form, text: str, user: str) -> bool:
        [label] = form.definition["components"]
        entry = {"type": TEXT_INPUT, "custom_id": label["component"]["custom_id"], "value": text}
        filled = [{"type": LABEL, "id": 1, "component": entry | {"id": 2}}]
        data = {"custom_id": form.definition["custom_id"], "components": filled}
        return await self._interact(SUBMISSION, data, user)

    async def _interact(self, kind: int, data: Any, user: str) -> bool:
        token, answered = secrets.token_hex(8), asyncio.Event()
        self._presses[token] = user, kind, answered
        press = {"type": kind, "id": "9", "application_id": "42", "token": token}
        press |= {"member": {"user": {"id": user}}, "data": data}
        try:
            for socket in self.sockets:
                await self._send(socket, DISPATCH, press, "INTERACTION_CREATE")
            await asyncio.wait_for(answered.wait(), ANSWER_SECONDS * bool(self.sockets))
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
                elif json.loads(message.data)["d"].get("intents"):
                    await socket.close(code=4014)  # this bot has been granted none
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
            return self._callback(parts[2], body)
        if parts[0] == "webhooks":
            user, _, answered = self._presses[parts[2]]
            self.check(answered.is_set(), "a follow-up comes after the acknowledgement")
            self._whisper(user, body)
            return web.json_response({})
        if self.is_throttled():
            return web.json_response({"retry_after": 1.0}, status=429, headers={"Retry-After": "1"})
        return self._message(parts[3:], body)

    def _callback(self, token: str, body: Any) -> web.Response:
        user, kind, answered = self._presses[token]
        self.check(not answered.is_set(), "an interaction is acknowledged once")
        if body["type"] == MODAL:
            self.check(kind == PRESS, "a modal cannot answer a modal")
            self._open_modal(user, body["data"])
        elif body["type"] == MESSAGE:
            self._whisper(user, body["data"])
        else:
            self.check(body["type"] == DEFERRED_UPDATE, "an acknowledgement changes nothing")
        answered.set()
        return web.Response(status=204)

    def _whisper(self, user: str, body: Any) -> None:
        self.check(body["flags"] & EPHEMERAL, "a note to one user is ephemeral")
        self.check(body["allowed_mentions"] == {"parse": []}, "nobody is pinged")
        self.whispers.append((user, body["content"]))

    def _open_modal(self, user: str, modal: Any) -> None:
        [label] = modal["components"]
        field = label["component"]
        self.check((label["type"], field["type"]) == (LABEL, TEXT_INPUT), "a field is in a label")
        self.check(field["style"] in (1, 2) and field["custom_id"], "a field has a style and an id")
        self.check(0 < len(modal["custom_id"]) <= 100, "an id has 100 characters")
        for text in (modal["title"], label["label"]):
            self.check(0 < utf16(text) <= 45, "a modal's title and label have 45 characters")
        self.forms.append(Form(user, label["label"], modal))

    def _buttons(self, rows: Any) -> dict[str, str]:
        self.check(len(rows) <= 5, "a message has at most five rows")
        for row in rows:
            self.check(row["type"] == ROW and 0 < len(row["components"]) <= 5, "five in a row")
        buttons = [button for row in rows for button in row["components"]]
        self.check(len({each["custom_id"] for each in buttons}) == len(buttons), "ids are unique")
        for button in buttons:
            self.check(0 < utf16(button["label"]) <= 80, "a label has 80 characters")
            self.check(0 < utf16(button["custom_id"]) <= 100, "an id has 100 characters")
            self.check(button["style"] in (1, 2, 3, 4), "only these styles send a press")
        return {button["label"]: button["custom_id"] for button in buttons}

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
        buttons = self._buttons(body["components"])
        if existing:
            self.check(not body["flags"] & SILENT, "an edit cannot set this flag")
            self.cards[int(existing[0]) - 1].replace(text, buttons)
        else:
            self.cards.append(Card(text, buttons, bool(body["flags"] & SILENT)))
        return web.json_response({"id": str(len(self.cards))})
