"""A record of the cards that still have buttons, so that they are not lost with their process.

Each card is a file `KEY.OWNER.json` in its destination's folder. An owner holds a lock on
`OWNER.lock` for as long as it lives, and a card changes owner by a rename, which only one can win.
A record that cannot be kept never holds up a card, so faults of the disk are not raised.
The lock is taken with `fcntl`, because filelock cannot look at one without excluding others.
"""

import contextlib
import fcntl
import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from opencode_hook_protocol.files import write_atomically

from . import audit
from .store import ChannelSettings

VERSION = 1


class OpenCard(NamedTuple):
    message: str
    """What the service calls it."""
    text: str


def digest(secret: str) -> str:
    """A name for a token or a topic, from which it cannot be recovered."""
    return hashlib.sha256(secret.encode()).hexdigest()[:20]


class OpenCards:
    def __init__(self, settings: ChannelSettings) -> None:
        destination = digest(f"{settings.server} {settings.destination}")
        self._folder = audit.path().parent / "open-cards" / destination
        self._owner = os.urandom(8).hex()
        self._lock: int | None = None

    def keep(self, key: str, card: OpenCard) -> None:
        record = json.dumps({"v": VERSION, **card._asdict()}).encode()
        with contextlib.suppress(OSError):
            self._hold_lock()
            write_atomically(self._own(key), record, private=True, durable=False)

    def forget(self, key: str) -> None:
        with contextlib.suppress(OSError):
            self._own(key).unlink()

    def keys(self) -> set[str]:
        """Of the cards that any process of this machine has open at this destination."""
        return {file.name.partition(".")[0] for file in self._folder.glob("*.json")}

    def abandoned(self) -> list[str]:
        """The keys of the cards whose process is gone."""
        return [file.name.partition(".")[0] for file in self._abandoned("*")]

    def adopt(self, key: str) -> OpenCard | None:
        """Become the owner of this card, if its process is gone and nobody else was quicker."""
        for file in self._abandoned(key):
            try:
                record = json.loads(file.read_bytes())
                if record["v"] != VERSION:
                    continue
                card = OpenCard(str(record["message"]), str(record["text"]))
                self._hold_lock()
                file.rename(self._own(key))
                return card
            except OSError:
                continue
            except (ValueError, KeyError, TypeError):  # as after a power cut
                with contextlib.suppress(OSError):
                    file.unlink()
        return None

    def release(self) -> None:
        """Leave the cards that are still open to the next process."""
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _own(self, key: str) -> Path:
        return self._folder / f"{key}.{self._owner}.json"

    def _hold_lock(self) -> None:
        if self._lock is not None:
            return
        for folder in (self._folder.parents[1], self._folder.parent, self._folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        # Locked before it has its name, so that nobody can take this owner for a dead one.
        draft = self._folder / f"{self._owner}.new"
        lock = os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            draft.rename(draft.with_suffix(".lock"))
        except OSError:
            os.close(lock)
            raise
        self._lock = lock

    def _abandoned(self, key: str) -> list[Path]:
        try:
            for lock in self._folder.glob("*.lock"):
                _remove_unless_held(lock)
            return [
                file
                for file in self._folder.glob(f"{key}.*.json")
                if not (self._folder / f"{file.name.split('.')[1]}.lock").exists()
            ]
        except OSError:
            return []


def _remove_unless_held(lock: Path) -> None:
    with contextlib.suppress(BlockingIOError, FileNotFoundError), lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        lock.unlink()
