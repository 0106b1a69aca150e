"""What a card offers on one channel, and what a press or a typed text then means."""

import re
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from opencode_hook_protocol.text import visible

from ..card import Card
from ..questions import NUMBERS, QuestionCard, Unclear, typed_answer
from ..ticket import Answer
from ..why import brief
from .pages import Button

MAX_LABEL_CHARS = 36
STALE = "That button does not fit this card. Use one of those that it has now."


class Means(NamedTuple):
    """How a person can answer on a channel."""

    max_buttons: int
    has_forms: bool
    rationed: bool
    how_to_write: str


class Dialog(ABC):
    title: ClassVar[str]
    guide_room: ClassVar[int]
    """How much of a message is kept for `guide`, even if the request must be cut for that."""
    stepwise = False
    """An answer may come in parts, which the card shows and a restarted worker has forgotten."""

    def __init__(self, token: str, means: Means) -> None:
        self._token, self._means = token, means

    def _value(self, verb: str) -> str:
        return f"{verb}:{self._token}"

    @abstractmethod
    def buttons(self) -> list[Button]: ...

    @abstractmethod
    def guide(self) -> list[str]:
        """Lines that say how to answer where the buttons do not."""

    @abstractmethod
    def press(self, verb: str, text: str, by: str) -> Answer | None:
        """None if the answer is not yet complete. `text` is a form's. May raise `Unclear`."""

    @abstractmethod
    def write(self, text: str, by: str) -> Answer | None:
        """The same for a text that came without a button."""


class PermissionDialog(Dialog):
    title = "OpenCode asks for permission"
    guide_room = 0

    def __init__(self, card: Card, token: str, means: Means) -> None:
        super().__init__(token, means)
        self._offers_session = bool(card.scope_words)

    def buttons(self) -> list[Button]:
        """Allow and Deny come first, in the places where they are on every card."""
        buttons = [
            Button("Allow", "allow", self._value("allow")),
            Button("Deny", "deny", self._value("deny")),
        ]
        if self._offers_session:
            buttons.append(Button("Allow for this session", "plain", self._value("session")))
        if self._means.has_forms:
            form = "Reason for the agent"
            buttons.append(Button("Deny with a reason", "plain", self._value("reason"), form))
        return buttons

    def guide(self) -> list[str]:
        how = self._means.how_to_write
        return [f"To deny with a reason: {how}"] if how else []

    def press(self, verb: str, text: str, by: str) -> Answer:
        if verb == "allow":
            return Answer(True, by)
        if verb == "session" and self._offers_session:
            return Answer(True, by, scope="session")
        if verb in ("deny", "reason"):
            return self.write(text, by)
        raise Unclear(STALE)

    def write(self, text: str, by: str) -> Answer:
        reason = visible(text.strip().replace("\r\n", "\n"))
        return Answer(False, by, f"Denied by {by}, who says: {reason}" if reason else "")


class QuestionDialog(Dialog):
    """The card shows every question, and its buttons are for the first that has no answer."""

    title = "OpenCode has a question"
    guide_room = 500

    def __init__(self, card: QuestionCard, token: str, means: Means) -> None:
        super().__init__(token, means)
        self._questions = card.request.questions
        self.stepwise = len(self._questions) > 1 or self._questions[0].multiple
        self._answers: dict[int, list[str]] = {}
        self._ticked: list[set[int]] = [set() for _ in self._questions]

    def _unanswered(self) -> list[int]:
        return [place for place in range(len(self._questions)) if place not in self._answers]

    def _current(self) -> int:
        return min(self._unanswered(), default=len(self._questions) - 1)

    def buttons(self) -> list[Button]:
        """All of the options or none, since a part of them would steer the choice."""
        place, means = self._current(), self._means
        options = self._option_buttons(place)
        write = Button("Write an answer", "plain", self._value(f"write{place}"), "Your answer")
        form = [write] if means.has_forms else []
        # Each tick redraws the card, which a rationed channel cannot afford.
        too_dear = means.rationed and self._questions[place].multiple
        return form if too_dear or len(options + form) > means.max_buttons else options + form

    def _option_buttons(self, place: int) -> list[Button]:
        question, buttons = self._questions[place], []
        for index, option in enumerate(question.options):
            ticked = index in self._ticked[place]
            verb = "untick" if ticked else "tick" if question.multiple else "pick"
            label = brief(f"{'✓ ' * ticked}{index + 1}. {option.label}", MAX_LABEL_CHARS)
            buttons.append(Button(label, "plain", self._value(f"{verb}{place}.{index}")))
        if buttons and question.multiple:
            buttons.append(Button("Done", "allow", self._value(f"done{place}")))
        return buttons

    def guide(self) -> list[str]:
        place, how = self._current(), self._means.how_to_write
        question, lines = self._questions[place], []
        if len(self._questions) > 1:
            lines.append(f"Now answer question {place + 1} of {len(self._questions)}.")
        numbers = "numbers, such as 1,2," if question.multiple else "a number"
        what = f"{numbers} or your own words" if question.options else "your own words"
        lines.append(f"To answer with {what}: {how or 'Press Write an answer.'}")
        if how and len(self._unanswered()) > 1:
            lines.append("To answer all that are left at once, write a line for each.")
        return lines

    def press(self, verb: str, text: str, by: str) -> Answer | None:
        """A button names its question, so a second press on it cannot answer the next one."""
        found = re.fullmatch(r"([a-z]+)([0-9]+)(?:\.([0-9]+))?", verb)
        if not found or (place := int(found[2])) >= len(self._questions):
            raise Unclear(STALE)
        action, index = found[1], int(found[3] or -1)
        question, ticked = self._questions[place], self._ticked[place]
        labels = [option.label for option in question.options]
        if action == "write":
            chosen = [labels[each] for each in sorted(ticked)] + typed_answer(question, text)
            self._answers[place] = list(dict.fromkeys(chosen))
        elif action == "done":
            if not ticked:
                raise Unclear("Choose at least one option, and then press Done.")
            self._answers[place] = [labels[each] for each in sorted(ticked)]
        elif not 0 <= index < len(labels):
            raise Unclear(STALE)
        elif action == "pick":
            self._answers[place] = [labels[index]]
        elif action == "tick":
            ticked.add(index)
        elif action == "untick":
            ticked.discard(index)
        return self._complete(by)

    def write(self, text: str, by: str) -> Answer | None:
        places = self._unanswered()
        parts = [line for line in text.splitlines() if line.strip()]
        if all(NUMBERS.fullmatch(part.strip()) for part in text.split(";")):
            parts = text.split(";")
        if len(parts) != len(places):
            places, parts = [self._current()], [text]
        pairs = zip(places, parts, strict=True)
        self._answers |= {at: typed_answer(self._questions[at], part) for at, part in pairs}
        return self._complete(by)

    def _complete(self, by: str) -> Answer | None:
        if self._unanswered():
            return None
        return Answer(True, by, answers=[chosen for _, chosen in sorted(self._answers.items())])


def dialog_for(card: Card | QuestionCard, token: str, means: Means) -> Dialog:
    if card.kind == "question":
        return QuestionDialog(card, token, means)
    return PermissionDialog(card, token, means)
