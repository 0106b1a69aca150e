"""The bodies that a webhook is sent."""

from datetime import UTC, datetime
from typing import Any

from ..card import Card, shorten
from ..notice import Notice
from ..questions import QuestionCard
from ..ticket import Ticket
from ..why import machine

MAX_FIELD_CHARS = 100_000


def request_payload(ticket: Ticket, callback_url: str) -> dict[str, Any]:
    card, request = ticket.card, ticket.card.request
    said = card.said()
    return {
        "type": card.kind,
        "id": request.id,
        "sessionID": request.session,
        "rootSessionID": request.root_session or request.session,
        **(_questions(card) if card.kind == "question" else _permission(card, ticket.expires_at)),
        "directory": str(card.directory),
        "title": card.title,
        "machine": machine(),
        "lastPrompt": said["last_prompt"],
        "agentText": said["agent_text"],
        "startedBy": request.started_by,
        "startedText": said["started_text"],
        "callbackUrl": callback_url,
    }


def notice_payload(notice: Notice) -> dict[str, Any]:
    return {
        "type": notice.kind,
        "id": notice.id,
        "sessionID": notice.session,
        "rootSessionID": notice.session,
        "sessionTitle": notice.session_title,
        **_within_limits({"text": notice.text, "error": notice.error}),
        "seconds": round(notice.seconds, 3),
        "directory": str(notice.directory),
        "title": notice.title,
        "machine": machine(),
    }


def _permission(card: Card, expires_at: float) -> dict[str, Any]:
    request = card.request
    expires = datetime.fromtimestamp(expires_at, UTC)
    return {
        "permission": request.permission,
        **_within_limits({"patterns": list(request.patterns), "metadata": request.metadata}),
        "sessionScope": card.scope_words or None,
        "expiresAt": expires.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    }


def _questions(card: QuestionCard) -> dict[str, Any]:
    questions = [question.model_dump(mode="json") for question in card.request.questions]
    return _within_limits({"questions": questions})


def _within_limits(fields: dict[str, Any]) -> dict[str, Any]:
    sent = _cut(fields)
    return {**sent, "truncated": sent != fields}


def _cut(value: Any) -> Any:
    if isinstance(value, str):
        return shorten(value, MAX_FIELD_CHARS)
    if isinstance(value, dict):
        return {key: _cut(item) for key, item in value.items()}
    return list(map(_cut, value)) if isinstance(value, list) else value
