"""One request while channels carry it. All of this runs on the desk's event loop."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from opencode_hook_protocol import PermissionEnded, QuestionsEnded

from . import audit
from .card import Card
from .questions import QuestionCard

Scope = Literal["once", "session"]
TIMEOUT = "the timeout"
CONFIRM_SECONDS = 10
"""For OpenCode to say that it took an answer."""
MAX_REMEMBERED = 5000
ENDED_BY = {
    "person": "the local prompt",
    "sibling": "the reject of another request in its session",
    "host": "the end of the turn",
}


class Answer(NamedTuple):
    allow: bool
    by: str
    message: str = ""
    """What the agent is told of a deny."""
    scope: Scope = "once"
    answers: Sequence[Sequence[str]] = ()
    """For each question, labels as the card has them or the person's own text."""


class Outcome(NamedTuple):
    decision: str
    """`allowed`, `denied`, `answered`, `dismissed`, `withdrawn`, or `left` to the local prompt."""
    by: str
    scope: Scope = "once"
    reason: str = ""
    """Unmasked."""

    def __str__(self) -> str:
        if self.decision == "left":
            return f"Left to the local prompt by {self.by}"
        extent = " for this session" if self.scope == "session" else ""
        return f"{self.decision.capitalize()}{extent} by {self.by}"


def outcome_of(ended: PermissionEnded | QuestionsEnded, answer: Answer | None) -> Outcome:
    if ended.by in ("sibling", "host"):
        return Outcome("withdrawn", ENDED_BY[ended.by])
    if isinstance(ended, QuestionsEnded):
        decision = "answered" if ended.answered else "dismissed"
    else:
        decision = "allowed" if ended.allowed else "denied"
    if ended.by != "you" or not answer:
        return Outcome(decision, ENDED_BY["person"])
    reason = "" if answer.allow or answer.by == TIMEOUT else answer.message
    return Outcome(decision, answer.by, answer.scope, reason)


class Ticket:
    def __init__(
        self, card: Card | QuestionCard, token: str, sent_at: float, channels: int
    ) -> None:
        loop = asyncio.get_running_loop()
        self.card = card
        self.token = token
        """Unguessable, and safe in a URL or a button."""
        self.sent_at = sent_at
        self.expires_at = sent_at
        """When the timeout is due, as far as is known at sending. The timeout sets it."""
        self.timed = False
        """Whether a timeout is expected to decide it then, so that a card may show the time."""
        self.answer: asyncio.Future[Answer | None] = loop.create_future()
        """Once this is done, no further answer counts. None leaves the request to the host."""
        self.outcome: asyncio.Future[Outcome] = loop.create_future()
        self.reached: dict[str, Callable[[], bool]] = {}
        """Each channel that delivered it, and whether an answer could come back from there now."""
        self.declined: set[str] = set()
        self._channels = channels
        self.spoiled = False
        """Somebody tried to answer and was not understood, so silence is no consent."""

    @property
    def open(self) -> bool:
        return not self.answer.done()

    def close(self, outcome: Outcome) -> None:
        """Again after `left`, it only records how the local prompt ended."""
        if self.open:
            self.answer.set_result(None)
        if not self.outcome.done():
            self.outcome.set_result(outcome)
        audit.ended(self.card, *outcome)

    def decline(self, channel: str) -> bool:
        """Whether that was in time. Once every channel has, there is no timeout either."""
        if not self.open:
            return False
        self.declined.add(channel)
        if len(self.declined) == self._channels:
            self.close(Outcome("left", channel))
        return True

    async def ended(self) -> Outcome:
        return await asyncio.shield(self.outcome)

    async def submit(self, answer: Answer) -> bool:
        """Whether this answer is the one that decided the request."""
        if not (answer.allow and self.card.kind == "permission" and self.card.scope_words):
            answer = answer._replace(scope="once")
        if self.open:
            self.answer.set_result(answer)
            if (await self.ended()).by == answer.by:
                return True
        audit.record("late", self.card.request.id, by=answer.by)
        return False


class Tickets:
    """The open tickets by token, and the tokens of the last ones that have closed."""

    def __init__(self) -> None:
        self.open: dict[str, Ticket] = {}
        self._issued: dict[str, None] = {}

    def issue(self, token: str) -> str:
        """A request keeps its token in a restarted worker, so an earlier card still answers it."""
        token = token or secrets.token_hex(24)
        self._issued[token] = None
        if len(self._issued) > MAX_REMEMBERED:
            del self._issued[next(iter(self._issued))]
        return token

    def issued(self, token: str) -> bool:
        return token in self.open or token in self._issued
