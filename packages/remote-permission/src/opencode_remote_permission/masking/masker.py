"""Gathers what may be a secret, drops what must stay in sight, and replaces the rest."""

import os
import re
from collections.abc import Iterable, Iterator

from . import arguments, diffs, formats, labels
from .commands import Reading
from .labels import Syntax
from .sight import Spans, names_a_path, reads_as_code
from .uses import Uses
from .values import STEMS, Span, fits, fits_in_code, is_distinctive, label_of

MIN_KNOWN_CHARS = 6
TYPED = "(typed, not a mask)"

# Any letter may be a look-alike from another alphabet.
_LETTERS = "".join(rf"(?:[{letter}{letter.upper()}]|[^\x00-\x7f])" for letter in "masked")
_IMITATION = re.compile(rf"\[{_LETTERS}(?:(?<!\w\[......)|[: ][^\]\n]{{1,20}})\]")
_ORIGIN = re.compile(r"\w+://(?:[^/@]*@)?[^/?]*/?")
_PIECE = re.compile(r"""[^\s'"]{6,}""")
_MARKUP = re.compile(r"[*`]{1,3}(?=:)|(?<=:)[*`]{1,3}(?= )|(?:(?<=: )|(?<=:\*\* ))[*`]{1,3}")
"""Agents write Markdown, which stands between a name and its value in `**Password:** value`."""
_MAY_HOLD_A_PLACE = re.compile(rf"(?:{STEMS})(?<!pat)(?<!pin)|sudo -s")


class Masker:
    """Masks the texts of one message, in which one value always gets the same mask.

    A mask's tag is drawn at random and says nothing of the value, so no guess can be checked.
    """

    def __init__(
        self, secrets: Iterable[str] = (), directory: str | os.PathLike[str] = "."
    ) -> None:
        """`secrets` are the channels' own. Relative paths start from `directory`."""
        own = (_ORIGIN.sub("", each, count=1) if _ORIGIN.match(each) else each for each in secrets)
        self._own = {each for each in own if len(each) >= MIN_KNOWN_CHARS}
        self._variables = {
            value
            for name, value in os.environ.items()
            if (label := label_of(name)) and name != "PWD"
            if fits(label, value) and (is_distinctive(value) or len(value) >= 16)
        }
        self._directory = os.fspath(directory)
        self._masks: dict[str, str] = {}
        self._tags: set[str] = set()

    def prose(self, text: str) -> str:
        """A title, a path, a URL or an agent's words."""
        plain = _MARKUP.sub(lambda found: " " * len(found[0]), text)
        readings = dict.fromkeys((text, plain))
        return self._replace(text, [s for each in readings for s in self._in_text(each, "prose")])

    def field(self, name: str, text: str) -> str:
        """A tool's argument, whose name may say that all of it is a secret."""
        whole = _hideable(text, {(0, len(text))}) if fits_in_code(label_of(name), text) else []
        whole = [span for span in whole if not names_a_path(text, *span, self._directory)]
        return self._replace(text, whole or self._in_text(text, "prose"))

    def diff(self, text: str, path: str = "") -> str:
        """A unified diff. `path` is the file's name, for a diff that has no header."""
        return "".join(
            self._replace(part, self._in_text(diffs.without_signs(part), diffs.syntax_of(name)))
            for name, part in diffs.files(text, path)
        )

    def command(self, text: str) -> str:
        spans = set(self._candidates(text, "prose"))
        # Most commands hold no secret, and parsing a long one takes milliseconds.
        if not (spans or arguments.HINT.search(text) or _MAY_HOLD_A_PLACE.search(text.lower())):
            return self._replace(text, [])
        reading = Reading(text)
        return self._replace(
            text,
            [
                (start, end)
                for start, end in _hideable(text, spans.union(reading.secrets()))
                if reading.may_hide(start, end)
                and not names_a_path(text, start, end, reading.directory(start, self._directory))
            ],
        )

    def _in_text(self, text: str, syntax: Syntax) -> list[Span]:
        spans = set(self._candidates(text, syntax))
        position = 0
        while syntax != "code" and (hint := arguments.HINT.search(text, position)):
            start = text.rfind("\n", 0, hint.start()) + 1
            position = text.find("\n", hint.end()) % (len(text) + 1)
            found = arguments.in_line(text, start, position)
            # In a sentence, the word after an option is as often the next word of the sentence.
            spans.update(s for s in found if syntax != "prose" or is_distinctive(text[slice(*s)]))
        return [s for s in _hideable(text, spans) if not names_a_path(text, *s, self._directory)]

    def _candidates(self, text: str, syntax: Syntax) -> Iterator[Span]:
        yield from formats.credentials(text)
        yield from labels.labelled(text, syntax)
        yield from _occurrences(text, self._variables)
        if self._masks:  # a pattern repeats a part of the command, without the part's context
            for piece in _PIECE.finditer(text):
                if piece[0] in self._masks and is_distinctive(piece[0]):
                    yield piece.span()

    def _replace(self, text: str, spans: list[Span]) -> str:
        pieces, position = [], 0
        # An agent cannot choose a channel's secret, and nothing is a reason to send one out.
        for start, end in Spans([*spans, *_occurrences(text, self._own)]).merged:
            pieces += [_mark_imitations(text[position:start]), self._mask_of(text[start:end])]
            position = end
        return "".join([*pieces, _mark_imitations(text[position:])])

    def _mask_of(self, value: str) -> str:
        while value not in self._masks:
            if (tag := os.urandom(3).hex()) not in self._tags:
                self._tags.add(tag)
                self._masks[value] = f"[masked:{tag}]"
        return self._masks[value]


def mask(text: str, secrets: Iterable[str] = ()) -> str:
    """Plain prose with its secrets masked. `secrets` are the channels' own."""
    return Masker(secrets).prose(text)


def _occurrences(text: str, values: Iterable[str]) -> Iterator[Span]:
    for value in values:
        start = text.find(value)
        while start >= 0:
            yield start, start + len(value)
            start = text.find(value, start + len(value))


def _hideable(text: str, spans: set[Span]) -> list[Span]:
    if not spans:
        return []
    hosts, uses = Spans(labels.hosts(text)), Uses(text)
    certain = set(formats.credentials(text))
    return [
        (start, end)
        for start, end in spans
        if not hosts.overlap(start, end)
        and not reads_as_code(text[start:end])
        and not text.startswith(("$(", "${"), end - 1)
        and ((start, end) in certain or not uses.need(start, end))
    ]


def _mark_imitations(text: str) -> str:
    """To a shell `[masked:1]` is a glob, so a typed one must not pass for ours."""
    return _IMITATION.sub(rf"\g<0>{TYPED}", text)
