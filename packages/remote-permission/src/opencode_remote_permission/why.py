"""Why something is asked: other people's words, for the foot of a card."""

import socket
from collections.abc import Callable

from opencode_hook_protocol import Asking
from opencode_hook_protocol.text import visible

MAX_QUOTE_CHARS = 160
UNSAID = dict.fromkeys(("last_prompt", "agent_text", "started_text"), "")
"""The fields that a card's request goes without, since they are masked only when they are shown."""


def brief(text: str, limit: int, *, end: bool = False) -> str:
    """The start of `text`, or its end, on one line."""
    line = visible(" ".join(text.split()))
    if len(line) <= limit:
        return line
    return f"…{line[1 - limit :]}" if end else f"{line[: limit - 1]}…"


def machine() -> str:
    return brief(socket.gethostname(), 64)


def why_lines(asking: Asking, mask: Callable[[str], str]) -> list[str]:
    """The most telling first, since a full card drops the last."""

    def quote(text: str, *, end: bool = False) -> str:
        # Masked before it is cut, since half a secret is not recognised.
        words = brief(mask(text), MAX_QUOTE_CHARS, end=end)
        return "“" + words.replace("“", '"').replace("”", '"') + "”"

    lines = [f"Machine: {machine()}"]
    if asking.started_by:
        plugin = brief(asking.started_by, 40)
        lines.append(f"Not you but {plugin} started this turn: {quote(asking.started_text)}")
    if asking.last_prompt.strip():
        lines.append(f"Your last prompt: {quote(asking.last_prompt)}")
    if asking.agent_text.strip():
        lines.append(f"The agent says: {quote(asking.agent_text, end=True)}")
    return lines
