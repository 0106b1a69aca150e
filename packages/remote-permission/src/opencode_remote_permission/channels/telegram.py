"""Telegram, by long polling."""

import asyncio
import contextlib
import json
from typing import Any

from ..card import shorten
from ..store import TelegramSettings
from ..ticket import Outcome, Ticket, Tickets
from .base import BUTTONS, ChannelError, Transient
from .chat import ASKING, ChatChannel, utf16_size
from .http import Http, check_status, read_body

MAX_TEXT = 4096
POLL_SECONDS = 25
MAX_UPDATES_BYTES = 4 << 20
"""Each of up to 100 updates repeats its whole card."""


class Telegram(ChatChannel[int]):
    name = "Telegram"

    def __init__(self, settings: TelegramSettings, tickets: Tickets) -> None:
        token = settings.token.get_secret_value()
        super().__init__(settings, token, tickets)
        self._url = f"{settings.server.rstrip('/')}/bot{token}"
        self._chat = settings.chat
        self._http = Http(self.resources)

    async def _call(self, method: str, **fields: Any) -> Any:
        url, silence = f"{self._url}/{method}", POLL_SECONDS + 15
        async with self._http.request("POST", url, silence=silence, json=fields) as reply:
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

    def _card(self, ticket: Ticket, title: str) -> dict[str, Any]:
        """All of the request is one `pre` entity, in which Telegram finds no mention or link."""
        lead, heading = f"{title}\n", f"{ticket.card.heading}\n\n"
        block = heading + shorten(
            ticket.card.body, MAX_TEXT - utf16_size(lead + heading), utf16_size
        )
        return {
            "chat_id": self._chat,
            "text": lead + block,
            "entities": [{"type": "pre", "offset": utf16_size(lead), "length": utf16_size(block)}],
            "link_preview_options": {"is_disabled": True},
        }

    async def post(self, ticket: Ticket) -> int:
        row = [
            {"text": label, "callback_data": self.button(ticket, allow)} for label, allow in BUTTONS
        ]
        card = self._card(ticket, ASKING)
        return int(
            (await self._call("sendMessage", **card, reply_markup={"inline_keyboard": [row]}))[
                "message_id"
            ]
        )

    async def conclude(self, message: int, ticket: Ticket, outcome: Outcome) -> None:
        await self._call("editMessageText", message_id=message, **self._card(ticket, str(outcome)))


create = Telegram
