"""`grep` and `rg` as calls of the grep tool."""

import posixpath
from typing import NamedTuple

from . import regex
from .flags import Flags
from .jobs import Job, Listing, NoEquivalent, Place, Search, any_of
from .outline import Command
from .words import WILDCARD, Word

NAMES = frozenset({"grep", "egrep", "fgrep", "rg"})

# Flags that only shape the output count as honoured: the tool shows file, line number and text.
_SHARED = (
    "-i|--ignore-case -w|--word-regexp -x|--line-regexp -F|--fixed-strings -n|--line-number "
    "-H|--with-filename -l|--files-with-matches --no-messages --line-buffered "
)
_GREP = Flags(
    _SHARED + "-r|-R|--recursive -E|--extended-regexp -G|--basic-regexp -P|--perl-regexp "
    "-h|--no-filename -s -I --color|--color=auto|--color=never|--color=always",
    "-e|--regexp --include",
)
_RG = Flags(
    _SHARED + "-S|--smart-case -s|--case-sensitive -N|--no-line-number -I|--no-filename "
    "--heading|--no-heading --hidden|-. -p|--pretty --files",
    "-e|--regexp -g|--glob -t|--type --color",
)
_RG_TYPES = {
    "css": "css scss",
    "go": "go",
    "html": "htm html ejs",
    "java": "java jsp jspx properties",
    "js": "js jsx cjs mjs vue",
    "json": "json sarif",
    "kotlin": "kt kts",
    "markdown": "md markdown mdx",
    "md": "md markdown mdx",
    "py": "py pyi",
    "python": "py pyi",
    "ruby": "rb rake gemspec",
    "rust": "rs",
    "sql": "sql psql",
    "swift": "swift",
    "toml": "toml",
    "ts": "ts tsx cts mts",
    "typescript": "ts tsx cts mts",
    "yaml": "yaml yml",
}


class Query(NamedTuple):
    pattern: str
    operands: list[Word]
    include: str | None
    recursive: bool


def jobs(command: Command, place: Place) -> list[Job]:
    if command.name == "rg" and Word("--files") in command.arguments:
        return _listings(command, place)
    query = read_query(command)
    if command.stdin and not query.operands:
        return [Search(query.pattern, place.path(command.stdin), one_file=True)]
    if not query.operands and not query.recursive:
        raise NoEquivalent("it reads standard input")
    return [_search(query, operand, place) for operand in query.operands or [Word(".")]]


def filter_pattern(command: Command) -> str:
    """The pattern of a grep that searches what the previous command gives it."""
    query = read_query(command)
    if query.operands or query.include or (query.recursive and command.name != "rg"):
        raise NoEquivalent(f"{command.name} searches more than its input")
    return query.pattern


def read_query(command: Command) -> Query:
    ripgrep = command.name == "rg"
    flags, operands = (_RG if ripgrep else _GREP).read(command.arguments)
    patterns = flags.get("-e") or [word.text for word in operands[:1]]
    if "-e" not in flags:
        operands = operands[1:]
    if "--files" in flags or not patterns or not all(p and "\n" not in p for p in patterns):
        raise NoEquivalent("it has no one-line pattern")
    pattern = "|".join(_translate(each, command.name, flags) for each in patterns)
    if "-x" in flags:
        pattern = f"^(?:{pattern})$"
    elif "-w" in flags:
        pattern = regex.whole_word(pattern)
    if _ignores_case(patterns, flags, ripgrep):
        pattern = "(?i)" + pattern
    return Query(pattern, operands, _include(flags), ripgrep or "-r" in flags)


def _translate(pattern: str, name: str, flags: dict[str, list[str]]) -> str:
    if "-F" in flags or name == "fgrep":
        return regex.escape(pattern)
    if name == "rg":
        return pattern
    if "-P" in flags:
        return regex.from_perl(pattern)
    return regex.from_posix(pattern, extended="-E" in flags or name == "egrep")


def _ignores_case(patterns: list[str], flags: dict[str, list[str]], ripgrep: bool) -> bool:
    if not ripgrep:
        return "-i" in flags
    choices = [flag for flag in flags if flag in ("-i", "-s", "-S")]
    if choices[-1:] != ["-S"]:
        return choices[-1:] == ["-i"]
    letters = "".join(patterns)
    for shorthand in (r"\B", r"\D", r"\S", r"\W"):
        letters = letters.replace(shorthand, "")
    return letters == letters.lower()


def _include(flags: dict[str, list[str]]) -> str | None:
    globs = flags.get("--include", []) + flags.get("-g", [])
    if any(glob.startswith("!") for glob in globs):
        raise NoEquivalent("the tool has no argument that excludes files")
    if any("/" in glob for glob in flags.get("--include", ())) or (globs and "-t" in flags):
        raise NoEquivalent("its file patterns do not fit in one glob")
    for kind in flags.get("-t", ()):
        if kind not in _RG_TYPES:
            raise NoEquivalent(f"no glob is known for the file type {kind}")
        globs += [f"*.{suffix}" for suffix in _RG_TYPES[kind].split()]
    return any_of(globs) if globs else None


def _search(query: Query, operand: Word, place: Place) -> Search:
    if operand.wild:
        return _search_wildcard(query, operand, place)
    path = place.resolve(operand)
    if not query.recursive or place.is_file(path):
        if query.include:
            raise NoEquivalent("it filters files that it also names")
        return Search(query.pattern, path, one_file=True)
    _require_same_root(query.include, path, place)
    return Search(query.pattern, path, query.include)


def _search_wildcard(query: Query, operand: Word, place: Place) -> Search:
    """`src/*.py` is the folder `src` and a glob anchored there."""
    parts = operand.text.split("/")
    first = next(index for index, part in enumerate(parts) if WILDCARD.search(part))
    may_be_folders = query.recursive and not posixpath.splitext(parts[-1])[1]
    if query.include or may_be_folders or {"", ".", ".."} & set(parts[first:]):
        raise NoEquivalent(f"only the shell can expand {operand.text}")
    folder = Word("/".join([*parts[:first], "."]), home=operand.home)
    return Search(query.pattern, place.resolve(folder), "/" + "/".join(parts[first:]))


def _listings(command: Command, place: Place) -> list[Job]:
    flags, operands = _RG.read(command.arguments)
    pattern = _include(flags) or "**/*"
    paths = [place.path(operand) for operand in operands or [Word(".")]]
    for path in paths:
        _require_same_root(pattern, path, place)
    return [Listing(pattern, path, hidden="--hidden" in flags) for path in paths]


def _require_same_root(glob: str | None, path: str, place: Place) -> None:
    """rg anchors a glob with a slash where it runs; the tools anchor it at their `path`."""
    if glob and "/" in glob.removeprefix("**/") and path != place.directory:
        raise NoEquivalent(f"{glob} is relative to another folder than the one searched")
