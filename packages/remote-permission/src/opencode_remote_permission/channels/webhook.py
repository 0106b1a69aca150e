"""Posts each request to the user's own server."""

import base64
import hmac
import json
import time
from datetime import UTC, datetime
from typing import Any

from ..card import shorten
from ..options import RemoteOptions, signing_key
from ..ticket import Ticket, Tickets
from .base import Channel, ChannelError, retrying, unless_closed
from .callbacks import Callbacks
from .http import Http, check_status, read_body
from .replies import WEBHOOK, Reply

MAX_FIELD_CHARS = 100_000


class Webhook(Channel):
    name = WEBHOOK

    def __init__(self, options: RemoteOptions, tickets: Tickets) -> None:
        super().__init__(tickets)
        self._url = options.webhook_url.get_secret_value() if options.webhook_url else ""
        self._secret = options.webhook_secret.get_secret_value() if options.webhook_secret else ""
        self._callbacks = Callbacks(options, self._secret, tickets)
        self.resources.push_async_callback(self._callbacks.close)
        self._http = Http(self.resources)

    async def carry(self, ticket: Ticket) -> None:
        body = _payload(ticket, await self._callbacks.url_for(ticket))

        async def attempt() -> Reply | None:
            return await unless_closed(ticket, self._post(ticket, body))

        if reply := await retrying(attempt, ticket.answer):
            await reply.settle(ticket)

    async def _post(self, ticket: Ticket, body: bytes) -> Reply | None:
        headers = self._headers(ticket.card.request.id, body)
        async with self._http.request(
            "POST", self._url, silence=None, data=body, headers=headers
        ) as reply:
            check_status(reply)
            if reply.status == 202:
                ticket.reached[self.name] = lambda: True
                return None
            ticket.spoiled = True  # unless this is an answer, which ends the request anyway
            if reply.status != 200:
                raise ChannelError(f"HTTP {reply.status}, where 200 or 202 was expected")
            return Reply.read(await read_body(reply))

    def _headers(self, request_id: str, body: bytes) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if self._secret:
            headers["Authorization"] = f"Bearer {self._secret}"
        if key := signing_key(self._secret):
            now = str(int(time.time()))
            signature = hmac.digest(key, f"{request_id}.{now}.".encode() + body, "sha256")
            headers |= {
                "webhook-id": request_id,
                "webhook-timestamp": now,
                "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
            }
        return headers


def _cut(value: Any) -> Any:
    if isinstance(value, str):
        return shorten(value, MAX_FIELD_CHARS)
    if isinstance(value, dict):
        return {key: _cut(item) for key, item in value.items()}
    return list(map(_cut, value)) if isinstance(value, list) else value


def _payload(ticket: Ticket, callback_url: str) -> bytes:
    request = ticket.card.request
    expires = datetime.fromtimestamp(ticket.expires_at, UTC)
    whole = {"patterns": list(request.patterns), "metadata": request.metadata}
    sent = _cut(whole)
    payload = {
        "id": request.id,
        "sessionID": request.session,
        "permission": request.permission,
        **sent,
        "truncated": sent != whole,
        "directory": str(ticket.card.directory),
        "title": ticket.card.title,
        "expiresAt": expires.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "callbackUrl": callback_url,
    }
    return json.dumps(payload).encode()


create = Webhook
