"""Telegram, by long polling."""

import asyncio
import contextlib
import json
import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from ..store import TelegramSettings
from ..ticket import Tickets
from .base import ChannelError, Transient
from .chat import ChatChannel, utf16_size
from .http import Http, check_status, form, read_body
from .labels import clip, rows
from .pages import TITLE_ROOM, Button, Page, Room

MAX_TEXT = 4096
POLL_SECONDS = 25
MAX_UPDATES, MAX_UPDATES_BYTES = 25, 4 << 20
"""An update repeats its whole card beside a reply, with up to 12 bytes for a character."""
UPDATES = ["message", "callback_query"]
MAX_ALERT = 200
PER_ROW, ROW_WIDTH = 4, 36
"""A row's buttons are equally wide, and a phone shows about this many characters across."""
ONLY_TEXT = "Only text counts as an answer. Reply to the card again in words, or press a button."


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
        query = {"allowed_updates": UPDATES, "offset": 0}
        await bot.call("getUpdates", **query, timeout=0)
        ready()
        while True:
            for update in await bot.call("getUpdates", **query, timeout=POLL_SECONDS):
                message = update.get("message", {})
                if message.get("text", "").endswith(code) and "from" in message:
                    return str(message["chat"]["id"]), str(message["from"]["id"])
            await asyncio.sleep(1)


def _card_id(message: Any) -> str:
    """A message's id is unique only in its chat, and anyone can open a chat with the bot."""
    return f"{message['chat']['id']} {message['message_id']}"


def content(page: Page, buttons: Sequence[Button]) -> dict[str, Any]:
    """Telegram finds no mention, command or link inside a `pre` or `code` entity."""
    size = utf16_size(page.text)
    title = clip(page.title, MAX_TEXT - size - 1)
    entities = [{"type": "pre", "offset": utf16_size(title) + 1, "length": size}]
    if re.search(r"[@/#$]|\.\w", title):  # it may name who answered elsewhere, in their own words
        entities.insert(0, {"type": "code", "offset": 0, "length": utf16_size(title)})
    keyboard = [
        [{"text": button.label, "callback_data": button.value} for button in row]
        for row in rows(buttons, PER_ROW, ROW_WIDTH)
    ]
    return {
        "text": f"{title}\n{page.text}",
        "entities": entities,
        "link_preview_options": {"is_disabled": True},
        **({"reply_markup": {"inline_keyboard": keyboard}} if keyboard else {}),
    }


class Telegram(ChatChannel):
    name = "Telegram"
    room = Room(MAX_TEXT - TITLE_ROOM, utf16_size)
    max_buttons = 100
    how_to_write = "reply to this message."

    def __init__(self, settings: TelegramSettings, tickets: Tickets) -> None:
        token = settings.token.get_secret_value()
        super().__init__(settings, token, tickets)
        self._call = Bot(settings.server, token, self.resources).call
        self._chat = settings.chat
        self._bot_id = token.partition(":")[0]
        self._strangers_told: deque[tuple[str, str]] = deque(maxlen=100)

    async def hold_line(self) -> None:
        query = {"allowed_updates": UPDATES, "limit": MAX_UPDATES, "timeout": 0, "offset": 0}
        while True:
            updates = await self._call("getUpdates", **query)
            await self.switchboard.opened()
            # Before the next call confirms them: if we die meanwhile, our successor gets them.
            await asyncio.gather(*map(self._received, updates))
            query["timeout"] = POLL_SECONDS
            # Ids start again at random after an idle week, so an old offset must not linger.
            query["offset"] = updates[-1]["update_id"] + 1 if updates else 0

    async def _received(self, update: Any) -> None:
        with contextlib.suppress(ChannelError):  # it may be too old to answer
            if "callback_query" in update:
                await self._pressed(update["callback_query"])
            elif self._replies_to_the_bot(message := update.get("message", {})):
                await self._replied(message)

    async def _pressed(self, press: Any) -> None:
        note = await self.deal_with(press.get("data", ""), str(press["from"]["id"]))
        await self._call(
            "answerCallbackQuery",
            callback_query_id=press["id"],
            text=clip(note, MAX_ALERT),
            show_alert=bool(note),
        )

    def _replies_to_the_bot(self, message: Any) -> bool:
        """Privacy mode lets these through. Without it, the rest of a group's talk comes too."""
        author = message.get("reply_to_message", {}).get("from", {})
        return "from" in message and str(author.get("id")) == self._bot_id

    async def _replied(self, message: Any) -> None:
        user, card = str(message["from"]["id"]), _card_id(message["reply_to_message"])
        text = message.get("text")
        note = await self.deal_with_reply(card, user, text) if text else ONLY_TEXT
        if not note or (user, note) in self._strangers_told:
            return
        if user not in self._approvers:  # each note uses up the rate limit that cards need
            self._strangers_told.append((user, note))
        await self._call(
            "sendMessage",
            chat_id=message["chat"]["id"],
            text=note,
            reply_parameters={"message_id": message["message_id"]},
        )

    async def post(self, key: str, page: Page, buttons: Sequence[Button]) -> str:
        quiet = not (buttons or page.alert)
        fields = content(page, buttons)
        return _card_id(
            await self._call(
                "sendMessage", chat_id=self._chat, disable_notification=quiet, **fields
            )
        )

    async def edit(self, message: str, page: Page, buttons: Sequence[Button] = ()) -> None:
        number, fields = int(message.split()[-1]), content(page, buttons)
        await self._call("editMessageText", chat_id=self._chat, message_id=number, **fields)

    async def upload(self, key: str, name: str, content: bytes) -> None:
        fields = {"chat_id": self._chat, "disable_notification": "true"}
        await self._call("sendDocument", form(fields, "document", name, content))


create = Telegram
