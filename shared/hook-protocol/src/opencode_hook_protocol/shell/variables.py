"""How a command changes the variables that programs, or the shell's search for them, depend on."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from .commands import Command
from .words import Part, Word, is_assignment
from .wrappers import may_split

_DECLARATIONS = frozenset({"declare", "export", "local", "readonly", "typeset", "unset"})
_READERS = frozenset({"getopts", "mapfile", "read", "readarray"})
_COMPARISONS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})
"""Inside `[[`, their operands are arithmetic."""
_SWITCHES = {
    "enable": re.compile(r".*"),
    "hash": re.compile(r"-\w*p.*"),
    "let": re.compile(r".*", re.S),
    "mapfile": re.compile(r"-\w*C.*", re.S),
    "readarray": re.compile(r"-\w*C.*", re.S),
    "read": re.compile(r"-\w*a.+", re.S),
    "set": re.compile(r"-[A-Za-z]*[ak].*|allexport|keyword"),
    "wait": re.compile(r"-\w*p.*"),
}
"""The arguments with which a builtin sets a variable, or changes what a program's name means."""

# zsh ties `path`, `fpath` and others to the variables in capitals.
_LOWER_CASE = re.compile(r"(?!\w*path\Z)[a-z][a-z0-9_]*")
_NUMBERS = re.compile(r"(?:[\d\s()+*/%<>=!&|^~?:,-]|\$[?#])*")
_NOT_ONLY_READING = re.compile(
    r"\$\(\(|\$\[|\$\{(?!#?(?:\w+|[@*#?$!-])(?:\[(?:[@*]|\d+)\])?"
    r"(?:\}|:?[-+?]|[#%/^,]|:[\d :-]+\}))"
)
"""Arithmetic may assign, and so may `${a:=b}`, a subscript, an offset, `${!a}` and `${a@P}`."""


def settings(command: Command) -> list[str]:
    """The assignments, and the arguments of `export` and its kin, that may reach a program."""
    if not command.argv:
        return [word.text for word in command.assignments if not _sets_a_private(word.text)]
    declared = command.arguments if command.program in _DECLARATIONS else ()
    return [*(word.text for word in command.assignments), *declared]


def hides_a_setting(command: Command) -> bool:
    """Whether it may change such a variable in a way that `settings` does not list."""
    texts = (*command.words, *(each.body or each.target for each in command.redirections))
    return (
        any(_may_assign(part) for word in texts for part in word.parts)
        or any(each.descriptor.startswith("{") for each in command.redirections)
        or (_head_assigns(command) if command.compound else _builtin_assigns(command))
    )


def _is_private(name: str) -> bool:
    """Whether no program inherits the variable, and it means nothing to the shell."""
    return _LOWER_CASE.fullmatch(name) is not None and name not in os.environ


def _sets_a_private(assignment: str) -> bool:
    name, _, value = assignment.partition("=")
    return _is_private(name.removesuffix("+")) and not value.startswith("(")


def _may_assign(part: Part) -> bool:
    if part.kind == "arithmetic":
        return not _NUMBERS.fullmatch(part.text[2:-1])
    return part.kind == "variable" and bool(_NOT_ONLY_READING.search(part.text.replace("\\\n", "")))


def _head_assigns(command: Command) -> bool:
    words = command.words
    if command.compound == "loop":
        return bool(words) and not _is_private(words[0].text)
    if command.compound == "test":
        return any(
            before.text == "-v"
            or (before.text in _COMPARISONS and not _NUMBERS.fullmatch(word.text))
            or (word.text in _COMPARISONS and not _NUMBERS.fullmatch(before.text))
            for before, word in pairwise(words)
        )
    return command.compound == "arithmetic"


def _builtin_assigns(command: Command) -> bool:
    program, arguments = command.program, command.argv[1:]
    if program in _DECLARATIONS:  # `export "A"=$b` is split into words, and `export A=$b` is not
        return any(
            word.computed and may_split(word) and (command.wrappers or not is_assignment(word))
            for word in arguments
        )
    if program in ("test", "["):
        return _may_test_a_subscript(arguments)
    if program == "printf":
        return any(_may_be_option(word, "-v") for word in arguments[:1])
    if program in _READERS and not all(map(_names_nothing_shared, arguments)):
        return True
    switch = _SWITCHES.get(program)
    return switch is not None and any(
        switch.fullmatch(word.text) or (_may_be_option(word, "") and not word.literal)
        for word in arguments
    )


def _names_nothing_shared(word: Word) -> bool:
    return word.literal and (_is_private(word.text) or not word.text[:1].isidentifier())


def _may_be_option(word: Word, option: str) -> bool:
    if word.literal:
        return word.text.startswith(option)
    return word.text != "$!" and word.text.startswith(tuple("-$`{*?["))


def _may_test_a_subscript(arguments: Sequence[Word]) -> bool:
    """`test -v 'a[PATH=1]'` assigns."""
    return any(may_split(word) and word.text not in ("$?", "$#") for word in arguments) or any(
        _may_be_option(before, "-v") and (word.computed or "[" in word.text)
        for before, word in pairwise(arguments)
    )
