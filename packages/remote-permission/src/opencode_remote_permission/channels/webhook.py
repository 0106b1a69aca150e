"""Posts each request and notice to the user's own server."""

import base64
import hmac
import json
import time

from ..notice import Notice
from ..options import RemoteOptions, signing_key
from ..ticket import Ticket, Tickets
from .base import NOTICE_SECONDS, Channel, ChannelError, retrying, retrying_for, unless_closed
from .callbacks import Callbacks
from .http import Http, check_status, read_body
from .payloads import notice_payload, request_payload
from .replies import WEBHOOK, read_reply, settle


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
        body = json.dumps(request_payload(ticket, await self._callbacks.url_for(ticket))).encode()

        async def attempt() -> bytes | None:
            return await unless_closed(ticket, self._post(ticket, body))

        if (reply := await retrying(attempt, ticket.answer)) is not None:
            await settle(ticket, read_reply(reply, ticket.card))

    async def notify(self, notice: Notice) -> None:
        body = json.dumps(notice_payload(notice)).encode()

        async def attempt() -> None:
            headers = self._headers(notice.id, body)
            async with self._http.request("POST", self._url, data=body, headers=headers) as reply:
                check_status(reply)

        await retrying_for(attempt, NOTICE_SECONDS)

    async def _post(self, ticket: Ticket, body: bytes) -> bytes | None:
        """The answer, unless that comes later."""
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
            return await read_body(reply)

    def _headers(self, body_id: str, body: bytes) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if self._secret:
            headers["Authorization"] = f"Bearer {self._secret}"
        if key := signing_key(self._secret):
            now = str(int(time.time()))
            signature = hmac.digest(key, f"{body_id}.{now}.".encode() + body, "sha256")
            headers |= {
                "webhook-id": body_id,
                "webhook-timestamp": now,
                "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
            }
        return headers


create = Webhook
