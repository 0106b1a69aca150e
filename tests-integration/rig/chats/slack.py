"""The Web API and Socket Mode: up to ten connections, of which any one gets a click."""

import asyncio
import json
import random
import secrets
import time
from typing import Any

from aiohttp import web

from .service import ANSWER_SECONDS, Card, Form, Service, utf16


class Slack(Service):
    name = "slack"

    def __init__(self) -> None:
        super().__init__()
        self.triggers_expire = False
        self._acknowledged: dict[str, asyncio.Event] = {}
        self._triggers: dict[str, tuple[str, float]] = {}
        self._announced: dict[str, tuple[str, int]] = {}
        self._uploads: dict[str, bytes] = {}

    @property
    def settings(self) -> dict[str, str]:
        return {
            "appToken": f"xapp-{self.secret}",
            "botToken": f"xoxb-{self.secret}",
            "channel": "C1",
        }

    async def deliver(self, button: Any, user: str) -> bool:
        trigger = secrets.token_hex(8)
        self._triggers[trigger] = user, time.monotonic() + ANSWER_SECONDS
        payload = {"type": "block_actions", "user": {"id": user}, "channel": {"id": "C1"}}
        return await self._send(payload | {"trigger_id": trigger, "actions": [button]})

    async def deliver_form(self, form: Form, text: str, user: str) -> bool:
        """A submission names no channel and no message."""
        [block] = form.definition["blocks"]
        entry = {block["element"]["action_id"]: {"type": "plain_text_input", "value": text}}
        view = form.definition | {"state": {"values": {block["block_id"]: entry}}}
        return await self._send({"type": "view_submission", "user": {"id": user}, "view": view})

    async def _send(self, payload: Any) -> bool:
        if not self.sockets:
            return False
        envelope = secrets.token_hex(8)
        acknowledged = self._acknowledged[envelope] = asyncio.Event()
        message = {"type": "interactive", "envelope_id": envelope, "payload": payload}
        try:
            await random.choice(self.sockets).send_json(message)
            await asyncio.wait_for(acknowledged.wait(), ANSWER_SECONDS)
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
        if method == "views.open":
            return web.json_response(self._open_view(body["trigger_id"], body["view"]))
        self.check(body["channel"] == "C1", "a message needs its channel")
        self.check(not set("<>") & set(body["text"]), "a message's text has no mention or link")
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
            self.cards[int(body["ts"]) - 1].replace(text, buttons)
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

    def _plain(self, text: Any, limit: int) -> str:
        self.check(text["type"] == "plain_text" and text["emoji"] is False, "a label is literal")
        self.check(0 < utf16(text["text"]) <= limit, f"this label has at most {limit} characters")
        return text["text"]

    def _open_view(self, trigger: str, view: Any) -> dict[str, Any]:
        """This needs no scope. A trigger works once."""
        user, expiry = self._triggers.pop(trigger, ("", 0))
        if self.triggers_expire or time.monotonic() > expiry:
            return {"ok": False, "error": "expired_trigger_id"}
        self.check(view["type"] == "modal" and "submit" in view, "an input needs a submit button")
        self._plain(view["title"], 24)
        self._plain(view["submit"], 24)
        self.check(len(view["private_metadata"]) <= 3000, "metadata has 3,000 characters")
        [block] = view["blocks"]
        kinds = block["type"], block["element"]["type"]
        self.check(kinds == ("input", "plain_text_input"), "a form has one plain text field")
        self.forms.append(Form(user, self._plain(block["label"], 2000), view))
        return {"ok": True, "view": view}

    def _buttons(self, elements: Any) -> dict[str, Any]:
        self.check(len(elements) <= 25, "an actions block has at most 25 elements")
        ids = {element["action_id"] for element in elements}
        self.check(len(ids) == len(elements), "an action's id is unique in its block")
        for element in elements:
            self.check(len(element["action_id"]) <= 255, "an action's id has 255 characters")
            self.check(len(element["value"]) <= 2000, "a value has 2,000 characters")
            self.check(element.get("style", "primary") in ("primary", "danger"), "two styles")
        return {self._plain(element["text"], 75): element for element in elements}

    def _read(self, body: Any) -> tuple[str, dict[str, Any]]:
        self.check(len(body["blocks"]) <= 50, "a message has at most 50 blocks")
        texts, buttons = [], {}
        for block in body["blocks"]:
            self.check(block["type"] in ("rich_text", "actions"), "no block is parsed for markup")
            self.check(block["elements"], "no block is empty")
            if block["type"] == "actions":
                buttons |= self._buttons(block["elements"])
                continue
            for element in block["elements"]:
                [part] = element["elements"]
                self.check(part["type"] == "text", "rich text holds no mention")
                self.check(0 < len(part["text"]) <= 3000, "a text has 3,000 characters")
                texts.append(part["text"])
        return "\n".join(texts), buttons
