"""One redirected edit of one dotfile, from the look before it to the apply after it."""

import contextlib
import os
import time
from collections.abc import Iterator

from . import chezmoi, words
from .catalog import Dotfile
from .chezmoi import ChezmoiError
from .ledger import Busy, Ledger, Unapplied
from .names import file_name, kept_when_empty
from .settings import Settings
from .state import State, compare, examine, fingerprint, source_digest, wanted, would_be_deleted
from .tree import Source

APPLY_QUEUE_SECONDS = 60

_recorded: dict[str, str] = {}
"""The fingerprint of each target as this process last had chezmoi write it."""


class Refusal(Exception):
    """The call must not run; the message is for the agent."""


@contextlib.contextmanager
def _turn_to_apply() -> Iterator[None]:
    """chezmoi gives up after waiting a second for its lock, so our applies form a queue."""
    queue = Ledger("apply")
    try:
        with contextlib.suppress(Busy):
            queue.acquire(time.monotonic() + APPLY_QUEUE_SECONDS)
        yield
    finally:
        queue.release()


def _apply(target: str) -> None:
    with _turn_to_apply():
        chezmoi.apply(target)
    _recorded[target] = fingerprint(target)


def begin(dotfile: Dotfile, settings: Settings, ledger: Ledger) -> None:
    """Raises `Refusal` unless an apply after the edit would lose nothing."""
    seen = fingerprint(dotfile.target)
    state = examine(dotfile, settings)
    if state not in (State.APPLIED, State.UNAPPLIED):
        raise Refusal(words.drift(dotfile, state))
    if state is State.APPLIED and _recorded.get(dotfile.target) != seen:
        # This changes no file, but chezmoi notes the target as its own. Without the note it would
        # overwrite a change made meanwhile; with an outdated one it would refuse to apply.
        with contextlib.suppress(ChezmoiError):
            _apply(dotfile.target)
        seen = _recorded.get(dotfile.target, seen) if settings.links else seen
    differed = state is State.UNAPPLIED
    ledger.write(
        Unapplied(target=seen, source=source_digest(dotfile), under_way=True, differed=differed)
    )


def finish(dotfile: Dotfile, settings: Settings, ledger: Ledger, failed: bool) -> words.Note | None:
    record = ledger.read()
    if record is None:
        return None if failed else words.not_applied(dotfile, "the record of this edit is gone")
    source = source_digest(dotfile)
    if failed and source == record.source and not record.differed:
        ledger.clear()
        return None
    ledger.write(record.model_copy(update={"source": source, "under_way": False}))
    if failed and source == record.source:
        return None
    try:
        content = wanted(dotfile)
        if emptied := would_be_deleted(dotfile, content):
            dotfile = _keep_when_empty(dotfile)
        if failed:
            return words.not_applied(dotfile, "another part of the call failed")
        if fingerprint(dotfile.target) != record.target:
            return words.changed_meanwhile(dotfile)
        _apply(dotfile.target)
    except ChezmoiError as error:
        return words.not_applied(dotfile, str(error))
    if (state := compare(dotfile, settings, content)) is not State.APPLIED:
        return words.not_applied(dotfile, f"after `chezmoi apply` it still {state.value}")
    ledger.clear()
    return words.applied(dotfile, emptied)


def _keep_when_empty(dotfile: Dotfile) -> Dotfile:
    """Renamed here, since `chezmoi chattr` would commit where autoCommit is on."""
    folder, name = os.path.split(dotfile.source.path)
    renamed = os.path.join(folder, name := kept_when_empty(name))
    os.rename(dotfile.source.path, renamed)
    return dotfile._replace(source=Source(renamed, file_name(name, "")))
