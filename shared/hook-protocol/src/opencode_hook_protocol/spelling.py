"""How a disk spells a name, where it ignores case or Unicode normalisation.

That can differ from one folder to the next, and no portable call tells. So each folder is asked
whether it also answers to another spelling of the name, and is listed only if it does. Inode
numbers are a last resort, since FUSE drivers give each spelling of a file a number of its own.
"""

import functools
import os
import sys
import time
from itertools import islice
from unicodedata import normalize

from .files import settled

LARGE = 1000
LARGE_KEPT_NS = 10_000_000_000
"""How long a list of more than `LARGE` names vouches for them, though its folder has changed."""
MAX_LISTS = 256
SAMPLE = 20
"""How many of a folder's names are searched for one that has a case."""


def folded(text: str) -> str:
    """The same for all spellings that some disk takes for one. It does not look at the disk."""
    if text.isascii():
        return text.lower()
    return normalize("NFC", normalize("NFD", text).casefold())


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None


def _other_case(name: str) -> str:
    if name.isascii():
        return name.swapcase()
    # Disks disagree on other letters (is `ß` the same as `SS`?), so change as little as possible.
    for index in sorted(range(len(name)), key=lambda index: not name[index].isascii()):
        letter = name[index]
        if letter != letter.swapcase() and letter == letter.swapcase().swapcase():
            return name[:index] + letter.swapcase() + name[index + 1 :]
    return name


@functools.lru_cache(maxsize=4096)
def _has_another_spelling(folder: str, name: str, version: tuple[int, ...]) -> bool:
    """`version` only keys the cache: while a file stays as it is, its folder's rule does too."""
    others = {_other_case(name), normalize("NFC", name), normalize("NFD", name), folded(name)}
    return any(_status(f"{folder}/{other}") for other in others - {name})


class _List:
    """The names in one folder at one time."""

    def __init__(self, folder: str, stamp: tuple[int, ...], changed: int) -> None:
        self._read_at = time.time_ns()
        self._stamp = stamp
        self._settled = settled(changed, self._read_at)
        self._names = frozenset(os.listdir(folder))

    @functools.cached_property
    def _by_fold(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in sorted(self._names):
            names.setdefault(folded(name), []).append(name)
        return names

    def answers_for(self, name: str, stamp: tuple[int, ...]) -> bool:
        if self._settled and stamp == self._stamp:
            return self.find(name) is not None
        recent = time.time_ns() - self._read_at < LARGE_KEPT_NS
        return recent and len(self._names) > LARGE and name in self._names

    def find(self, name: str) -> str | None:
        if name in self._names:
            return name
        # A disk that folds less than `folded` may hold several, such as `Maße` and `Masse`.
        alike = self._by_fold.get(folded(name), [])
        return min(alike, key=lambda each: each.lower() != name.lower(), default=None)


_lists: dict[str, _List] = {}


def _listed(folder: str, name: str) -> str | None:
    status = os.stat(folder)
    stamp = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    known = _lists.get(folder)
    if not known or not known.answers_for(name, stamp):
        if len(_lists) >= MAX_LISTS:
            _lists.clear()
        known = _lists[folder] = _List(folder, stamp, status.st_mtime_ns)
    return known.find(name)


def on_disk(folder: str, name: str, status: os.stat_result) -> str:
    """The disk's own spelling of a name, given its `lstat`. The root is the empty string."""
    if not _has_another_spelling(folder, name, (status.st_dev, status.st_ino, status.st_ctime_ns)):
        return name
    try:
        return _listed(folder or "/", name) or name
    except OSError:
        # The spelling cannot be learnt, but all spellings can still get the same answer.
        other = _status(f"{folder}/{folded(name)}")
        return folded(name) if other and os.path.samestat(status, other) else name


def same_name(folder: str, one: str, other: str) -> bool:
    """Whether `folder` takes two names that fold alike for one. None of the three need exist."""
    first, second = _status(f"{folder}/{one}"), _status(f"{folder}/{other}")
    if first and second:
        return on_disk(folder, one, first) == on_disk(folder, other, second)
    if first or second:
        return False
    # Apple's disks ignore normalisation even where they heed case.
    if sys.platform == "darwin" and normalize("NFC", one) == normalize("NFC", other):
        return True
    return _ignores_case(os.path.realpath(folder or "/"))


def _ignores_case(folder: str) -> bool:
    """Judged by a name in this real folder or, as new folders take after their parent, above it."""
    while True:
        if name := _name_with_a_case(folder):
            other = _other_case(name)
            return same_name(folder, name, other)
        if os.path.ismount(folder):
            return True  # an empty disk gives no sign, and the callers are guards
        folder = os.path.dirname(folder)


def _name_with_a_case(folder: str) -> str | None:
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in islice(entries, SAMPLE)]
    except (OSError, ValueError):
        return None
    cased = (name for name in names if _other_case(name) != name)
    return next((name for name in cased if _status(f"{folder}/{name}")), None)
