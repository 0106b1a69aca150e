"""The paths that a shell command plainly names.

Every word but an option counts as a path, since only the program knows which are. This reads text
and runs nothing: globs, the command's own variables and whatever a script does stay unseen.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .commands import Command
from .directories import MAX_PATH, Directory, locate
from .reader import parse

_FRAGMENT = re.compile(r"""[^\s;&|<>()`'"=,:\[\]]++""")
_QUOTES = frozenset("'\"")
_ROOTED = ("/", "~", "$HOME", "${HOME}", "$XDG_")
_VALUE = re.compile(r"-*+\w[\w-]*+=(.+)|-\w(/.+)")
_INTERPRETER = re.compile(r"(?P<shell>(?:ba|z|da|k|fi)?sh|eval)|python[\d.]*|node|bun|perl|ruby")


class NamedPath(NamedTuple):
    path: str
    """Absolute, but with its `..` and its links unresolved."""
    words: list[str]
    """The simple command that names it, from the program on. A wrapper counts as its own."""
    redirected: bool
    """Whether it follows `>` or the like."""


def named_paths(command: str, workdir: str) -> Iterator[NamedPath]:
    """Also for a command that is not understood, and by the best guess at each directory."""
    script = parse(command)
    broken = not script.doubts.isdisjoint(("syntax", "length", "depth"))
    guesses: dict[Directory, str] = {}
    for each in script.commands:
        for names, words, redirected, directory in _groups(each, broken):
            if directory not in guesses:
                guesses[directory] = directory.guess(workdir)
            for name in dict.fromkeys(names):
                if 0 < len(name) <= MAX_PATH and "\0" not in name:
                    yield NamedPath(locate(name, guesses[directory]), words, redirected)


def _groups(
    command: Command, broken: bool
) -> Iterator[tuple[Iterable[str], list[str], bool, Directory]]:
    """Names that may be paths, with who uses them, whether by `>`, and from which directory."""
    outside = command.shell_directory
    for wrapper in command.wrappers:
        words = [word.text for word in wrapper]
        yield _names(_without_name(words), None), words, False, outside
    argv = [word.text for word in command.argv]
    # Not only as the first word: `uv run python -c ...`, `docker exec x sh -c ...`
    interpreters = (_INTERPRETER.fullmatch(word.rpartition("/")[2]) for word in argv)
    interpreter = next(filter(None, interpreters), None)
    # In a broken line, what looks like a program may be an argument.
    words = argv if broken else _without_name(argv)
    if command.compound:
        words = [word.text for word in command.words]
        argv = ["[[", *words] if command.compound == "test" else []
    yield _names(words, interpreter), argv, False, command.directory
    if broken:  # a word may then hold quotes, or the commands after an unclosed opening
        for word in (*command.words, *(each.target for each in command.redirections)):
            if not word.literal or not _QUOTES.isdisjoint(word.text):
                yield (found[0] for found in _FRAGMENT.finditer(word.text)), [], False, outside
    if command.assignments:
        yield _names([word.text for word in command.assignments], interpreter), argv, False, outside
    for redirection in command.redirections:
        if redirection.writes:
            yield [redirection.target.text], argv, True, outside
        elif redirection.body:
            yield _paths_within(redirection.body.text, interpreter), argv, False, command.directory
        elif redirection.operator in ("<", "<<<"):
            yield _names([redirection.target.text], interpreter), argv, False, outside


def _without_name(words: list[str]) -> list[str]:
    """A program's bare name is looked up on PATH, not here."""
    return words if words and "/" in words[0] else words[1:]


def _names(words: list[str], interpreter: re.Match[str] | None) -> Iterator[str]:
    # An option is no path, unless `--` has come before it.
    options_end = words.index("--") if "--" in words else len(words)
    for index, word in enumerate(words):
        if not word.startswith("-") or index > options_end:
            yield word
        if value := _VALUE.fullmatch(word):
            yield value[1] or value[2]
        yield from _paths_within(word, interpreter)


def _paths_within(text: str, interpreter: re.Match[str] | None) -> Iterator[str]:
    """In a sentence, only what starts at a root is a path; in code, more may be."""
    for found in _FRAGMENT.finditer(text):
        fragment, (start, end) = found[0], found.span()
        if fragment == "/" or fragment.startswith("//"):
            continue  # a division, a comment or the rest of a URL
        if not interpreter:
            is_path = fragment.startswith(_ROOTED)
        elif interpreter["shell"] or not fragment.isidentifier():
            is_path = True
        else:  # `open("secrets")`, but not `import secrets`
            is_path = not {text[start - 1 : start], text[end : end + 1]}.isdisjoint("'\"`")
        if is_path:
            yield fragment
