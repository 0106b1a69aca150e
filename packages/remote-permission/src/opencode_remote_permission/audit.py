"""The record of what was asked, and who or what answered. It is only ever appended to."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from opencode_hook_protocol.paths import xdg_home

from .card import Card, shorten

VERSION = 1
MAX_TEXT_CHARS = 4000


def path() -> Path:
    return xdg_home("state") / "opencode-remote-permission" / "audit.jsonl"


def record(event: str, request_id: str, **facts: object) -> None:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = json.dumps({"v": VERSION, "time": now, "event": event, "id": request_id, **facts})
    file = path()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # One write, so that the lines of several processes do not mix.
    with open(file, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        log.write(line.encode() + b"\n")


def asked(card: Card) -> None:
    request = card.request
    record(
        "asked",
        request.id,
        directory=str(card.directory),
        session=request.session,
        permission=request.permission,
        subject=shorten(card.subject, MAX_TEXT_CHARS),
    )
