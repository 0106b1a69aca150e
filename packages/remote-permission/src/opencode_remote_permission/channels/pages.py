"""Fits a request into a service's messages."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from ..card import MARGIN, Card, shorten
from ..notice import Notice
from ..questions import QuestionCard

MAX_PARTS = 8
"""More would bury the card, and run into the services' rate limits."""
TITLE_ROOM = 120
"""What a service whose limit covers the title too has to set aside for it."""


class Button(NamedTuple):
    label: str
    """It may be the agent's words, so it is shown literally. At most 36 characters."""
    style: Literal["allow", "deny", "plain"]
    value: str
    """What it sends back: at most 64 ASCII characters, of the form VERB:TOKEN."""
    form: str = ""
    """If not empty, the title of a text field whose text goes with the press."""


class Page(NamedTuple):
    """One message. Its text is shown literally."""

    title: str
    text: str
    file_url: str = ""
    alert: bool = False
    """It should ring even if it has no buttons: a notice, or a question to answer by typing."""


class Room(NamedTuple):
    """How much text a message holds, and how its service measures that."""

    limit: int
    size: Callable[[str], int]

    def holds(self, text: str) -> bool:
        return len(text) <= self.limit and self.size(text) <= self.limit

    def fit(self, card: Card | QuestionCard | Notice, note: str) -> str:
        """The note comes first, since a notification shows only its first lines."""
        head = f"{note}\n{card.heading}\n\n".lstrip()
        return head + shorten(card.body, self.limit - self.size(head), self.size)

    def with_foot(self, text: str, lines: Sequence[str]) -> str:
        """`text`, and below it those of `lines` that there is room for."""
        gap = "\n\n"
        for line in lines:
            if self.holds(longer := f"{text}{gap}{MARGIN} {line}"):
                text, gap = longer, "\n"
        return text

    def split(self, text: str) -> list[str] | None:
        """Parts that join to `text`, or None if that takes more than `MAX_PARTS`."""
        parts: list[str] = []
        while text:
            if len(parts) == MAX_PARTS:
                return None
            end = min(len(text), self.limit)
            while (size := self.size(text[:end])) > self.limit:
                end = end * self.limit // size
            if end < len(text):
                end = text.rfind("\n", end // 2, end) + 1 or end
            parts.append(text[:end])
            text = text[end:]
        return parts
