"""Who wrote each message on an ntfy topic, and which cards were open when it came.

Several OpenCode processes, on several machines, may share a topic. All of them read the same
messages, so they agree on this without talking to each other. The server may swap two messages that
come at the same instant, but nobody answers a card that fast.
"""

from collections import deque
from typing import Any, Literal

from .base import LATE

Message = dict[str, Any]
OURS = "robot"
"""The first tag of all that is sent from here; the apps show an emoji. A card's code follows it.
A sequence id would not do, since older servers drop it."""
ASKING_PRIORITY = 4
"""Only a card that awaits its answer has it."""
REMEMBERED = 5000


def kind_of(message: Message) -> Literal["ours", "words", "unreadable"]:
    """Only bare text is a person's words: the apps' own test notification has a title."""
    # Earlier versions of this plugin set no tag.
    if OURS in message.get("tags", ()) or "sequence_id" in message:
        return "ours"
    if message.get("message") == LATE:
        return "ours"
    extras = ("title", "attachment", "actions", "encoding")
    return "unreadable" if any(message.get(extra) for extra in extras) else "words"


class Topic:
    def __init__(self) -> None:
        self._buttons_by_code: dict[str, list[str]] = {}
        self._taps: deque[str] = deque(maxlen=REMEMBERED)
        self._seen: deque[str] = deque(maxlen=REMEMBERED)

    def is_new(self, message: Message) -> bool:
        """The server sends some messages again when a dropped line returns."""
        if message["id"] in self._seen:
            return False
        self._seen.append(message["id"])
        return True

    def open_codes(self) -> set[str]:
        return set(self._buttons_by_code)

    def note_card(self, message: Message) -> None:
        match message.get("tags"):
            case [first, code] if first == OURS:
                self._buttons_by_code.pop(code, None)
                buttons = [action.get("body", "") for action in message.get("actions", ())]
                # From the cache, a tap may come before a card of the same second.
                tapped = any(button in self._taps for button in buttons)
                if message.get("priority") == ASKING_PRIORITY and not tapped:
                    self.note_open(code, buttons)

    def note_open(self, code: str, buttons: list[str]) -> None:
        self._buttons_by_code.setdefault(code, buttons)
        if len(self._buttons_by_code) > REMEMBERED:
            del self._buttons_by_code[next(iter(self._buttons_by_code))]

    def note_tap(self, button: str) -> None:
        """No message follows a tap that ends a request. If more is asked, the card comes again."""
        self._taps.append(button)
        self._buttons_by_code = {
            code: buttons
            for code, buttons in self._buttons_by_code.items()
            if button not in buttons
        }
