"""What the names of an unknown tool and of its arguments say about what it does to a path."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# In a tool's name.
MOVES = _set("move mv rename")
REMOVES = _set("delete remove rm rmdir unlink trash erase purge clean")
COPIES = _set("copy cp sync rsync zip archive compress")
SEARCHES = _set("search find grep glob tree scan walk index pack")
READS = _set("read get list ls view show stat open load cat diff check upload attach send")
WRITES = _set(
    "write edit create update modify replace insert append patch apply save put set add make "
    "mkdir touch chmod chown truncate format fix download export screenshot commit checkout "
    "reset restore revert merge rebase stash pull init clone"
)
CHANGES = MOVES | REMOVES | WRITES
VERBS = CHANGES | COPIES | SEARCHES | READS

# In an argument's name.
PATHS = _set(
    "path paths file files filename filenames filepath filepaths pathname dir dirs directory "
    "directories folder folders cwd workdir root source sources src destination dest dst "
    "attachment attachments"
)
PROSE = _set(
    "content contents text body message title description summary comment note prompt query "
    "pattern patterns regex code script string str replacement find replace search value "
    "subject thought selector xpath"
)
LEFT_OUT = _set("exclude excludes excluded ignore ignored skip")
SOURCES = _set("source sources src from old input template attachment attachments")
OUTPUTS = _set("destination dest dst output out save")
TARGETS = _set("target to new")
"""These name an output only in a copy or a move."""
BASES = _set("repo repository project workspace root cwd workdir working base")
"""A folder against which the call's other paths are read."""
ACTIONS = ("action", "operation", "command")
"""Some tools do several things, and take the verb as an argument."""
REMOTES = _set("owner repo repository project_id projectId repo_slug repositoryId bucket")
"""Arguments which, unless they hold a local path, show that the tool works on another machine."""


class Effect(NamedTuple):
    writes: bool
    descends: bool
    transfers: bool
    """It copies or moves."""
    moves: bool


@lru_cache(maxsize=1024)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))


def effect(tool: str, arguments: Mapping[str, object]) -> Effect:
    """A tool with no known verb is taken to read."""
    actions = (arguments.get(key) for key in ACTIONS)
    chosen = [word for a in actions if isinstance(a, str) and a.isidentifier() for word in words(a)]
    # The first word is usually the server's name.
    spellings = (chosen, words(tool)[1:], words(tool))
    named = next((each for each in spellings if VERBS.intersection(each)), ())
    verbs = [word for word in named if word in VERBS]
    # In `get_commit`, the later word is a noun. In `search_and_replace`, it is not.
    only_looks = verbs and verbs[0] in READS | SEARCHES and {"and", "replace"}.isdisjoint(named)
    acting = set() if only_looks else set(verbs)
    moves, transfers = bool(acting & MOVES), bool(acting & (MOVES | COPIES))
    descends = transfers or bool(acting & REMOVES) or bool(SEARCHES.intersection(verbs))
    if isinstance(recursive := arguments.get("recursive"), bool):
        descends = recursive or transfers
    return Effect(bool(acting & CHANGES), descends, transfers, moves)
