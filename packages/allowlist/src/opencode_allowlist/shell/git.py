"""What git does to the files of a worktree, and which files it knows."""

import functools
import os
import re
from collections.abc import Callable, Iterator

from opencode_hook_protocol.paths import git_root, tidy, upwards

from ..asking_git import ask_git
from .arguments import Arguments
from .patterns import matches, matches_like_git
from .touches import PASS_THROUGH, SKIP, TAKE, Choice, Descent, Item, Kind, Touch

_VALUED = (
    "-m --message -F --file -e --exclude -S -G --grep --author --format --pretty --source "
    "-b -B --output --since --until"
)
_ALSO_VALUED = {"grep": "-A -C -f", "archive": "-o --prefix", "commit": "-C -c --fixup --date"}
_VERBS: dict[str, Kind] = {
    **dict.fromkeys(("add", "commit", "apply", "am"), "enter"),
    **dict.fromkeys(("blame", "diff", "log", "show", "cat-file"), "recall"),
    **dict.fromkeys(("ls-files", "status", "check-ignore", "reset"), "look"),
    **dict.fromkeys(("checkout", "restore"), "remove"),
}
_EXCLUDING = (":!", ":^", ":(exclude)")
_LEAVE_OUT = "`':!'{shown}` at the end"


def listed_by_git(*options: str) -> Callable[[Item], bool]:
    """Whether `git ls-files` lists a protected file. If git cannot tell, it does."""

    @functools.cache
    def listed(top: str) -> set[str]:
        folder, name = os.path.split(top)
        output = ask_git(folder, "ls-files", "-z", *options, "--", f":(literal){name}")
        names = [name] if output is None else output.split("\0")[:-1]
        return {os.path.normpath(f"{folder}/{each}") for each in names}

    # A repository inside another is listed as one name.
    return lambda item: not item.top or not listed(item.top).isdisjoint(upwards(item.real))


def git(words: list[str], directory: str) -> Iterator[Touch]:
    folder = ""
    while words and words[0].startswith("-"):
        if words[0] == "-C" and words[1:]:
            folder = os.path.join(folder, words[1])
            yield Touch(folder, "enter")
        words = words[2 if words[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
    if words:
        for touch in _verb(words[0], words[1:], os.path.join(directory, folder)):
            yield touch._replace(path=os.path.join(folder, touch.path))


def _verb(verb: str, words: list[str], directory: str) -> Iterator[Touch]:
    arguments = Arguments(words, f"{_VALUED} {_ALSO_VALUED.get(verb, '')}")
    paths = [each for each in arguments.operands if not each.startswith(":")]
    yield from (Touch(path, "write") for path in arguments.values("--output"))
    if verb in ("commit", "tag"):
        yield from (Touch(path, "read") for path in arguments.values("-F --file"))
    yield from _compared(verb, paths, words, arguments, directory)
    if verb == "grep":
        paths = paths if arguments.has("-e -f") else paths[1:]
        revisions, paths = _revisions(paths, words, directory)
        yield from (Touch(_file_of(each, directory), "recall") for each in revisions if ":" in each)
        options = ["--cached"]
        if arguments.has("--no-index --no-exclude-standard"):
            options.append("--others")
        elif arguments.has("--untracked"):
            options += ["--others", "--exclude-standard"]
        stored = revisions or arguments.has("--cached")
        yield from _descend(paths, "recall" if stored else "read", arguments, options, directory)
    elif verb == "archive" and paths:
        yield from (Touch(path, "write") for path in arguments.values("-o"))
        if ":" in paths[0]:
            paths = [paths[0], _file_of(paths[0], directory)]
        yield from _descend(paths[1:], "recall", arguments, ["--cached"], directory)
    elif verb == "clean" and not arguments.has("-n --dry-run"):
        options = ["--others"] if arguments.has("-x -X") else ["--others", "--exclude-standard"]
        yield from _descend(paths, "remove", arguments, options, directory)
    elif verb == "rm" and paths and not arguments.has("--cached -n --dry-run"):
        yield from _descend(paths, "remove", arguments, ["--cached"], directory)
    elif verb == "mv" and paths:
        yield from (Touch(path, "move", Descent()) for path in paths[:-1])
        yield Touch(paths[-1], "write")
    elif verb == "clone":
        yield from (Touch(path, "enter") for path in paths[:1])
        yield from (Touch(path, "write") for path in paths[1:])
    elif verb == "restore" and "--staged" in words and not arguments.has("-W --worktree"):
        yield from (Touch(path, "look") for path in paths)
    elif kind := _VERBS.get(verb):
        if verb == "checkout" and "--" not in words:  # a branch may be named like a folder
            paths = [p for p in paths if os.path.isfile(os.path.join(directory, p))]
        if verb in ("show", "cat-file"):  # `:a/b` is a file of the index
            paths = [each for each in arguments.operands if not each.startswith(_EXCLUDING)]
        yield from (Touch(_file_of(path, directory), kind) for path in paths)


def _compared(
    verb: str, paths: list[str], words: list[str], arguments: Arguments, directory: str
) -> Iterator[Touch]:
    """`status`, `add`, `commit -a` and a `diff` against the index only warn, so are not here."""
    if verb == "diff":
        revisions, paths = _revisions(paths, words, directory)
        with_worktree = len(revisions) == 1 and not re.search(r"\.\.|\^!", revisions[0])
        if not with_worktree or arguments.has("--cached --staged --no-index"):
            return
    elif verb not in ("commit", "rm") or not arguments.operands or arguments.has("--dry-run"):
        return
    yield from _descend(paths or [_top(directory)], "compare", arguments, ["--cached"], directory)


def _revisions(operands: list[str], words: list[str], directory: str) -> tuple[list[str], ...]:
    """The revisions and the paths. Before `--`, a path is a pattern or a file that exists."""
    paths = set(words[words.index("--") :] if "--" in words else ())
    paths |= {p for p in operands if "*" in p or os.path.lexists(os.path.join(directory, p))}
    return [each for each in operands if each not in paths], [p for p in operands if p in paths]


def _top(directory: str) -> str:
    directory = tidy(directory)
    return os.path.relpath(git_root(directory) or directory, directory)


def _file_of(operand: str, directory: str) -> str:
    """`HEAD:a/b` is a file of a commit, and starts at the top unless it starts with a dot."""
    _, colon, path = operand.rpartition(":")
    from_top = colon and not path.startswith(("./", "../"))
    return os.path.join(_top(directory), path) if from_top else path


def _descend(
    paths: list[str], kind: Kind, arguments: Arguments, options: list[str], directory: str
) -> Iterator[Touch]:
    excluded = [
        os.path.normpath(each.removeprefix(mark))
        for each in arguments.operands
        for mark in _EXCLUDING
        if each.startswith(mark)
    ]
    kept = arguments.values("-e --exclude") if kind == "remove" and not arguments.has("-X") else []
    wild = [path for path in paths if "*" in path]
    plain = [path for path in paths if os.path.lexists(os.path.join(directory, path))]
    is_listed = listed_by_git(*options)

    def sieve(item: Item, patterns: list[str]) -> Choice:
        shown, is_folder = os.path.normpath(item.shown), item.type == "d"
        if matches(shown, excluded):
            return SKIP
        if any(matches_like_git(tuple(shown.split("/")), is_folder, each) for each in kept):
            return SKIP
        wanted = not is_folder and matches(shown, patterns) and is_listed(item)
        return TAKE if wanted else PASS_THROUGH

    for path in plain:
        yield Touch(path, kind, Descent(lambda item: sieve(item, ["*"]), leave_out=_LEAVE_OUT))
    if wild or not paths:
        patterns = [os.path.normpath(each) for each in wild] or ["*"]
        yield Touch(".", kind, Descent(lambda item: sieve(item, patterns), leave_out=_LEAVE_OUT))
