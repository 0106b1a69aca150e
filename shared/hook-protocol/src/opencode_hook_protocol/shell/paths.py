"""The paths that a shell command plainly names.

Every word but an option counts as a path, since only the program knows which are. This reads text
and runs nothing: globs, the command's own variables and whatever a script does stay unseen.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from .commands import Command, Redirection
from .directories import MAX_PATH, Directory, locate
from .reader import parse

_FRAGMENT = re.compile(r"""[^\s;&|<>()`'"=,:\[\]]++""")
_ROOTED = ("/", "~", "$HOME", "${HOME}", "$XDG_")
_VALUE = re.compile(r"-*+\w[\w-]*+=(.+)|-\w(/.+)")
_INTERPRETER = re.compile(r"(?P<shell>(?:ba|z|da|k|fi)?sh|eval)|python[\d.]*|node|bun|perl|ruby")


class NamedPath(NamedTuple):
    path: str
    """Absolute, but with its `..` and its links unresolved."""
    words: list[str]
    """The simple command that names it, from the program on."""
    redirected: bool
    """Whether it follows `>` or the like."""


def named_paths(command: str, workdir: str) -> Iterator[NamedPath]:
    """Also for a command that is not understood, and by the best guess at each directory."""
    script = parse(command)
    guesses: dict[Directory, str] = {}
    for each in script.commands:
        argv = [word.text for word in each.argv]
        if each.compound == "test":
            argv = ["[[", *(word.text for word in each.words)]
        names = dict.fromkeys(_names(each, broken="syntax" in script.doubts))
        written = [r.target.text for r in each.redirections if r.writes]
        # The shell opens the redirections before a wrapper such as `env -C` moves.
        groups = [(False, names, place) for place in {each.directory: 0, each.shell_directory: 0}]
        for redirected, group, directory in (*groups, (True, written, each.shell_directory)):
            if directory not in guesses:
                guesses[directory] = directory.guess(workdir)
            for name in group:
                if 0 < len(name) <= MAX_PATH and "\0" not in name:
                    yield NamedPath(locate(name, guesses[directory]), argv, redirected)


def _names(command: Command, *, broken: bool) -> Iterator[str]:
    """What may be a path among a command's words and inputs."""
    # A program's name is looked up on PATH, not here.
    programs = {id(words[0]) for words in (*command.wrappers, command.argv) if words}
    words = [w.text for w in command.words if id(w) not in programs or "/" in w.text or broken]
    words += [r.target.text for r in command.redirections if _is_input(r)]
    # An option is no path, unless `--` has come before it.
    options_end = words.index("--") if "--" in words else len(words)
    for index, word in enumerate(words):
        if not word.startswith("-") or index > options_end:
            yield word
        if value := _VALUE.fullmatch(word):
            yield value[1] or value[2]
    # Not only as the first word: `uv run python -c ...`, `docker exec x sh -c ...`
    interpreters = (_INTERPRETER.fullmatch(os.path.basename(word.text)) for word in command.argv)
    interpreter = next(filter(None, interpreters), None)
    for text in (*words, *(r.body.text for r in command.redirections if r.body)):
        yield from _paths_within(text, interpreter)


def _is_input(redirection: Redirection) -> bool:
    return redirection.operator in ("<", "<<<")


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
