"""Discord: messages over HTTP, and presses from the gateway."""

import asyncio
import contextlib
import importlib
import json
import logging
from collections.abc import Awaitable, Sequence
from typing import Any

from ..store import DiscordSettings
from ..ticket import Tickets
from . import discord_components as components
from .base import ChannelError, Transient
from .chat import ChatChannel
from .http import CALL_SECONDS, Http, check_status, extra_trust, form, proxy_for, read_body
from .pages import Button, Page

SPARE_LOGINS = 100
"""Discord resets the token of a bot that logs in more than 1,000 times a day."""
PRESS, SUBMISSION = 3, 5
MESSAGE, DEFERRED_UPDATE, MODAL = 4, 6, 9
BAD_TOKEN = 4004


def _once(key: str) -> dict[str, Any]:
    """So that a retry makes no second message. A nonce has at most 25 characters."""
    return {"nonce": key, "enforce_nonce": True}


class Discord(ChatChannel):
    name = "Discord"
    room = components.ROOM
    max_buttons = components.MAX_ROWS * components.PER_ROW
    has_forms = True

    def __init__(self, settings: DiscordSettings, tickets: Tickets) -> None:
        self._token = settings.token.get_secret_value()
        super().__init__(settings, self._token, tickets)
        self._server = settings.server.rstrip("/")
        self._messages = f"/channels/{settings.channel}/messages"
        self._http = Http(self.resources)

    async def _call(self, method: str, path: str, body: Any = None, data: Any = None) -> Any:
        headers = {
            "Authorization": f"Bot {self._token}",
            "User-Agent": "DiscordBot (opencode-remote-permission, 1)",
        }
        async with self._http.request(
            method, self._server + path, json=body, data=data, headers=headers
        ) as reply:
            if reply.status in (403, 404):
                raise ChannelError(
                    "the bot lacks the permission Attach Files"
                    if data
                    else "the bot cannot see that channel, or may not write there"
                )
            check_status(reply)
            return json.loads(await read_body(reply) or "null")

    async def hold_line(self) -> None:
        gateway = await self._call("GET", "/gateway/bot")
        limit = gateway["session_start_limit"]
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
            http_settings=hikari.impl.HTTPSettings(ssl=extra_trust() or True),
            # hikari has one proxy for both the API and the gateway.
            proxy_settings=hikari.impl.ProxySettings(
                url=proxy_for(gateway["url"]) or proxy_for(self._server)
            ),
            intents=hikari.Intents.NONE,
            banner=None,
            logs=None,
            suppress_optimization_warning=True,
        )

        async def received(event: hikari.ShardPayloadEvent) -> None:
            if event.name == "INTERACTION_CREATE":
                with contextlib.suppress(ChannelError):  # Discord shows the user that it failed
                    await self._received(event.payload)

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

    async def _received(self, interaction: Any) -> None:
        user = interaction.get("member", interaction)["user"]["id"]
        if interaction["type"] == SUBMISSION:
            value, text = components.submitted(interaction["data"])
            await self._acknowledge(interaction, self.deal_with(value, user, text))
        elif interaction["type"] == PRESS:
            value, title = components.pressed(interaction["data"])
            if not title:
                await self._acknowledge(interaction, self.deal_with(value, user))
            elif refusal := await self.refusal_of_form(value, user):
                await self._respond(interaction, MESSAGE, components.private_note(refusal))
            else:
                await self._respond(interaction, MODAL, components.form(title, value))

    async def _respond(self, interaction: Any, kind: int, data: Any = None) -> None:
        """Discord takes one response, within 3 s, so a form cannot follow an acknowledgement."""
        callback = f"/interactions/{interaction['id']}/{interaction['token']}/callback"
        await self._call("POST", callback, {"type": kind} | ({"data": data} if data else {}))

    async def _acknowledge(self, interaction: Any, dealing: Awaitable[str]) -> None:
        """The answer counts even if the acknowledgement fails."""
        acknowledged = asyncio.ensure_future(self._respond(interaction, DEFERRED_UPDATE))
        note = await dealing
        await acknowledged
        if note:
            follow_up = f"/webhooks/{interaction['application_id']}/{interaction['token']}"
            await self._call("POST", follow_up, components.private_note(note))

    async def post(self, key: str, page: Page, buttons: Sequence[Button]) -> str:
        message = components.message(page, buttons) | _once(key)
        if not (buttons or page.alert):
            message["flags"] |= components.SILENT
        return str((await self._call("POST", self._messages, message))["id"])

    async def edit(self, message: str, page: Page, buttons: Sequence[Button] = ()) -> None:
        await self._call("PATCH", f"{self._messages}/{message}", components.message(page, buttons))

    async def upload(self, key: str, name: str, content: bytes) -> None:
        message = {"attachments": [{"id": 0, "filename": name}], "flags": components.SILENT}
        fields = {"payload_json": json.dumps(message | _once(f"{key}-file"))}
        await self._call("POST", self._messages, data=form(fields, "files[0]", name, content))


create = Discord
