"""The Bot API: one poller for each token, and updates that stay until an offset confirms them."""

import asyncio
import itertools
from typing import Any

from aiohttp import web

from .service import Card, Service, utf16


def _error(status: int, description: str, **fields: Any) -> web.Response:
    body = {"ok": False, "error_code": status, "description": description, **fields}
    return web.json_response(body, status=status)


class Telegram(Service):
    name = "telegram"

    def __init__(self) -> None:
        super().__init__()
        self._updates: list[Any] = []
        self._ids = itertools.count(500)
        self._poller: object = None
        self._dropped = False
        self.allowed_updates: list[str] = []
        """Remembered from call to call. Empty means every kind."""

    @property
    def settings(self) -> dict[str, str]:
        return {"token": f"123456:{self.secret}", "chat": "-100200"}

    def drop(self) -> None:
        self._dropped = True

    async def deliver(self, button: str, user: str) -> bool:
        press = {"id": user, "from": {"id": int(user)}, "data": button}
        self._updates.append({"update_id": next(self._ids), "callback_query": press})
        return True

    def say(self, text: str, user: str, chat: str) -> None:
        if not self.allowed_updates or "message" in self.allowed_updates:
            message = {"text": text, "from": {"id": int(user)}, "chat": {"id": int(chat)}}
            self._updates.append({"update_id": next(self._ids), "message": message})

    def _document(self, form: Any) -> web.Response:
        if not self.takes_files:
            return _error(400, "Bad Request: not enough rights to send documents to the chat")
        self.check(form["chat_id"] == self.settings["chat"], "a document needs its chat")
        with form["document"].file as content:
            self.keep_file(form["document"].filename, content.read(), 50_000_000)
        return web.json_response({"ok": True, "result": {"message_id": 0}})

    async def handle(self, request: web.Request) -> web.StreamResponse:
        _, bot, method = request.path.split("/")
        if self.revoked or bot != f"bot{self.settings['token']}":
            return _error(401, "Unauthorized")
        if method == "sendDocument":
            return self._document(await request.post())
        body = await request.json()
        if method == "getUpdates":
            return await self._poll(body)
        if method == "answerCallbackQuery":
            self.check(len(body["text"]) <= 200, "an answer has at most 200 characters")
            self.whispers += [(body["callback_query_id"], body["text"])] * bool(body["text"])
            return web.json_response({"ok": True, "result": True})
        if self.is_throttled():
            return _error(429, "Too Many Requests", parameters={"retry_after": 1})
        text, [entity] = body["text"], body["entities"]
        self.check(0 < utf16(text) <= 4096, "a text has at most 4,096 characters")
        covered = (entity["type"], entity["offset"], entity["offset"] + entity["length"])
        self.check(covered == ("pre", text.index("\n") + 1, utf16(text)), "a request is in `pre`")
        self.check("parse_mode" not in body, "no markup is parsed")
        rows = body.get("reply_markup", {}).get("inline_keyboard", [[]])
        buttons = {button["text"]: button["callback_data"] for button in rows[0]}
        self.check(all(len(data.encode()) <= 64 for data in buttons.values()), "64 bytes of data")
        if method == "sendMessage":
            self.cards.append(Card(text, buttons))
        else:
            card = self.cards[body["message_id"] - 1]
            card.text, card.buttons = text, buttons
        return web.json_response({"ok": True, "result": {"message_id": len(self.cards)}})

    async def _poll(self, query: Any) -> web.Response:
        self._updates = [each for each in self._updates if each["update_id"] >= query["offset"]]
        self.allowed_updates = query.get("allowed_updates", self.allowed_updates)
        self.logins += not query["timeout"]
        me = self._poller = object()
        for _ in range(query["timeout"] * 100):
            if self._poller is not me:
                self.faults.append("one poller for each token")
                return _error(409, "Conflict: terminated by other getUpdates request")
            if self._dropped:
                self._dropped = False
                return web.Response(status=502)
            if self._updates:
                break
            await asyncio.sleep(0.01)
        return web.json_response({"ok": True, "result": self._updates[:100]})
