"""Discord: messages over HTTP, and presses from the gateway."""

import asyncio
import contextlib
import importlib
import json
import logging
from typing import Any

from ..card import shorten
from ..store import DiscordSettings
from ..ticket import Outcome, Ticket, Tickets
from .base import BUTTONS, ChannelError, Transient
from .chat import ASKING, ChatChannel, utf16_size
from .http import CALL_SECONDS, Http, check_status, read_body

MAX_CONTENT = 2000
SPARE_LOGINS = 100
"""Discord resets the token of a bot that logs in more than 1,000 times a day."""
COMPONENT_INTERACTION, DEFERRED_UPDATE = 3, 6
ROW, BUTTON, GREEN, RED = 1, 2, 3, 4
NO_EMBEDS, EPHEMERAL = 1 << 2, 1 << 6
BAD_TOKEN = 4004


def _inert(text: str) -> str:
    """A zero-width space after each backtick, so that no text can close its code block."""
    return text.replace("`", "`\u200b")


class Discord(ChatChannel[str]):
    name = "Discord"

    def __init__(self, settings: DiscordSettings, tickets: Tickets) -> None:
        self._token = settings.token.get_secret_value()
        super().__init__(settings, self._token, tickets)
        self._server = settings.server.rstrip("/")
        self._messages = f"/channels/{settings.channel}/messages"
        self._http = Http(self.resources)

    async def _call(self, method: str, path: str, body: Any = None) -> Any:
        headers = {
            "Authorization": f"Bot {self._token}",
            "User-Agent": "DiscordBot (opencode-remote-permission, 1)",
        }
        async with self._http.request(
            method, self._server + path, json=body, headers=headers
        ) as reply:
            if reply.status in (403, 404):
                raise ChannelError("the bot cannot see that channel, or may not write there")
            check_status(reply)
            return json.loads(await read_body(reply) or "null")

    async def hold_line(self) -> None:
        limit = (await self._call("GET", "/gateway/bot"))["session_start_limit"]
        if limit["remaining"] < SPARE_LOGINS:
            raise Transient(
                "the bot has nearly used up today's logins", limit["reset_after"] / 1000
            )
        # Only the listener pays for this: most of a second, and 25 MiB.
        await asyncio.to_thread(importlib.import_module, "hikari")
        import hikari

        logging.getLogger("hikari").setLevel(logging.CRITICAL + 1)
        bot = hikari.GatewayBot(
            self._token,
            rest_url=self._server,
            intents=hikari.Intents.NONE,
            banner=None,
            logs=None,
            suppress_optimization_warning=True,
        )

        async def received(event: hikari.ShardPayloadEvent) -> None:
            if (
                event.name == "INTERACTION_CREATE"
                and event.payload["type"] == COMPONENT_INTERACTION
            ):
                await self._pressed(event.payload)

        async def moved(event: hikari.ShardStateEvent) -> None:
            """hikari resumes by itself, and Discord then replays what was missed."""
            if isinstance(event, hikari.ShardDisconnectedEvent):
                self.switchboard.closed()
            elif isinstance(event, hikari.ShardConnectedEvent):
                await self.switchboard.opened()

        bot.subscribe(hikari.ShardPayloadEvent, received)
        bot.subscribe(hikari.ShardStateEvent, moved)
        try:
            await asyncio.wait_for(bot.start(check_for_updates=False, shard_count=1), CALL_SECONDS)
            await bot.shards[0].join()
        except hikari.GatewayServerClosedConnectionError as error:
            revoked = "the token is wrong, or was revoked"
            raise ChannelError(
                revoked if error.code == BAD_TOKEN else f"closed with {error.code}"
            ) from None
        finally:
            with contextlib.suppress(hikari.HikariError):
                await bot.close()

    async def _pressed(self, press: Any) -> None:
        user = press.get("member", press)["user"]["id"]
        callback = f"/interactions/{press['id']}/{press['token']}/callback"
        # Discord wants this within 3 s. The press counts even if it fails.
        acknowledged = asyncio.ensure_future(
            self._call("POST", callback, {"type": DEFERRED_UPDATE})
        )
        text = await self.deal_with(press["data"]["custom_id"], user)
        with contextlib.suppress(ChannelError):
            await acknowledged
            if text:
                follow_up = f"/webhooks/{press['application_id']}/{press['token']}"
                await self._call("POST", follow_up, {"content": text, "flags": EPHEMERAL})

    @staticmethod
    def _card(ticket: Ticket, title: str, components: list[Any]) -> dict[str, Any]:
        start, end = f"{title}\n```\n{_inert(ticket.card.heading)}\n\n", "\n```"
        room = MAX_CONTENT - utf16_size(start + end)
        body = _inert(shorten(ticket.card.body, room, lambda text: utf16_size(_inert(text))))
        return {
            "content": start + body + end,
            "components": components,
            "allowed_mentions": {"parse": []},
            "flags": NO_EMBEDS,
        }

    async def post(self, ticket: Ticket) -> str:
        buttons = [
            {"type": BUTTON, "label": label, "style": GREEN if allow else RED}
            | {"custom_id": self.button(ticket, allow)}
            for label, allow in BUTTONS
        ]
        card = self._card(ticket, ASKING, [{"type": ROW, "components": buttons}])
        once = {"nonce": ticket.token[:25], "enforce_nonce": True}  # a retry makes no second card
        return str((await self._call("POST", self._messages, card | once))["id"])

    async def conclude(self, message: str, ticket: Ticket, outcome: Outcome) -> None:
        await self._call(
            "PATCH", f"{self._messages}/{message}", self._card(ticket, str(outcome), [])
        )


create = Discord
