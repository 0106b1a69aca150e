"""Fits a request into a service's messages."""

from collections.abc import Callable
from typing import NamedTuple

from ..card import Card, shorten

MAX_PARTS = 8
"""More would bury the card, and run into the services' rate limits."""
TITLE_ROOM = 120
"""What a service whose limit covers the title too has to set aside for it."""


class Page(NamedTuple):
    """One message. Its text is shown literally."""

    title: str
    text: str
    file_url: str = ""


class Room(NamedTuple):
    """How much text a message holds, and how its service measures that."""

    limit: int
    size: Callable[[str], int]

    def holds(self, text: str) -> bool:
        return len(text) <= self.limit and self.size(text) <= self.limit

    def fit(self, card: Card, note: str) -> str:
        """The note comes first, since a notification shows only its first lines."""
        head = f"{note}\n{card.heading}\n\n".lstrip()
        return head + shorten(card.body, self.limit - self.size(head), self.size)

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
