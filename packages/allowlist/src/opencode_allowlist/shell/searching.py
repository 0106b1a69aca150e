"""The programs that search, compare or list what is below a folder."""

import functools
import os
from collections.abc import Iterator

from opencode_hook_protocol.paths import upwards

from ..asking_git import ask_git
from .arguments import Arguments
from .git import listed_by_git
from .patterns import alternatives, by_name, matches, matches_like_git
from .touches import PASS_THROUGH, SKIP, TAKE, Choice, Descent, Item, Touch

_SEARCH_VALUED = (
    "-e --regexp -f --file -m --max-count -A -B -C --after-context --before-context --context "
)
_GREP_VALUED = _SEARCH_VALUED + "-d --directories -D --include --exclude --exclude-dir --label"
_RG_VALUED = _SEARCH_VALUED + (
    "-g --glob --iglob -t --type -T --type-not --type-add -d --max-depth -r --replace -j --threads "
    "-M --max-columns -E --encoding --color --colors --sort --sortr --max-filesize --ignore-file"
)
_RG_TYPES = {
    "py": "*.py *.pyi",
    "js": "*.js *.jsx *.cjs *.mjs *.vue",
    "ts": "*.ts *.tsx *.cts *.mts",
    "go": "*.go",
    "rust": "*.rs",
}


def _searched(arguments: Arguments) -> list[str]:
    return arguments.operands[0 if arguments.has("-e --regexp -f --file --files") else 1 :]


def grep(words: list[str], _: str) -> Iterator[Touch]:
    arguments = Arguments(words, _GREP_VALUED)
    folders = [each.rstrip("/") for each in arguments.values("--exclude-dir")]
    rules = [each for each in arguments.options if each[0] in ("--include", "--exclude")]

    def sieve(item: Item) -> Choice:
        if item.type == "d":
            named = bool(item.below) or not item.shown.endswith(("/", "."))
            return SKIP if named and matches(item.name, folders) else PASS_THROUGH
        # The last rule that matches decides. If none does, a leading `--include` leaves it out.
        matching = [option for option, pattern in rules if matches(item.name, [pattern])]
        wanted = (
            matching[-1] == "--include" if matching else not rules or rules[0][0] != "--include"
        )
        return TAKE if wanted and item.type == "f" else SKIP

    follows = arguments.has("-R --dereference-recursive")
    recurses = arguments.has("-r --recursive") or "recurse" in arguments.values("-d --directories")
    descent = Descent(sieve, follows, "`--exclude-dir={name}`") if follows or recurses else None
    yield from (Touch(path, "read") for path in arguments.values("-f --file"))
    for path in _searched(arguments) or (["."] if descent else []):
        yield Touch(path, "read", descent)


def rg(words: list[str], directory: str) -> Iterator[Touch]:
    arguments = Arguments(words, _RG_VALUED)
    yield from (Touch(path, "read") for path in arguments.values("-f --file"))
    if arguments.has("-h --help -V --version --type-list"):
        return
    for path in _searched(arguments) or ["."]:
        sieve = _Ripgrep(arguments, directory, path)
        yield Touch(path, "read", Descent(sieve, arguments.has("-L --follow"), "`-g '!'{name}`"))


class _Ripgrep:
    def __init__(self, arguments: Arguments, directory: str, path: str) -> None:
        self._directory = directory
        self._root = os.path.join(directory, path)
        self._globs = [
            each for glob in arguments.values("-g --glob") for each in alternatives(glob)
        ]
        self._depth = arguments.number("-d --max-depth")
        unrestricted = len(arguments.values("-u --unrestricted"))
        unusual = arguments.has("--iglob --glob-case-insensitive --type-add --ignore-file")
        if unusual or any("{" in glob or "\\" in glob for glob in self._globs):
            self._globs = ["*"]  # what is not understood leaves nothing out
        types = [_RG_TYPES.get(each, "*") for each in arguments.values("-t --type")]
        self._types = " ".join(types).split() if types and not unusual else ["*"]
        self._hidden = bool(types) or unrestricted > 1 or arguments.has("-. --hidden")
        self._ignores = not (
            unrestricted
            or arguments.has("-L --follow")
            or any(option.startswith("--no-ignore") for option, _ in arguments.options)
        )
        self._is_listed = listed_by_git("--cached", "--others", "--exclude-standard")

    def __call__(self, item: Item) -> Choice:
        if not item.below:
            return PASS_THROUGH
        if item.type == "l" or (self._depth is not None and len(item.below) > self._depth):
            return SKIP
        shown = item.shown.removeprefix(f"{self._directory}/").removeprefix("./")
        is_folder, names = item.type == "d", tuple(shown.split("/"))
        for glob in reversed(self._globs):
            if matches_like_git(names, is_folder, glob.removeprefix("!")):
                return SKIP if glob.startswith("!") else Choice(not is_folder, True)
        if item.name.startswith(".") and not self._hidden:
            return SKIP
        if is_folder:
            return PASS_THROUGH
        if any(glob[:1] != "!" for glob in self._globs) or not matches(item.name, self._types):
            return SKIP
        return SKIP if self._ignored(item) else TAKE

    def _ignored(self, item: Item) -> bool:
        if not self._ignores or self._is_listed(item) or self._root_is_ignored:
            return False
        # These files outrank `.gitignore`, and may bring a file back.
        folders = upwards(os.path.dirname(item.real))
        return not any(
            os.path.exists(f"{f}/{n}") for f in folders for n in (".ignore", ".rgignore")
        )

    @functools.cached_property
    def _root_is_ignored(self) -> bool:
        """ripgrep searches an ignored folder if it is named."""
        return bool(ask_git(self._root, "check-ignore", "--", "."))


def ls(words: list[str], _: str) -> Iterator[Touch]:
    arguments = Arguments(words, "-I --ignore --hide -w --width --sort --time-style")
    depth = None if arguments.has("-R --recursive") else 1
    sieve = by_name(arguments.values("-I --ignore"), depth, arguments.has("-a -A -f --all"))
    descent = Descent(sieve, not depth and arguments.has("-L --dereference"), "`-I {name}`")
    for path in arguments.operands or ["."]:
        yield Touch(path, "look", None if arguments.has("-d --directory") else descent)


def tree(words: list[str], _: str) -> Iterator[Touch]:
    arguments = Arguments(words, "-I -L -P -o --filelimit --charset")
    excluded = [name for each in arguments.values("-I") for name in each.split("|")]
    sieve = by_name(excluded, arguments.number("-L"), arguments.has("-a"))
    yield from (Touch(path, "write") for path in arguments.values("-o"))
    for path in arguments.operands or ["."]:
        yield Touch(path, "look", Descent(sieve, arguments.has("-l"), "`-I {name}`"))


def diff(words: list[str], _: str) -> Iterator[Touch]:
    arguments = Arguments(words, "-x --exclude -I -U -C -W -L --label --from-file --to-file")
    recurses = arguments.has("-r --recursive")
    sieve = by_name(arguments.values("-x --exclude"), None if recurses else 1)
    descent = Descent(sieve, not arguments.has("--no-dereference"), "`-x {name}`")
    for path in arguments.operands + arguments.values("--from-file --to-file"):
        yield Touch(path, "read", descent)
