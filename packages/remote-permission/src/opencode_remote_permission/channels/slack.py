"""Slack, in Socket Mode."""

import asyncio
import contextlib
import io
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.web.async_client import AsyncWebClient

from ..store import SlackSettings
from ..ticket import Tickets
from . import slack_blocks as blocks
from .base import ChannelError, Transient
from .chat import ChatChannel, utf16_size
from .http import (
    BAD_TLS,
    CALL_SECONDS,
    PLAIN_TEXT,
    Http,
    check_status,
    extra_trust,
    proxy_for,
    retry_after,
)
from .pages import Button, Page, Room

MAX_TEXT = 3000
NO_FORM = "The form did not open ({}). Press the button again."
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
        if cause == "missing_scope":
            raise ChannelError(f"the app lacks the scope {reply.get('needed')}") from None
        raise ChannelError(cause or f"HTTP {status}") from None
    except aiohttp.ClientSSLError:
        raise ChannelError(BAD_TLS) from None
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Transient(f"unreachable ({type(error).__name__})") from None


class Slack(ChatChannel):
    name = "Slack"
    room = Room(MAX_TEXT, utf16_size)
    max_buttons = 4 * blocks.PER_BLOCK
    has_forms = True
    prefers_parts = True  # Slack shows a file only some time after it has taken it

    def __init__(self, settings: SlackSettings, tickets: Tickets) -> None:
        self._app_token = settings.app_token.get_secret_value()
        super().__init__(settings, self._app_token, tickets)
        self._channel = settings.channel
        self._web = AsyncWebClient(
            settings.bot_token.get_secret_value(),
            f"{settings.server.rstrip('/')}/",
            ssl=extra_trust(),
            logger=SILENT,
            retry_handlers=[],
        )
        self._web.proxy = proxy_for(settings.server)
        self._http = Http(self.resources)

    async def hold_line(self) -> None:
        with _faults("app token"):
            address = (await self._web.apps_connections_open(app_token=self._app_token))["url"]
        # Reconnecting is ours: the SDK's never gives up, not even on a revoked token.
        socket = SocketModeClient(self._app_token, SILENT, self._web, auto_reconnect_enabled=False)
        socket.wss_uri, socket.proxy = address, proxy_for(address)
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
        if payload.get("type") == "block_actions":
            channel, note = payload["channel"]["id"], await self._pressed(payload)
        elif payload.get("type") == "view_submission":
            channel, value, text = blocks.submitted(payload["view"])
            note = await self.deal_with(value, payload["user"]["id"], text)
        else:
            return
        if note:
            await self._web.chat_postEphemeral(
                channel=channel, user=payload["user"]["id"], text=blocks.escaped(note)
            )

    async def _pressed(self, press: Any) -> str:
        action, user = press["actions"][0], press["user"]["id"]
        value, title = action.get("value", ""), blocks.form_title(action)
        if not title:
            return await self.deal_with(value, user)
        if refusal := await self.refusal_of_form(value, user):
            return refusal
        view = blocks.form(title, value, press["channel"]["id"])
        try:
            with _faults("bot token"):
                await self._web.views_open(trigger_id=press["trigger_id"], view=view)
        except ChannelError as error:
            return NO_FORM.format(error)
        return ""

    async def post(self, key: str, page: Page, buttons: Sequence[Button]) -> str:
        with _faults("bot token"):
            sent = await self._web.chat_postMessage(
                channel=self._channel,
                unfurl_links=False,
                unfurl_media=False,
                **blocks.message(page, buttons),
            )
        return f"{sent['channel']} {sent['ts']}"

    async def edit(self, message: str, page: Page, buttons: Sequence[Button] = ()) -> None:
        channel, _, ts = message.partition(" ")
        with _faults("bot token"):
            await self._web.chat_update(channel=channel, ts=ts, **blocks.message(page, buttons))

    async def upload(self, key: str, name: str, content: bytes) -> None:
        with _faults("bot token"):
            place = await self._web.files_getUploadURLExternal(filename=name, length=len(content))
        url, headers = str(place["upload_url"]), {"Content-Type": PLAIN_TEXT}
        async with self._http.request(
            "POST", url, data=io.BytesIO(content), headers=headers
        ) as reply:
            check_status(reply)
        with _faults("bot token"):
            await self._web.files_completeUploadExternal(
                files=[{"id": str(place["file_id"]), "title": name}], channel_id=self._channel
            )


create = Slack
