"""The jobs that a whole pipeline comes down to: a source, then stages that a tool absorbs."""

import re
from collections.abc import Callable

from . import find, grep, sed
from .flags import Flags
from .jobs import Job, Listing, NoEquivalent, Place, Read, Replace, Search
from .outline import Command

MAX_CALLS = 8
"""Past this many calls, one command is the better way."""

_CAT = Flags("-n|--number")
_SORT = Flags("-u|--unique -r|--reverse -V|--version-sort -f|--ignore-case")
_COUNT = re.compile(r"(?:(?:-n ?|--lines[= ])(\+?)|-)([1-9][0-9]{0,8})")


def jobs(commands: list[Command], place: Place) -> list[Job]:
    for command in commands:
        _require_plain(command)
    source, *stages = commands
    found = SOURCES[source.name](source, place)
    for stage in stages:
        found = _through(stage, found)
    if len(found) > MAX_CALLS:
        raise NoEquivalent(f"it would take {len(found)} tool calls")
    return found


def _require_plain(command: Command) -> None:
    if command.redirected:
        raise NoEquivalent("its input or output is redirected")
    for word in (*command.arguments, command.stdin):
        if word and not word.known:
            raise NoEquivalent("the shell computes part of it")


def _cat(command: Command, place: Place) -> list[Job]:
    _, files = _CAT.read(command.arguments)
    if not files and command.stdin:
        files = [command.stdin]
    if not files:
        raise NoEquivalent("it reads standard input")
    return [Read(place.path(file)) for file in files]


SOURCES: dict[str, Callable[[Command, Place], list[Job]]] = {
    "cat": _cat,
    "find": find.jobs,
    "sed": sed.jobs,
    **dict.fromkeys(grep.NAMES, grep.jobs),
}


def _through(stage: Command, found: list[Job]) -> list[Job]:
    """What `found` becomes once its output has passed through `stage`."""
    first = found[0]
    if len(found) > MAX_CALLS:
        return found
    if not stage.stdin and not isinstance(first, Replace):
        if _only_shows(stage):
            return found
        if isinstance(first, Read):
            return _filter_text(stage, [job for job in found if isinstance(job, Read)])
        if _only_pages_or_sorts(stage):
            return found
        if isinstance(first, Listing) and stage.name == "xargs" and stage.arguments:
            return _search_listed(stage, [job for job in found if isinstance(job, Listing)])
    raise _feeds(stage)


def _feeds(stage: Command) -> NoEquivalent:
    return NoEquivalent(f"its output feeds {stage.name or 'another command'}")


def _only_shows(stage: Command) -> bool:
    flags = [word.text for word in stage.arguments]
    if stage.name in ("less", "more"):
        return all(flag.startswith("-") for flag in flags)
    return (stage.name, flags) in (("cat", []), ("cat", ["-n"]), ("nl", []), ("nl", ["-ba"]))


def _only_pages_or_sorts(stage: Command) -> bool:
    if stage.name == "sort":
        return not _SORT.read(stage.arguments)[1]
    return stage.name in ("head", "tail") and _line_count(stage) is not None


def _line_count(stage: Command) -> tuple[bool, int] | None:
    """The count of `head` or `tail`, and whether a plus sign makes it a line number."""
    count = _COUNT.fullmatch(" ".join(word.text for word in stage.arguments) or "-10")
    return (bool(count[1]), int(count[2])) if count else None


def _filter_text(stage: Command, reads: list[Read]) -> list[Job]:
    whole = all(read.offset is None and read.limit is None for read in reads)
    if whole and stage.name in grep.NAMES:
        pattern = grep.filter_pattern(stage)
        return [Search(pattern, read.path, one_file=True) for read in reads]
    if len(reads) == 1 and whole and stage.name == "sed":
        return sed.filter_jobs(stage, reads[0].path)
    if len(reads) == 1 and stage.name in ("head", "tail") and (count := _line_count(stage)):
        return [_narrow(reads[0], stage.name, *count)]
    raise _feeds(stage)


def _narrow(read: Read, name: str, from_start: bool, count: int) -> Read:
    if name == "head":
        return Read(read.path, read.offset, min(count, read.limit or count))
    # How many lines lie before the last few depends on the file's length.
    if not from_start or count > (read.limit or count):
        raise NoEquivalent("the read tool cannot count from the end of a file")
    return Read(read.path, (read.offset or 1) + count - 1, read.limit and read.limit - count + 1)


def _search_listed(xargs: Command, listings: list[Listing]) -> list[Job]:
    """`find . -name '*.go' | xargs grep x` is one search."""
    name, *arguments = xargs.arguments
    if name.text not in grep.NAMES:
        raise _feeds(xargs)
    pattern = grep.filter_pattern(Command(name.text, arguments))
    return [Search(pattern, each.path, each.pattern.removeprefix("**/")) for each in listings]
