"""Telegram, by long polling."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Sequence
from typing import Any

from ..store import TelegramSettings
from ..ticket import Tickets
from .base import ChannelError, Transient
from .cards import Button
from .chat import ChatChannel, utf16_size
from .http import Http, check_status, form, read_body
from .pages import TITLE_ROOM, Page, Room

MAX_TEXT = 4096
POLL_SECONDS = 25
MAX_UPDATES_BYTES = 4 << 20
"""Each of up to 100 updates repeats its whole card."""


class Bot:
    def __init__(self, server: str, token: str, resources: contextlib.AsyncExitStack) -> None:
        self._url = f"{server.rstrip('/')}/bot{token}"
        self._http = Http(resources)

    async def call(self, method: str, data: Any = None, **fields: Any) -> Any:
        """The arguments are either a multipart body or `fields`."""
        url, silence = f"{self._url}/{method}", POLL_SECONDS + 15
        async with self._http.request(
            "POST", url, silence=silence, data=data, json=fields or None
        ) as reply:
            if reply.status == 409:
                raise Transient("another program, or a webhook, takes this bot's updates")
            if reply.content_type != "application/json" or reply.status not in (200, 400, 403, 429):
                check_status(reply)
            answer = json.loads(await read_body(reply, MAX_UPDATES_BYTES))
        if reply.status == 429:
            raise Transient("too many requests", answer.get("parameters", {}).get("retry_after", 1))
        if not answer["ok"] and "message is not modified" not in answer["description"]:
            raise ChannelError(answer["description"])
        return answer.get("result")


async def find_chat(
    server: str, token: str, code: str, ready: Callable[[], None]
) -> tuple[str, str]:
    """The ids of the chat and the user from which a message that ends in `code` comes.

    Telegram remembers `allowed_updates` and drops other kinds as they come, so the message has to
    be sent after `ready`. No update is confirmed, since a press among them is not ours to take.
    """
    async with contextlib.AsyncExitStack() as resources:
        bot = Bot(server, token, resources)
        query = {"allowed_updates": ["message", "callback_query"], "offset": 0}
        await bot.call("getUpdates", **query, timeout=0)
        ready()
        while True:
            for update in await bot.call("getUpdates", **query, timeout=POLL_SECONDS):
                message = update.get("message", {})
                if message.get("text", "").endswith(code) and "from" in message:
                    return str(message["chat"]["id"]), str(message["from"]["id"])
            await asyncio.sleep(1)


class Telegram(ChatChannel):
    name = "Telegram"
    room = Room(MAX_TEXT - TITLE_ROOM, utf16_size)

    def __init__(self, settings: TelegramSettings, tickets: Tickets) -> None:
        token = settings.token.get_secret_value()
        super().__init__(settings, token, tickets)
        self._call = Bot(settings.server, token, self.resources).call
        self._chat = settings.chat

    async def hold_line(self) -> None:
        query = {"allowed_updates": ["callback_query"], "timeout": 0, "offset": 0}
        while True:
            updates = await self._call("getUpdates", **query)
            await self.switchboard.opened()
            # Before the next call confirms them: if we die meanwhile, our successor gets them.
            presses = [update["callback_query"] for update in updates if "callback_query" in update]
            await asyncio.gather(*map(self._pressed, presses))
            query["timeout"] = POLL_SECONDS
            # Ids start again at random after an idle week, so an old offset must not linger.
            query["offset"] = updates[-1]["update_id"] + 1 if updates else 0

    async def _pressed(self, press: Any) -> None:
        text = await self.deal_with(press.get("data", ""), str(press["from"]["id"]))
        with contextlib.suppress(ChannelError):  # it may be too old to answer
            await self._call(
                "answerCallbackQuery",
                callback_query_id=press["id"],
                text=text,
                show_alert=bool(text),
            )

    def _message(self, page: Page) -> dict[str, Any]:
        """All of the request is one `pre` entity, in which Telegram finds no mention or link."""
        lead, block = f"{page.title}\n", page.text
        return {
            "chat_id": self._chat,
            "text": lead + block,
            "entities": [{"type": "pre", "offset": utf16_size(lead), "length": utf16_size(block)}],
            "link_preview_options": {"is_disabled": True},
        }

    async def post(self, key: str, page: Page, buttons: Sequence[Button]) -> str:
        message = self._message(page)
        if row := [{"text": button.label, "callback_data": button.value} for button in buttons]:
            message["reply_markup"] = {"inline_keyboard": [row]}
        sent = await self._call("sendMessage", **message, disable_notification=not buttons)
        return str(sent["message_id"])

    async def edit(self, message: str, page: Page, buttons: Sequence[Button] = ()) -> None:
        await self._call("editMessageText", message_id=int(message), **self._message(page))

    async def upload(self, key: str, name: str, content: bytes) -> None:
        fields = {"chat_id": self._chat, "disable_notification": "true"}
        await self._call("sendDocument", form(fields, "document", name, content))


create = Telegram
