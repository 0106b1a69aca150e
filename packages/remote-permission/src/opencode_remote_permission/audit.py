"""The record of what was asked, and who or what answered. A record is never changed."""

import contextlib
import json
import os
from collections import deque
from datetime import UTC, datetime
from pathlib import Path

from opencode_hook_protocol.paths import xdg_home

from .card import Card, shorten
from .questions import QuestionCard

VERSION = 1
MAX_TEXT_CHARS = 4000
MAX_FILE_BYTES = 10 << 20
OLD_FILES = 9


def path() -> Path:
    return xdg_home("state") / "opencode-remote-permission" / "audit.jsonl"


def record(event: str, request_id: str, **facts: object) -> None:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    line = json.dumps({"v": VERSION, "time": now, "event": event, "id": request_id, **facts})
    file = path()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(OSError):  # a log that cannot be rotated can still be written
        _rotate(file)
    # One write, so that the lines of several processes do not mix. If another process rotates
    # the file meanwhile, the line ends up in the rotated one.
    with open(file, "ab", 0, opener=_private) as log:
        log.write(line.encode() + b"\n")


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _old_files() -> dict[int, Path]:
    """By number, the newest first. They are never renamed again, so a reader cannot miss one."""
    numbers = ((file.name.split(".")[1], file) for file in path().parent.glob("audit.*.jsonl"))
    return dict(sorted(((int(n), file) for n, file in numbers if n.isdecimal()), reverse=True))


def _rotate(file: Path) -> None:
    if file.stat().st_size < MAX_FILE_BYTES:
        return
    from filelock import FileLock  # few processes ever need it

    # If it is held, another process is at it. filelock's Timeout is an OSError.
    with FileLock(file.with_suffix(".lock"), timeout=0, mode=0o600):
        if file.stat().st_size < MAX_FILE_BYTES:
            return
        old = _old_files()
        file.rename(file.with_suffix(f".{max(old, default=0) + 1}.jsonl"))
        for surplus in list(old.values())[OLD_FILES - 1 :]:
            surplus.unlink()


def latest(count: int) -> list[str]:
    """The last lines of the log, across its files, the oldest first."""
    lines: list[str] = []
    seen: set[int] = set()

    def read(file: Path) -> None:
        with contextlib.suppress(FileNotFoundError), file.open(errors="replace") as log:
            # The current file may have been rotated since it was read.
            if (inode := os.fstat(log.fileno()).st_ino) not in seen:
                seen.add(inode)
                lines[:0] = deque(log, count - len(lines))

    read(path())
    for file in _old_files().values():
        if len(lines) < count:
            read(file)
    return lines


def asked(card: Card | QuestionCard) -> None:
    request = card.request
    record(
        "asked",
        request.id,
        directory=str(card.directory),
        session=request.session,
        permission=card.request.permission if card.kind == "permission" else "question",
        subject=shorten(card.subject, MAX_TEXT_CHARS),
    )


def ended(card: Card | QuestionCard, decision: str, by: str, scope: str, reason: str) -> None:
    facts = {"by": by}
    if scope != "once":
        facts["scope"] = scope
    if reason:
        facts["reason"] = shorten(card.mask(reason), MAX_TEXT_CHARS)
    record(decision, card.request.id, **facts)
