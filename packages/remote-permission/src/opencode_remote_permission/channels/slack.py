"""Slack, in Socket Mode."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.web.async_client import AsyncWebClient

from ..card import shorten
from ..store import SlackSettings
from ..ticket import Outcome, Ticket, Tickets
from .base import BUTTONS, ChannelError, Transient
from .chat import ASKING, ChatChannel, utf16_size
from .http import CALL_SECONDS, proxy_for, retry_after

MAX_TEXT = 3000
BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
PASSING = {"internal_error", "fatal_error", "request_timeout", "service_unavailable", "ratelimited"}
# The SDK's own messages quote URLs with tickets in them.
SILENT = logging.Logger("slack", logging.CRITICAL + 1)


@contextlib.contextmanager
def _faults(token: str) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        reply = error.response
        status = getattr(reply, "status_code", 500)
        data = getattr(reply, "data", None)
        cause = data.get("error", "") if isinstance(data, dict) else ""
        if status == 429 or status >= 500 or cause in PASSING:
            raise Transient(
                cause or f"HTTP {status}", retry_after(reply.headers.get("Retry-After"))
            ) from None
        if cause in BAD_TOKEN:
            raise ChannelError(f"the {token} is wrong, or was revoked ({cause})") from None
        raise ChannelError(cause or f"HTTP {status}") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Transient(f"unreachable ({type(error).__name__})") from None


def _literal(kind: str, text: str) -> dict[str, Any]:
    """Rich text, since Slack finds no mention, link or markup in its plain elements."""
    return {
        "type": "rich_text",
        "elements": [{"type": kind, "elements": [{"type": "text", "text": text}]}],
    }


class Slack(ChatChannel[tuple[str, str]]):
    name = "Slack"

    def __init__(self, settings: SlackSettings, tickets: Tickets) -> None:
        self._app_token = settings.app_token.get_secret_value()
        super().__init__(settings, self._app_token, tickets)
        self._channel = settings.channel
        self._web = AsyncWebClient(
            settings.bot_token.get_secret_value(),
            f"{settings.server.rstrip('/')}/",
            logger=SILENT,
            retry_handlers=[],
        )
        self._web.proxy = proxy_for("https", urlsplit(settings.server).hostname or "")

    async def hold_line(self) -> None:
        with _faults("app token"):
            address = (await self._web.apps_connections_open(app_token=self._app_token))["url"]
        # Reconnecting is ours: the SDK's never gives up, not even on a revoked token.
        socket = SocketModeClient(self._app_token, SILENT, self._web, auto_reconnect_enabled=False)
        socket.wss_uri, socket.proxy = address, self._web.proxy
        socket.socket_mode_request_listeners.append(self._received)
        try:
            with _faults("app token"):
                connecting = socket.connect()  # type: ignore[no-untyped-call]
                await asyncio.wait_for(connecting, CALL_SECONDS)
            await self.switchboard.opened()
            while await socket.is_connected():
                await asyncio.sleep(1)
        finally:
            await socket.close()  # type: ignore[no-untyped-call]

    async def _received(self, socket: Any, request: SocketModeRequest) -> None:
        await socket.send_socket_mode_response({"envelope_id": request.envelope_id})  # within 3 s
        payload = request.payload
        if payload.get("type") != "block_actions":
            return
        user = payload["user"]["id"]
        if text := await self.deal_with(payload["actions"][0].get("value", ""), user):
            await self._web.chat_postEphemeral(
                channel=payload["channel"]["id"], user=user, text=text
            )

    @staticmethod
    def _blocks(ticket: Ticket, title: str) -> list[dict[str, Any]]:
        body = shorten(ticket.card.body, MAX_TEXT, utf16_size) or " "
        return [
            _literal("rich_text_section", f"{title}\n{ticket.card.heading}"),
            _literal("rich_text_preformatted", body),
        ]

    async def post(self, ticket: Ticket) -> tuple[str, str]:
        buttons = [
            {"type": "button", "action_id": label, "value": self.button(ticket, allow)}
            | {
                "text": {"type": "plain_text", "text": label},
                "style": "primary" if allow else "danger",
            }
            for label, allow in BUTTONS
        ]
        blocks = [*self._blocks(ticket, ASKING), {"type": "actions", "elements": buttons}]
        with _faults("bot token"):
            sent = await self._web.chat_postMessage(
                channel=self._channel,
                text=ASKING,
                blocks=blocks,
                unfurl_links=False,
                unfurl_media=False,
            )
        return str(sent["channel"]), str(sent["ts"])

    async def conclude(self, message: tuple[str, str], ticket: Ticket, outcome: Outcome) -> None:
        (channel, ts), title = message, str(outcome)
        with _faults("bot token"):
            await self._web.chat_update(
                channel=channel, ts=ts, text=title, blocks=self._blocks(ticket, title)
            )


create = Slack
