"""A webhook's answer, which is the same in its response and in a callback."""

from typing import Literal, Self

from pydantic import BaseModel, StrictBool, ValidationError

from ..card import shorten
from ..ticket import Answer, Ticket
from .base import ChannelError

WEBHOOK = "the webhook"
MAX_MESSAGE_CHARS = 4000
SHAPE = '{"handled": true, "decision": "allow" or "deny"} or {"handled": false}'


class Reply(BaseModel):
    handled: StrictBool
    decision: Literal["allow", "deny"] | None = None
    message: str | None = None

    @classmethod
    def read(cls, body: bytes) -> Self:
        try:
            reply = cls.model_validate_json(body)
        except ValidationError:
            reply = None
        if reply is None or (reply.handled and not reply.decision):
            raise ChannelError(f"malformed answer; expected {SHAPE}")
        return reply

    async def settle(self, ticket: Ticket) -> bool:
        """Whether the reply counted."""
        if WEBHOOK in ticket.declined:
            return False
        if not self.handled:
            return ticket.decline(WEBHOOK)
        message = shorten(self.message or "", MAX_MESSAGE_CHARS)
        return await ticket.submit(Answer(self.decision == "allow", WEBHOOK, message))
