"""Follows a script's commands in order, with its variables, and gathers what they touch."""

import itertools
import os
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence

from opencode_hook_protocol.shell import Command, Directory, Script, Word

from .arguments import Arguments
from .find import handed_on, printed_by_find
from .programs import touches_of
from .touches import UNKNOWN, Budget, Touch
from .words import VARIABLE, Expander

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=")
_DECLARING = ("export", "declare", "local", "readonly", "typeset")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash")
_XARGS_VALUED = "-a -d -E -I -J -L -n -P -s --arg-file"


def touches_in(script: Script, workdir: str, budget: Budget) -> Iterator[tuple[str, Touch]]:
    """Each touch, with the directory that its path starts from."""
    run = _Run(workdir, budget)
    previous: dict[tuple[str, ...], Command] = {}
    for command in _heads_first(script.commands):
        yield from run.command(command, previous.get(command.within))
        previous[command.within] = command


def _heads_first(commands: Sequence[Command]) -> list[Command]:
    """The parser puts a loop after its body, which needs the loop's variable."""
    ordered: list[Command] = []
    for command in commands:
        index = len(ordered)
        while command.compound == "loop" and index and command.start <= ordered[index - 1].start:
            if len(ordered[index - 1].within) <= len(command.within):
                break
            index -= 1
        ordered.insert(index, command)
    return ordered


class _Run:
    def __init__(self, workdir: str, budget: Budget) -> None:
        self._workdir = workdir
        self._budget = budget
        self._values: dict[str, list[str]] = {}
        """Each value that a variable of the script's own may have by now."""
        self._printed: list[Touch] = []
        """The names that the last command wrote to a pipe."""

    def command(self, command: Command, previous: Command | None) -> Iterator[tuple[str, Touch]]:
        piped = previous is not None and previous.then in ("|", "|&")
        incoming, self._printed = self._printed if piped else [], []
        assigned: dict[str, list[str]] = {}
        for variables in self._bindings(command):
            here = self._directory(command.shell_directory, variables)
            there = self._directory(command.directory, variables)
            expander = Expander(variables, here, self._budget)
            for name, values in _assignments(command, expander, variables):
                assigned.setdefault(name, []).extend(values)
            yield from ((here, touch) for touch in _by_the_shell(command, expander))
            yield from (
                (there, t) for t in self._by_program(command, expander, there, incoming, piped)
            )
            # Even `echo` shows the names that a wildcard finds.
            yield from ((here, Touch(match, "look")) for match in expander.matches)
        conditional = bool(command.within) or (previous is not None and previous.then == "||")
        for name, values in assigned.items():
            earlier = self._values.get(name, []) if conditional and not command.compound else []
            self._values[name] = list(dict.fromkeys(earlier + values)) or [UNKNOWN]

    def _bindings(self, command: Command) -> Iterator[ChainMap[str, str]]:
        """Each way to give values to the variables that the command uses."""
        names: list[str] = []
        if self._values:
            words = [*command.words, *(each.body or each.target for each in command.redirections)]
            text = " ".join([*(word.text for word in words), *command.directory.steps, "$HOME"])
            used = {found[1] or found[2] for found in VARIABLE.finditer(text)}
            names = sorted(used & self._values.keys())
        for values in itertools.product(*(self._values[name] for name in names)):
            self._budget.spend()
            yield ChainMap(dict(zip(names, values, strict=True)), os.environ)

    def _directory(self, directory: Directory, variables: ChainMap[str, str]) -> str:
        path = self._workdir
        for step in directory.steps:
            path = Expander(variables, path, self._budget).step(step)
        return path

    def _by_program(
        self,
        command: Command,
        expander: Expander,
        directory: str,
        incoming: list[Touch],
        piped: bool,
    ) -> Iterator[Touch]:
        argv = [field for word in command.argv for field in expander.fields(word)]
        xargs = next((each for each in command.wrappers if each[0].text.endswith("xargs")), None)
        if xargs and argv:
            yield from _by_xargs(xargs, argv, directory, incoming)
        elif command.program in _SHELLS and Arguments(argv[1:], "-o").has("-c"):
            return  # the parser has read its script
        elif argv:
            documents = (r.body or r.target for r in command.redirections if "<<" in r.operator)
            touches = list(touches_of(argv, directory, "\n".join(map(expander.text, documents))))
            if piped and command.program == "rg" and "." not in argv and "--files" not in argv:
                touches = [touch for touch in touches if touch.path != "."]  # it reads the pipe
            yield from touches
            if command.then in ("|", "|&"):
                self._printed += _printed(command.program, argv[1:], touches, incoming)


def _assignments(
    command: Command, expander: Expander, variables: ChainMap[str, str]
) -> Iterator[tuple[str, list[str]]]:
    if command.compound == "loop" and command.words:
        name, *items = command.words
        yield name.text, [field for word in items for field in expander.fields(word)]
    elif command.program == "read":
        yield from ((name, [UNKNOWN]) for name in command.arguments)
    elif not command.argv or command.program in _DECLARING:
        for word in (*command.assignments, *command.argv[1:]):
            if found := _ASSIGNMENT.match(word.text):
                value = UNKNOWN if found[2] else expander.text(word)[found.end() :]
                variables[found[1]] = value  # the next word may use it
                yield found[1], [value]


def _by_the_shell(command: Command, expander: Expander) -> Iterator[Touch]:
    for redirection in command.redirections:
        for path in expander.fields(redirection.file) if redirection.file else ():
            yield Touch(path, "write" if redirection.writes else "read")
    for word in command.assignments if command.argv else ():  # `KEY=secrets/key make`
        if "/" in (value := expander.text(word).partition("=")[2]):
            yield Touch(value, "name")


def _printed(
    program: str, words: list[str], touches: list[Touch], incoming: list[Touch]
) -> list[Touch]:
    if program == "find":
        return printed_by_find(words)
    if program in ("echo", "printf", "ls"):
        return [Touch(word, "look") for word in Arguments(words).operands[program == "printf" :]]
    if program in ("grep", "rg", "git"):
        return [touch for touch in touches if touch.kind == "read"]
    return incoming if program in ("sort", "uniq", "head", "tail") else []


def _by_xargs(
    xargs: Sequence[Word], argv: list[str], directory: str, incoming: list[Touch]
) -> Iterator[Touch]:
    options = Arguments([word.text for word in xargs[1:]], _XARGS_VALUED, "-i")
    yield from (Touch(path, "read") for path in options.values("-a --arg-file"))
    marks = [mark or "{}" for mark in options.values("-I -J -i --replace")]
    argv = [word.replace(marks[-1], "{}") for word in argv] if marks else [*argv, "{}"]
    for touch in touches_of(argv, directory):
        if touch.path.startswith("{}"):
            yield from handed_on(touch, incoming)
        else:
            yield touch
