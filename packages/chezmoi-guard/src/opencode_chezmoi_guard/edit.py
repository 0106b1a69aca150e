"""One redirected edit of one dotfile, from the look before it to the apply after it."""

import contextlib
import os
import time
from collections.abc import Iterator

from . import chezmoi, words
from .catalog import Dotfile
from .chezmoi import ChezmoiError
from .ledger import Busy, Ledger, Unapplied
from .names import Kind, file_name, kept_when_empty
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


def begin(dotfile: Dotfile, settings: Settings, ledger: Ledger, call: str) -> None:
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
    saved = state is State.UNAPPLIED
    ledger.write(Unapplied(target=seen, source=source_digest(dotfile), saved=saved, call=call))


def is_under_way(dotfile: Dotfile, call: str) -> bool:
    record = Ledger(dotfile.target).read()
    return record is not None and record.call == call


def finish(dotfile: Dotfile, settings: Settings, ledger: Ledger, call: str) -> words.Note:
    record = ledger.read()
    if record is None or record.call != call:
        return words.not_applied(dotfile, "the record of this edit is gone")
    try:
        ledger.write(_ended(record, source_digest(dotfile)))
    except OSError as error:
        return words.unconfirmed(dotfile, str(error))
    try:
        content = wanted(dotfile)
        if emptied := _is_emptied(dotfile, content):
            dotfile = _keep_when_empty(dotfile)
        if fingerprint(dotfile.target) != record.target:
            return words.changed_meanwhile(dotfile)
        _apply(dotfile.target)
        if (state := compare(dotfile, settings, content)) is not State.APPLIED:
            return words.not_applied(dotfile, f"after `chezmoi apply` it still {state.value}")
    except (ChezmoiError, OSError) as error:
        return words.not_applied(dotfile, str(error))
    ledger.clear()
    if dotfile.kind is Kind.TEMPLATE and fingerprint(dotfile.target) == record.target:
        return words.without_effect(dotfile)
    return words.applied(dotfile, emptied)


def _ended(record: Unapplied, source: str) -> Unapplied:
    return Unapplied(target=record.target, source=source, saved=True, call=None)


def abandon(dotfile: Dotfile, ledger: Ledger, call: str, several: bool) -> words.Note | None:
    """End a failed call. Only a patch of `several` files can have written this one in full."""
    record = ledger.read()
    if record is None or record.call != call:
        return None
    changed = False
    with contextlib.suppress(ChezmoiError, OSError):
        source = source_digest(dotfile)
        changed = source != record.source
        ours = several if changed else record.saved
        if ours:
            ledger.write(_ended(record, source))
        else:
            ledger.clear()
        if changed and ours and _is_emptied(dotfile, wanted(dotfile)):
            dotfile = _keep_when_empty(dotfile)
    return words.changed_by_failed_call(dotfile) if changed else None


def _is_emptied(dotfile: Dotfile, content: bytes) -> bool:
    """A template may be meant to make no file on this machine."""
    absent = dotfile.kind is Kind.TEMPLATE and not os.path.lexists(dotfile.target)
    return would_be_deleted(dotfile, content) and not absent


def _keep_when_empty(dotfile: Dotfile) -> Dotfile:
    """Renamed here, since `chezmoi chattr` would commit where autoCommit is on."""
    folder, name = os.path.split(dotfile.source.path)
    renamed = os.path.join(folder, name := kept_when_empty(name))
    if os.path.lexists(renamed):
        raise FileExistsError(f"{renamed} is a second source for the same target")
    os.rename(dotfile.source.path, renamed)
    return dotfile._replace(source=Source(renamed, file_name(name, "")))
