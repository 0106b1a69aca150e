"""Programs that run another program, and those that run a script."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .commands import Redirection
from .words import Part, Word, is_assignment

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash"})


class Wrapper(NamedTuple):
    """How a wrapper is called. Each string lists options, with spaces between them."""

    switches: str = ""
    valued: str = ""
    inert: str = "--help --version"
    """With one of these it runs nothing."""
    moving: str = ""
    """Their value is the directory that the program runs in."""
    operands: int = 0
    """How many words stand between the options and the program."""
    assigns: bool = False


_WRAPPERS = {
    "!": Wrapper(assigns=True),
    "builtin": Wrapper(),
    "command": Wrapper("-p", inert="-v -V"),
    "coproc": Wrapper(assigns=True),
    "doas": Wrapper("-n", "-u"),
    "env": Wrapper(
        "- -i -0 -v --ignore-environment --null --debug",
        "-u -P --unset",
        moving="-C --chdir",
        assigns=True,
    ),
    "exec": Wrapper("-c -l", "-a"),
    "ionice": Wrapper("-t --ignore", "-c -n --class --classdata", "-p -P -u"),
    "nice": Wrapper("-0 -1 -2 -3 -4 -5 -6 -7 -8 -9", "-n --adjustment"),
    "nohup": Wrapper(),
    "setsid": Wrapper("-c -f -w --ctty --fork --wait"),
    "stdbuf": Wrapper("", "-i -o -e --input --output --error"),
    "sudo": Wrapper(
        "-A -b -E -H -k -n -P -S --background --non-interactive --preserve-env --set-home --stdin",
        "-C -g -p -T -u --group --prompt --user",
        "-e -K -l -v -V --edit --help --list --validate --version",
        moving="-D --chdir",
        assigns=True,
    ),
    "time": Wrapper(
        "-a -l -p -q -v --append --portability --quiet --verbose",
        "-f -o --format --output",
        assigns=True,
    ),
    "timeout": Wrapper(
        "-f -p -v --foreground --preserve-status --verbose",
        "-k -s --kill-after --signal",
        operands=1,
    ),
    "xargs": Wrapper(
        "-0 -i -o -p -r -t -x --exit --no-run-if-empty --null --replace --verbose",
        "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-chars --max-procs",
    ),
}
_SHELL_OPTION_WITH_VALUE = re.compile(r"[-+][A-Za-z]*[oO]|--rcfile|--init-file")


class Unwrapped(NamedTuple):
    argv: tuple[Word, ...]
    assignments: tuple[Word, ...]
    wrappers: tuple[tuple[Word, ...], ...]
    moves: tuple[Word, ...]
    """The directories that the wrappers change to."""
    certain: bool
    """False if a wrapper has an option that may change which word is the program."""


def name_of(word: Word) -> str:
    return word.text.rpartition("/")[2]


def unwrap(words: tuple[Word, ...]) -> Unwrapped:
    assignments: list[Word] = []
    wrappers: list[tuple[Word, ...]] = []
    moves: list[Word] = []
    index, certain, assigns, by_program = 0, True, True, False
    while index < len(words):
        word = words[index]
        # To `env`, any word with an equals sign is an assignment, however it was quoted.
        if assigns and ("=" in word.text if by_program else is_assignment(word)):
            certain = certain and not (by_program and may_split(word))
            assignments.append(word)
            index += 1
            continue
        wrapper = _WRAPPERS.get(name_of(word))
        if wrapper is None or word.computed:
            break
        end, options = _options(wrapper, words, index + 1)
        end += wrapper.operands
        if not options.keys().isdisjoint(wrapper.inert.split()):
            break
        familiar = f"{wrapper.switches} {wrapper.valued} {wrapper.moving}".split()
        certain = certain and all(option in familiar for option in options)
        certain = certain and not any(map(may_split, words[index + 1 : end]))
        # To bash, `time` is a keyword with one option, and `!` is none after an assignment.
        certain = certain and not (word.text == "time" and options.keys() - {"-p"})
        certain = certain and not (word.text == "!" and assignments)
        if end >= len(words):
            break
        moves += filter(None, map(options.get, wrapper.moving.split()))
        wrappers.append(words[index:end])
        index, assigns, by_program = end, wrapper.assigns, name_of(word) in ("env", "sudo")
    if by_program and index == len(words):  # `env A=1` runs nothing but itself
        index = words.index(wrappers.pop()[0])
    return Unwrapped(words[index:], tuple(assignments), tuple(wrappers), tuple(moves), certain)


def may_split(word: Word) -> bool:
    """Whether the shell may turn it into several words, or none."""
    return word.wild or any(
        part.kind != "text" and (not part.quote or "@" in part.text) for part in word.parts
    )


def _options(
    wrapper: Wrapper, words: Sequence[Word], index: int
) -> tuple[int, dict[str, Word | None]]:
    """Where the options that start at `index` end, and their values, as getopt reads them."""
    valued = f"{wrapper.valued} {wrapper.moving}".split()
    options: dict[str, Word | None] = {}
    while index < len(words) and words[index].text.startswith("-"):
        word = words[index]
        index += 1
        if word.text == "--":
            break
        if word.text.startswith("--"):
            option, _, value = word.text.partition("=")
        else:
            option, value = word.text, ""
            for end, letter in enumerate(word.text[1:], 2):
                option = f"-{letter}"
                options[option] = None
                if option in valued:
                    value = word.text[end:]
                    break
        options[option] = None
        if value:
            part = Part("variable" if word.computed else "text", value, "'")
            options[option] = word._replace(text=value, parts=(part,))
        elif option in valued and index < len(words):
            options[option] = words[index]
            index += 1
    return index, options


def script_of(argv: Sequence[Word], redirections: Sequence[Redirection]) -> Sequence[Word] | None:
    """The words that a shell, `eval` or `trap` runs as a script. None if they cannot be seen."""
    program, arguments = name_of(argv[0]), argv[1:]
    if program in ("eval", "trap"):
        arguments = arguments[1:] if arguments and arguments[0].text == "--" else arguments
        if program == "eval":
            return arguments
        return [word for word in arguments[:-1][:1] if not word.text.startswith("-")]
    index, letters = 0, set[str]()
    while index < len(arguments) and arguments[index].text.startswith(("-", "+")):
        option = arguments[index].text
        if option in ("--help", "--version"):
            return ()
        letters.update("" if option.startswith("--") else option)
        index += 2 if _SHELL_OPTION_WITH_VALUE.fullmatch(option) else 1
    operand = arguments[index : index + 1]
    if "c" in letters:
        return operand
    if operand and "s" not in letters and operand[0].text != "/dev/stdin":
        # A script in a file is a program like any other, but a computed word may be `-c`.
        return None if operand[0].computed else ()
    inputs = [r for r in redirections if r.operator[0] == "<" and r.descriptor in ("", "0")]
    if inputs and inputs[-1].operator.startswith("<<"):
        return [inputs[-1].body or inputs[-1].target]
    return None
