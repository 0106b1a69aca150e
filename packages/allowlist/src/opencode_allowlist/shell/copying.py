"""The programs that copy, move, link, pack and unpack."""

import os
import re
from collections.abc import Iterator

from .arguments import Arguments
from .patterns import matches, matches_like_git
from .touches import SKIP, TAKE, Budget, Choice, Descent, Item, Kind, Touch

_TARGET = "-t --target-directory -S --suffix"
_REMOTE = re.compile(r"[^/]*:")


def _pairs(arguments: Arguments, directory: str, onto: str = "") -> Iterator[tuple[str, str]]:
    """Each source with its new path. With an option of `onto`, a link is not taken for a folder."""
    sources, targets = arguments.operands, arguments.values("-t --target-directory")
    if targets:
        target, into = targets[-1], True
    elif len(sources) > 1:
        *sources, target = sources
        path = os.path.join(directory, target)
        into = len(sources) > 1 or os.path.isdir(path)
        if arguments.has("-T --no-target-directory") or (
            arguments.has(onto) and os.path.islink(path)
        ):
            into = False
    else:
        return
    for source in sources:
        name = source if arguments.has("--parents") else os.path.basename(source.rstrip("/"))
        yield source, os.path.join(target, name.lstrip("/")) if into else target


def cp(words: list[str], directory: str) -> Iterator[Touch]:
    arguments = Arguments(words, _TARGET)
    recurses = arguments.has("-r -R -a --recursive --archive")
    descent = Descent(follows_links=arguments.has("-L --dereference")) if recurses else None
    # A hard link is the same file under a name that is not protected.
    kind: Kind = "write" if arguments.has("-l --link") else "read"
    for source, target in _pairs(arguments, directory):
        yield Touch(source, kind, descent)
        replaces = arguments.has("--remove-destination")
        yield Touch(target, "remove" if replaces else "write", source=source if recurses else None)


def mv(words: list[str], directory: str) -> Iterator[Touch]:
    for source, target in _pairs(Arguments(words, _TARGET), directory):
        yield Touch(source, "move", Descent())
        yield Touch(target, "remove", source=source)


def ln(words: list[str], directory: str) -> Iterator[Touch]:
    arguments = Arguments(words, _TARGET)
    if len(arguments.operands) == 1 and not arguments.has("-t --target-directory"):
        arguments.operands.append(".")
    for source, target in _pairs(arguments, directory, "-n -h --no-dereference"):
        if not arguments.has("-s --symbolic"):
            yield Touch(source, "write")
        else:
            if not arguments.has("-r --relative"):
                source = os.path.join(os.path.dirname(target), source)
            yield Touch(source, "name")
        yield Touch(target, "remove", source=source)


def install(words: list[str], directory: str) -> Iterator[Touch]:
    arguments = Arguments(words, f"{_TARGET} -m --mode -o --owner -g --group")
    if arguments.has("-d --directory"):
        yield from (Touch(path, "write") for path in arguments.operands)
        return
    for source, target in _pairs(arguments, directory):
        yield Touch(source, "read")
        yield Touch(target, "remove")


def rsync(words: list[str], _: str) -> Iterator[Touch]:
    arguments = Arguments(words, "-e --rsh -f --filter --exclude --include --exclude-from")
    if len(arguments.operands) < 2:
        yield from (Touch(path, "look", Descent()) for path in arguments.operands)
        return
    *sources, target = arguments.operands
    # A rule that includes may come before any that excludes.
    excluded = [] if arguments.has("--include -f --filter") else arguments.values("--exclude")
    recurses = arguments.has("-r -a --recursive --archive")
    follows = arguments.has("-L -k --copy-links --copy-dirlinks --copy-unsafe-links")
    deletes = any(option.startswith("--del") for option, _ in arguments.options)
    changes = not arguments.has("-n --dry-run")
    for source in sources:
        # `a/` and `a/.` stand for what `a` holds.
        top = "" if os.path.basename(source) in (".", "..") else os.path.basename(source)

        def sieve(item: Item, top: str = top) -> Choice:
            names = (top, *item.below) if top else item.below
            left_out = any(matches_like_git(names, item.type == "d", each) for each in excluded)
            return SKIP if left_out else TAKE

        descent = Descent(sieve, follows, "`--exclude={name}`")
        if not _REMOTE.match(source):
            removes = changes and arguments.has("--remove-source-files")
            yield Touch(source, "remove" if removes else "read", descent if recurses else None)
        if changes and not _REMOTE.match(target):
            path = os.path.join(target, top) if recurses else target
            yield Touch(path, "write", source=source if recurses else None)
            if deletes:
                all_of_it = arguments.has("--delete-excluded")
                yield Touch(path, "remove", Descent() if all_of_it else descent)


def scp(words: list[str], _: str) -> Iterator[Touch]:
    arguments = Arguments(words, "-P -i -o -F -J -l -c -S")
    descent = Descent(follows_links=True) if arguments.has("-r") else None
    for index, path in enumerate(arguments.operands, 1):
        if not _REMOTE.match(path):
            is_last = index == len(arguments.operands)
            yield Touch(path, "write") if is_last else Touch(path, "read", descent)


def tar(words: list[str], _: str) -> Iterator[Touch]:
    valued = "-f --file -C --directory --exclude -X -T -I --transform --strip-components"
    if words and not words[0].startswith("-"):  # `tar czf a.tgz b`: the values follow in order
        letters, rest, words = words[0], words[1:], []
        for letter in letters:
            taken = int(f"-{letter}" in valued.split())
            words, rest = [*words, f"-{letter}", *rest[:taken]], rest[taken:]
        words += rest
    arguments = Arguments(words, valued)
    packs = arguments.has("-c -r -u --create --append --update")
    for archive in arguments.values("-f --file"):
        yield Touch(archive, "write" if packs or arguments.has("--delete") else "read")
    if arguments.has("-x --extract --get") and not arguments.has("-O --to-stdout"):
        yield Touch(os.path.join(".", *arguments.values("-C --directory")), "write")
    if not packs:
        return
    kind: Kind = "remove" if arguments.has("--remove-files") else "read"
    follows = arguments.has("-h --dereference")
    Budget().spend(len(arguments.options) * len(arguments.operands))
    for operand, before in zip(arguments.operands, arguments.options_before, strict=True):
        # GNU tar applies these two only to the operands after them.
        earlier = arguments.options[:before]
        folders = [value for option, value in earlier if option in ("-C", "--directory")]
        excluded = [value for option, value in earlier if option == "--exclude"]

        def sieve(item: Item, operand: str = operand, excluded: list[str] = excluded) -> Choice:
            names = [*operand.rstrip("/").split("/"), *item.below]
            tails = ("/".join(names[start:]) for start in range(len(names)))
            return SKIP if any(matches(tail, excluded) for tail in tails) else TAKE

        descent = Descent(sieve, follows, "`--exclude={name}` before the files")
        yield Touch(os.path.join(*folders, operand), kind, descent)


def zip_(words: list[str], _: str) -> Iterator[Touch]:
    others, excluded, option = [], [], ""
    for word in words:  # `-x` takes every word up to the next option
        if word.startswith("-"):
            option = word
        if option in ("-x", "--exclude"):
            excluded.append(word.removeprefix("./"))
        else:
            others.append(word)
    arguments = Arguments(others, "-P -b -n -t")

    def sieve(item: Item) -> Choice:
        name = os.path.normpath(item.shown).lstrip("/") + "/" * (item.type == "d")
        return Choice(not matches(name, excluded), True)

    descent = Descent(sieve, not arguments.has("-y --symlinks"), "`-x {shown}'/*'` at the end")
    recurses = arguments.has("-r --recurse-paths")
    kind: Kind = "remove" if arguments.has("-m --move") else "read"
    yield from (Touch(path, "write") for path in arguments.operands[:1])
    yield from (Touch(path, kind, descent if recurses else None) for path in arguments.operands[1:])


def unzip(words: list[str], _: str) -> Iterator[Touch]:
    arguments = Arguments(words, "-d -P")
    yield from (Touch(path, "read") for path in arguments.operands[:1])
    if not arguments.has("-l -p -c -t -v -Z"):
        yield from (Touch(path, "write") for path in arguments.values("-d") or ["."])
