"""The card for the agent's questions, and what a typed answer to one means."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from opencode_hook_protocol import Question, Questions
from opencode_hook_protocol.text import visible

from .card import BaseCard, one_line
from .masking import Masker
from .why import UNSAID

NUMBERS = re.compile(r"#?[0-9]{1,3}(?:[ ,]+#?[0-9]{1,3})*")


class Unclear(Exception):
    """An answer that cannot be used. The message tells the person what to send instead."""


def typed_answer(question: Question, text: str) -> list[str]:
    """The labels that `text` names, by number or in full, or else the text itself."""
    text, labels = text.strip(), [option.label for option in question.options]
    if len(text) > 2 and text[0] in '"“' and text[-1] in '"”':
        return [text[1:-1]]
    if not text:
        raise Unclear("The answer was empty. Send an option's number, or your own words.")
    numbers = list(map(int, re.findall("[0-9]+", text))) if NUMBERS.fullmatch(text) else []
    if not numbers or not all(1 <= number <= len(labels) for number in numbers):
        named = [label for label in labels if label.casefold() == text.casefold()]
        return named if len(named) == 1 else [text]
    chosen = [labels[number - 1] for number in dict.fromkeys(numbers)]
    if text in labels and chosen != [text]:
        raise Unclear(
            f'That is both a number and a label. Send #{text} for the number, or "{text}" for the '
            "label."
        )
    if len(chosen) > 1 and not question.multiple:
        raise Unclear("This question takes one option. Send one number, or your own words.")
    return chosen


def _masked(question: Question, mask: Callable[[str], str]) -> Question:
    """Labels stay distinct, so that each maps back to its own."""
    options = {}
    for number, option in enumerate(question.options, 1):
        label = mask(option.label)
        while label in options:
            label += f" ({number})"
        options[label] = option.model_copy(
            update={"label": label, "description": mask(option.description)}
        )
    return Question(
        question=mask(question.question),
        header=mask(question.header),
        options=tuple(options.values()),
        multiple=question.multiple,
    )


@dataclass(frozen=True)
class QuestionCard(BaseCard[Questions]):
    kind: Literal["question"] = field(default="question", init=False)

    @classmethod
    def of(cls, asked: Questions, directory: Path, secrets: Sequence[str]) -> Self:
        mask = Masker(secrets, directory).prose
        fields = {
            "questions": tuple(_masked(question, mask) for question in asked.questions),
            "session_title": mask(asked.session_title),
        }
        return cls(asked.model_copy(update=fields | UNSAID), directory, mask, asked)

    @property
    def subject(self) -> str:
        return " ".join(question.question for question in self.request.questions)

    @property
    def title(self) -> str:
        return f"question: {one_line(self.subject, 140)}"

    @property
    def body(self) -> str:
        """The agent's text is quoted or kept to a line, so that it cannot pass for an option."""
        questions, blocks = self.request.questions, []
        for place, question in enumerate(questions, 1):
            name = f"Question {place} of {len(questions)}" if len(questions) > 1 else "Question"
            name += " (one or more)" if question.multiple else ""
            lines = [f"{name}: {one_line(question.header, sys.maxsize)}".rstrip()]
            lines += [f"> {line}" for line in visible(question.question).split("\n")]
            for number, option in enumerate(question.options, 1):
                words = ": ".join(filter(None, [option.label, option.description]))
                lines.append(f"{number}. {one_line(words, sys.maxsize)}")
            blocks.append("\n".join(lines))
        return "\n\n".join(blocks)

    def unmasked(self, answers: Sequence[Sequence[str]]) -> list[list[str]]:
        """`answers`, with each label of this card replaced by the one that the agent wrote."""
        real = []
        originals = (self.original or self.request).questions
        for shown, original, chosen in zip(self.request.questions, originals, answers, strict=True):
            pairs = zip(shown.options, original.options, strict=True)
            labels = {masked.label: option.label for masked, option in pairs}
            real.append([labels.get(text, text) for text in chosen])
        return real
