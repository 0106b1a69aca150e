"""Whether ntfy's limits may have refused a tap.

A tap is an anonymous publish from the phone's address. ntfy counts those by address, and tells
nobody else of a refusal. So all that can be known here is the limit that every such address has.
"""

import time
from collections import deque

from pydantic import BaseModel, ValidationError

from .base import ChannelError

NO_DAILY_QUOTA = 17_280
"""What a server with no daily quota reports: its default rate, one request in 5 s, for a day."""
BUSY_MESSAGES, BUSY_SECONDS = 20, 300
"""By default an address may make 60 requests at once, and has them back after 300 s. The phone may
share ours, and its taps count too."""


class _Limits(BaseModel):
    messages: int


class _Stats(BaseModel):
    messages_remaining: int


class _Account(BaseModel):
    limits: _Limits
    stats: _Stats


def check_quota(account: bytes) -> None:
    """`account` is the server's answer to an anonymous `GET /v1/account`."""
    try:
        found = _Account.model_validate_json(account)
    except ValidationError:
        raise ChannelError("the server does not say what its quota is") from None
    if found.limits.messages < NO_DAILY_QUOTA or not found.stats.messages_remaining:
        raise ChannelError(
            f"its quota of {found.limits.messages} messages a day may have refused a Deny"
        )


class Spending:
    """When this process came near the server's limit on requests, or was refused by it."""

    def __init__(self) -> None:
        self.tight_until = 0.0
        self._recent: deque[float] = deque(maxlen=BUSY_MESSAGES)

    def note(self, status: int) -> None:
        """The status of one publish."""
        now = time.monotonic()
        self._recent.append(now)
        busy = len(self._recent) == BUSY_MESSAGES and now - self._recent[0] < BUSY_SECONDS
        if busy or status == 429:
            self.tight_until = now + BUSY_SECONDS
