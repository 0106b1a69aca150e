"""The Web API and Socket Mode: up to ten connections, of which any one gets a click."""

import asyncio
import json
import random
import secrets
from typing import Any

from aiohttp import web

from .service import Card, Service


class Slack(Service):
    name = "slack"

    def __init__(self) -> None:
        super().__init__()
        self._acknowledged: dict[str, asyncio.Event] = {}
        self._announced: dict[str, tuple[str, int]] = {}
        self._uploads: dict[str, bytes] = {}

    @property
    def settings(self) -> dict[str, str]:
        return {
            "appToken": f"xapp-{self.secret}",
            "botToken": f"xoxb-{self.secret}",
            "channel": "C1",
        }

    async def deliver(self, button: str, user: str) -> bool:
        if not self.sockets:
            return False
        payload = {"type": "block_actions", "user": {"id": user}, "channel": {"id": "C1"}}
        payload["actions"] = [{"type": "button", "value": button}]
        envelope = secrets.token_hex(8)
        acknowledged = self._acknowledged[envelope] = asyncio.Event()
        message = {"type": "interactive", "envelope_id": envelope, "payload": payload}
        try:
            await random.choice(self.sockets).send_json(message)
            await asyncio.wait_for(acknowledged.wait(), 3)
        except (TimeoutError, ConnectionError):
            return False
        return True

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.logins += 1
        self.faults += ["a second connection would get some of the clicks"] * bool(self.sockets)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello"})
            async for message in socket:
                self._acknowledged[json.loads(message.data)["envelope_id"]].set()
        finally:
            self.sockets.remove(socket)
        return socket

    async def handle(self, request: web.Request) -> web.StreamResponse:
        method = request.path[1:]
        if method == "link":
            return await self._socket(request)
        if method.startswith("upload/"):
            self._uploads[method.removeprefix("upload/")] = await request.read()
            return web.Response(text="OK")
        token = self.settings["appToken" if method == "apps.connections.open" else "botToken"]
        if self.revoked or request.headers["Authorization"] != f"Bearer {token}":
            return web.json_response({"ok": False, "error": "token_revoked"})
        if method == "apps.connections.open":
            return web.json_response({"ok": True, "url": f"{self.url.replace('http', 'ws')}/link"})
        if method.startswith("files."):
            return web.json_response(self._file(method, {**request.query, **await request.post()}))
        body = await request.json()
        if method == "chat.postEphemeral":
            self.whispers.append((body["user"], body["text"]))
            return web.json_response({"ok": True})
        if self.is_throttled():
            limited = {"ok": False, "error": "ratelimited"}
            return web.json_response(limited, status=429, headers={"Retry-After": "1"})
        text, buttons = self._read(body)
        if method == "chat.postMessage":
            self.cards.append(Card(text, buttons))
        else:
            card = self.cards[int(body["ts"]) - 1]
            card.text, card.buttons = text, buttons
        return web.json_response({"ok": True, "channel": "C1", "ts": str(len(self.cards))})

    def _file(self, method: str, fields: Any) -> dict[str, Any]:
        if not self.takes_files:
            return {"ok": False, "error": "missing_scope", "needed": "files:write"}
        if method == "files.getUploadURLExternal":
            file = secrets.token_hex(4)
            self._announced[file] = fields["filename"], int(fields["length"])
            return {"ok": True, "file_id": file, "upload_url": f"{self.url}/upload/{file}"}
        self.check(method == "files.completeUploadExternal", "files.upload is retired")
        self.check(fields["channel_id"] == "C1", "a file with no channel stays private")
        [file] = json.loads(fields["files"])
        (name, length), content = self._announced[file["id"]], self._uploads[file["id"]]
        self.check(len(content) == length, "a file's length is in bytes")
        self.keep_file(name, content, 1 << 30)
        return {"ok": True, "files": [file]}

    def _read(self, body: Any) -> tuple[str, dict[str, str]]:
        self.check(not set("<@*`") & set(body["text"]), "the notification's text has no markup")
        texts, buttons = [], {}
        for block in body["blocks"]:
            self.check(block["type"] in ("rich_text", "actions"), "no block is parsed for markup")
            self.check(block["elements"], "no block is empty")
            for element in block["elements"]:
                if element["type"] == "button":
                    self.check(len(element["value"]) <= 2000, "a value has 2,000 characters")
                    buttons[element["text"]["text"]] = element["value"]
                else:
                    [part] = element["elements"]
                    self.check(part["type"] == "text", "rich text holds no mention")
                    self.check(0 < len(part["text"]) <= 3000, "a text has 3,000 characters")
                    texts.append(part["text"])
        return "\n".join(texts), buttons
