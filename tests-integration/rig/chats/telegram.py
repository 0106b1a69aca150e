"""The Bot API: one poller for each token, and updates that stay until an offset confirms them."""

import asyncio
import itertools
from typing import Any

from aiohttp import web

from .service import APPROVER, Card, Service, utf16

BOT, GROUP = 123456, -100200


def _error(status: int, description: str, **fields: Any) -> web.Response:
    body = {"ok": False, "error_code": status, "description": description, **fields}
    return web.json_response(body, status=status)


class Telegram(Service):
    name = "telegram"

    def __init__(self) -> None:
        super().__init__()
        self._updates: list[Any] = []
        self._ids = itertools.count(500)
        self._writers: dict[int, str] = {}
        self._poller: object = None
        self._dropped = False
        self.allowed_updates: list[str] = []
        """Remembered from call to call. Empty means every kind."""

    @property
    def settings(self) -> dict[str, str]:
        return {"token": f"{BOT}:{self.secret}", "chat": str(GROUP)}

    def drop(self) -> None:
        self._dropped = True

    async def deliver(self, button: str, user: str) -> bool:
        press = {"id": user, "from": {"id": int(user)}, "data": button}
        self._updates.append({"update_id": next(self._ids), "callback_query": press})
        return True

    def say(self, text: str | None, user: str, chat: str, **fields: Any) -> None:
        """Without text it is a sticker."""
        if not self.allowed_updates or "message" in self.allowed_updates:
            number = next(self._ids)
            self._writers[number] = user
            message = {"message_id": number, "from": {"id": int(user)}, "chat": {"id": int(chat)}}
            message |= {"sticker": {}} if text is None else {"text": text}
            self._updates.append({"update_id": number, "message": message | fields})

    def reply(
        self, card: Card, text: str | None, user: str = APPROVER, chat: int = GROUP, to: int = BOT
    ) -> None:
        """A message's id is unique only in its chat, so `chat` and `to` can name another."""
        number = next(number for number, each in enumerate(self.cards, 1) if each is card)
        original = {"message_id": number, "from": {"id": to}, "chat": {"id": chat}}
        self.say(text, user, str(chat), reply_to_message=original)

    def write(self, card: Card, label: str, text: str, user: str = APPROVER) -> bool:
        self.reply(card, text, user)
        return True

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
        self.check("parse_mode" not in body, "no markup is parsed")
        if "reply_parameters" in body:
            self.whispers.append(
                (self._writers[body["reply_parameters"]["message_id"]], body["text"])
            )
            return web.json_response({"ok": True, "result": {"message_id": 0}})
        if self.is_throttled():
            return _error(429, "Too Many Requests", parameters={"retry_after": 1})
        text, entity = body["text"], body["entities"][-1]
        self.check(0 < utf16(text) <= 4096, "a text has at most 4,096 characters")
        covered = (entity["type"], entity["offset"], entity["offset"] + entity["length"])
        start = utf16(text.partition("\n")[0]) + 1
        self.check(covered == ("pre", start, utf16(text)), "a request is in `pre`")
        buttons = self._buttons(body.get("reply_markup", {}).get("inline_keyboard", []))
        if method == "sendMessage":
            self.cards.append(Card(text, buttons, body["disable_notification"]))
        else:
            card = self.cards[body["message_id"] - 1]
            if (card.text, card.buttons) == (text, buttons):
                return _error(400, "Bad Request: message is not modified")
            card.replace(text, buttons)
        sent = {"message_id": len(self.cards), "chat": {"id": GROUP}}
        return web.json_response({"ok": True, "result": sent})

    def _buttons(self, rows: Any) -> dict[str, str]:
        """The numbers of buttons are not in the API's documentation, but are widely reported."""
        self.check(all(0 < len(row) <= 8 for row in rows), "a row has at most eight buttons")
        buttons = [button for row in rows for button in row]
        self.check(len(buttons) <= 100, "a keyboard has at most 100 buttons")
        for button in buttons:
            self.check(button["text"], "a button has a label")
            self.check(0 < len(button["callback_data"].encode()) <= 64, "64 bytes of data")
        return {button["text"]: button["callback_data"] for button in buttons}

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
        return web.json_response({"ok": True, "result": self._updates[: query.get("limit", 100)]})
