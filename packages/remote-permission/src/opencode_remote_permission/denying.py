"""Whether a deny or ask pattern names a command or a file, however that is spelled."""

import os
import re
import unicodedata
from collections.abc import Iterator

from opencode_hook_protocol.paths import folded, tidy, within
from opencode_hook_protocol.shell import MAX_PATH, Command, parse
from opencode_hook_protocol.wildcards import matches

from .allowing import model_of

MAX_HEAD = 32
"""So many words of assignments and wrappers are peeled off. A longer head is searched as text."""

_BETWEEN_COMMANDS = re.compile(r"[;&|\n(){}`]")
_QUOTING = re.compile(r"""\\\n|\$?['"]|\\""")


class Spellings:
    """The ways to write each command in a command line."""

    def __init__(self, command: str, workdir: str) -> None:
        script = parse(command)
        self._workdir = workdir
        self._lines = {line for each in script.commands for line in _lines(each)}
        doubtful = [_text(each) for each in script.commands if _head(each) > MAX_HEAD]
        if not script.understood:
            doubtful += _BETWEEN_COMMANDS.split(_QUOTING.sub("", command))
        self._doubtful = {" " + " ".join(piece.split()) for piece in doubtful}

    def match(self, pattern: str) -> bool:
        model = model_of(pattern)
        unquoted = _text(model) if model and not model.redirections else pattern
        return any(map(self._match, {pattern, unquoted}))

    def _match(self, pattern: str) -> bool:
        # Where the command is not understood, a program may start at any word.
        anywhere = (f"* {pattern}", f"*/{pattern}")
        return any(
            matches(line, pattern) or self._differs_in_case(line, pattern) for line in self._lines
        ) or any(matches(piece, each) for piece in self._doubtful for each in anywhere)

    def _differs_in_case(self, line: str, pattern: str) -> bool:
        respelled = _respelled(line, pattern)
        return respelled is not None and all(
            word == other or (word[0] != "-" and _is_one_file(word, other, self._workdir))
            for word, other in zip(line.split(), respelled.split(), strict=False)
        )


def names_the_file(pattern: str, path: str, directory: str) -> bool:
    """Whether the pattern matches another spelling that the disk takes for the same file."""
    respelled = _respelled(path, pattern)
    return respelled is not None and _is_one_file(path, respelled, directory)


def _text(command: Command) -> str:
    return " ".join(word.text for word in command.words)


def _head(command: Command) -> int:
    return len(command.words) - len(command.argv)


def _lines(command: Command) -> Iterator[str]:
    """From each assignment, wrapper and program on; with and without a path and redirections."""
    words = command.words
    firsts = {*command.assignments, *(each[0] for each in command.wrappers), *command.argv[:1]}
    head = _head(command)
    starts = [n for n, word in enumerate(words[:MAX_HEAD]) if word in firsts and n < head]
    redirections = [f"{each.operator} {each.target.text}" for each in command.redirections]
    yield from (f" {each}" for each in redirections)
    for start in [*starts, head] if command.argv else starts:
        first, *rest = (word.text for word in words[start:])
        # Where programs are on a disk that ignores case, `GIT` runs git.
        name = first if words[start] in command.assignments else first.rpartition("/")[2]
        for program in {first, name, name.lower()}:
            yield " ".join([program, *rest])
            if redirections:
                yield " ".join([program, *rest, *redirections])


def _respelled(text: str, pattern: str) -> str | None:
    """The text with the pattern's own spelling, if only case or Unicode form keeps them apart."""
    if not matches(folded(text), folded(pattern)):
        return None
    text, result = unicodedata.normalize("NFC", text), ""
    pieces = re.split(r"[*?]", pattern.removesuffix(" *"))
    for number, piece in enumerate(pieces, 1):
        end = r"\Z" if number == len(pieces) and piece and not pattern.endswith(" *") else ""
        found = re.search(re.escape(unicodedata.normalize("NFC", piece)) + end, text, re.I)
        if not found:
            return None
        result, text = result + text[: found.start()] + piece, text[found.end() :]
    return result + text


def _is_one_file(one: str, other: str, directory: str) -> bool:
    one, other = (tidy(os.path.join(directory, name)) for name in (one, other))
    return len(one) <= MAX_PATH and within(one, other)
