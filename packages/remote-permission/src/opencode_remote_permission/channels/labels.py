"""Fits labels and buttons into a chat's limits."""

from collections.abc import Sequence

from .chat import utf16_size
from .pages import Button


def clip(label: str, limit: int) -> str:
    """At most `limit` UTF-16 units. The services refuse a whole message for one long label."""
    if utf16_size(label) <= limit:
        return label
    return label.encode("utf-16-le")[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"


def rows(buttons: Sequence[Button], most: int, width: float = float("inf")) -> list[list[Button]]:
    """In order, `most` to a row, or fewer if an equal share of `width` would cut a label."""
    filled: list[list[Button]] = []
    for button in buttons:
        row = [*filled[-1], button] if filled else []
        if 0 < len(row) <= most and len(row) * max(len(each.label) for each in row) <= width:
            filled[-1] = row
        else:
            filled.append([button])
    return filled
