"""The card that says that a turn has finished or failed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from opencode_hook_protocol import TurnEnded
from opencode_hook_protocol.text import visible

from .card import fact_lines, session_name
from .masking import Masker
from .why import machine

LONG_TURN_SECONDS = 60


def is_news(turn: TurnEnded, *, answered_remotely: bool) -> bool:
    """Whether the person may be away, and so wants a message on the phone."""
    return turn.outcome == "failed" or answered_remotely or turn.seconds > LONG_TURN_SECONDS


@dataclass(frozen=True)
class Notice:
    """The end of a top-level turn, with its credentials masked."""

    kind: Literal["finished", "failed"]
    id: str
    session: str
    session_title: str
    directory: Path
    text: str
    """The agent's last words."""
    error: str
    seconds: float
    news: bool = True
    """If not, it is only for a program: a short turn, which the person has probably watched."""

    @classmethod
    def of(cls, turn: TurnEnded, directory: Path, secrets: Sequence[str], *, news: bool) -> Self:
        mask = Masker(secrets, directory).prose
        return cls(
            kind="failed" if turn.outcome == "failed" else "finished",
            id=f"turn_{os.urandom(12).hex()}",
            session=turn.session,
            session_title=mask(turn.title),
            directory=directory,
            text=mask(turn.text),
            error=mask(turn.error),
            seconds=turn.seconds,
            news=news,
        )

    @property
    def title(self) -> str:
        minutes, seconds = divmod(round(self.seconds), 60)
        took = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
        return f"OpenCode {self.kind} after {took}"

    @property
    def heading(self) -> str:
        session = session_name(self.session_title, self.session)
        return fact_lines(
            {"Project": str(self.directory), "Session": session, "Machine": machine()}
        )

    @property
    def body(self) -> str:
        """Others' words are quoted line by line, so that none can pass for the card's own."""
        quotes = {"The error": self.error, "The agent's last words": self.text}
        blocks = [
            f"{label}:\n> " + visible(text.strip().replace("\t", "    ")).replace("\n", "\n> ")
            for label, text in quotes.items()
            if text.strip()
        ]
        return "\n\n".join(blocks) or "The agent said nothing."
