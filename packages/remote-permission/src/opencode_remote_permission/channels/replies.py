"""A webhook's answer, which is the same in its response and in a callback."""

from collections.abc import Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, StrictBool, ValidationError

from opencode_hook_protocol import Question

from ..card import Card, shorten
from ..questions import QuestionCard
from ..ticket import Answer, Scope, Ticket
from .base import ChannelError

WEBHOOK = "the webhook"
MAX_MESSAGE_CHARS = 4000
DECISION_SHAPE = '"decision": "allow" or "deny", and optionally "scope": "once" or "session"'
ANSWERS_SHAPE = '"answers": [["a label or a text"], ...], with a list for each question'


class _Decision(BaseModel):
    handled: StrictBool
    decision: Literal["allow", "deny"] | None = None
    scope: Scope | None = None
    message: str | None = None


class _Answers(BaseModel):
    handled: StrictBool
    answers: list[list[str]] | None = None


Reply = TypeVar("Reply", _Decision, _Answers)


def read_reply(body: bytes, card: Card | QuestionCard) -> Answer | None:
    """None if the webhook leaves it to others. Raises `ChannelError` with what was expected."""
    if card.kind == "question":
        return _read_answers(body, card.request.questions)
    reply = _parse(_Decision, body, DECISION_SHAPE)
    if not reply.handled:
        return None
    if not reply.decision:
        raise _malformed(DECISION_SHAPE)
    message = shorten(reply.message or "", MAX_MESSAGE_CHARS)
    return Answer(reply.decision == "allow", WEBHOOK, message, reply.scope or "once")


async def settle(ticket: Ticket, answer: Answer | None) -> bool:
    """Whether the reply counted."""
    if WEBHOOK in ticket.declined:
        return False
    return await ticket.submit(answer) if answer else ticket.decline(WEBHOOK)


def _read_answers(body: bytes, questions: Sequence[Question]) -> Answer | None:
    reply = _parse(_Answers, body, ANSWERS_SHAPE)
    if not reply.handled:
        return None
    if reply.answers is None:
        raise _malformed(ANSWERS_SHAPE)
    if len(reply.answers) != len(questions):
        raise ChannelError(
            f"answers must have a list for each question: {len(questions)}, "
            f"not {len(reply.answers)}"
        )
    answers = [list(dict.fromkeys(chosen)) for chosen in reply.answers]
    for number, (question, chosen) in enumerate(zip(questions, answers, strict=True), 1):
        if not chosen or not all(text.strip() for text in chosen):
            raise ChannelError(f"the answer to question {number} is empty; give a label or a text")
        if len(chosen) > 1 and not question.multiple:
            raise ChannelError(f"question {number} takes one label or text, not {len(chosen)}")
    return Answer(True, WEBHOOK, answers=answers)


def _parse(model: type[Reply], body: bytes, shape: str) -> Reply:
    try:
        return model.model_validate_json(body)
    except ValidationError:
        raise _malformed(shape) from None


def _malformed(shape: str) -> ChannelError:
    return ChannelError(
        f'malformed answer; expected {{"handled": true, {shape}}} or {{"handled": false}}'
    )
