"""Whether allow patterns cover all that a shell command does."""

import functools
from collections.abc import Mapping, Sequence

from opencode_hook_protocol.shell import (
    Command,
    Redirection,
    Word,
    hides_a_setting,
    parse,
    settings,
)
from opencode_hook_protocol.wildcards import matches

EVERYTHING = "*"
_NEED_NO_RULE = ("cd", "pushd", "popd", "[")
"""These start no program, and a host may leave them out of what it asks about."""


def covering(patterns: Mapping[str, int], command: str, asked: Sequence[str]) -> set[int]:
    """The numbers of the patterns that cover the command together; none if a part is left over.

    `asked` is the host's own reading of the command, which must be covered as well.
    """
    script = parse(command)
    if not (command and asked and script.understood):
        return set()
    numbers = [
        next((n for pattern, n in patterns.items() if _covers(pattern, part)), 0)
        for part in script.commands
        if not _is_harmless(part)
    ]
    numbers += [
        next((n for pattern, n in patterns.items() if matches(text, pattern)), 0)
        for text in asked
        # 2.x asks about this piece of `(cd folder) 2>/dev/null`, which allowlist may put first.
        if text != "2>/dev/null"
    ]
    return set(numbers) if all(numbers) else set()


@functools.lru_cache(maxsize=1024)
def model_of(pattern: str) -> Command | None:
    """The pattern read as one simple command, if it is one."""
    script = parse(pattern)
    outer = [command for command in script.commands if not command.within]
    is_simple = len(outer) == 1 and not outer[0].compound and "syntax" not in script.doubts
    return outer[0] if is_simple else None


def _is_harmless(part: Command) -> bool:
    if settings(part) or hides_a_setting(part) or any(map(_needs_cover, part.redirections)):
        return False
    if part.compound:  # the commands inside it are parts of their own
        return part.compound != "function"
    if not part.argv:  # `$(<file)` reads a file with no program
        return not any(each.file and not each.writes for each in part.redirections)
    return not _wrappers(part) and part.argv[0].text in _NEED_NO_RULE


def _needs_cover(redirection: Redirection) -> bool:
    """Whether it may write to a file, or open a connection as bash does for `/dev/tcp`."""
    file = redirection.file
    if file is None or file.text == "/dev/null":
        return False
    if redirection.writes or file.text.startswith(("/dev/tcp/", "/dev/udp/")):
        return True
    return (file.computed or file.wild) and not file.text.startswith("<(")


def _covers(pattern: str, part: Command) -> bool:
    if pattern == EVERYTHING:
        return True
    if part.compound or hides_a_setting(part):
        return False
    # A here-document is not a word, so it is matched only in what the host lists.
    model = model_of(pattern.partition("<<")[0])
    if model is None:  # such as `git commit -m "*`: it spells no variable, wrapper or redirection
        model = model_of(pattern.partition(" ")[0] + " *")
        if not matches(" ".join(word.text for word in part.words), _unquoted(pattern)):
            return False
    return (
        model is not None
        and matches(_line(part.words), _line(model.words))
        and all(any(matches(each, own) for own in settings(model)) for each in settings(part))
        and _covers_the_program(model, part)
        and _covers_the_writes(model, part)
    )


def _unquoted(pattern: str) -> str:
    return pattern.replace('"', "").replace("'", "")


def _line(words: Sequence[Word]) -> str:
    """Without quotes or a leading `!`. A space inside a word is not one between two words."""
    return " ".join(word.text.replace(" ", "\0") for word in words).removeprefix("! ")


def _wrappers(command: Command) -> list[tuple[Word, ...]]:
    return [wrapper for wrapper in command.wrappers if wrapper[0].text != "!"]


def _covers_the_program(model: Command, part: Command) -> bool:
    """A `*` in `CI=* pytest *` or `timeout * pytest *` must not swallow another program."""
    if not (model.argv and part.argv):
        return not part.argv
    if model.argv[0].text == "*":
        return True
    spelled, wrappers = len(_wrappers(model)), _wrappers(part)
    if len(wrappers) < spelled:
        return False
    rest = [*(word for wrapper in wrappers[spelled:] for word in wrapper), *part.argv]
    program, own = rest[0].text, model.argv[0].text
    return (
        ("/" in own or "/" not in program)
        and _covers_the_path(own, program)
        and matches(_line(rest), _line(model.argv))
    )


def _covers_the_path(pattern: str, path: str) -> bool:
    """`scripts/*` does not mean `scripts/../../x`."""
    climbs = path.split("/").count("..") > pattern.split("/").count("..")
    return pattern == "*" or (matches(path, pattern) and not climbs)


def _covers_the_writes(model: Command, part: Command) -> bool:
    spelled = list(filter(_needs_cover, model.redirections))
    if _quotes_an_arrow(part) and not (any(r.writes for r in spelled) or _quotes_an_arrow(model)):
        return False
    return all(
        any(_covers_the_redirection(own, each) for own in spelled)
        for each in filter(_needs_cover, part.redirections)
    )


def _covers_the_redirection(own: Redirection, redirection: Redirection) -> bool:
    target, pattern = redirection.target, own.target.text
    return (
        (own.operator == redirection.operator or (own.operator == ">" and redirection.writes))
        and (not (target.computed or target.wild) or pattern in ("*", target.text))
        and _covers_the_path(pattern, target.text)
    )


def _quotes_an_arrow(command: Command) -> bool:
    """A program may hand text to a shell that is not seen here, as `ssh host 'a > b'` does."""
    texts = (*command.words, *(each.body or each.target for each in command.redirections))
    parts = (part for word in texts for part in word.parts)
    return any(part.kind == "text" and part.quote and ">" in part.text for part in parts)
