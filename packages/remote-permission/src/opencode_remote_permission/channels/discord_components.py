"""Cards and forms as Discord's components, and what comes back from them."""

import re
from collections.abc import Sequence
from typing import Any

from .chat import utf16_size
from .labels import clip, rows
from .pages import TITLE_ROOM, Button, Page, Room

MAX_CONTENT = 2000
MAX_ROWS = PER_ROW = 5
MAX_LABEL, MAX_FORM_TITLE, MAX_CUSTOM_ID = 80, 45, 100
ROW, BUTTON, TEXT_INPUT, LABEL = 1, 2, 4, 18
PARAGRAPH = 2
STYLES = {"plain": 2, "allow": 3, "deny": 4}
NO_EMBEDS, EPHEMERAL, SILENT = 1 << 2, 1 << 6, 1 << 12
NO_PINGS: dict[str, Any] = {"allowed_mentions": {"parse": []}}
BEFORE_FORM = "§"
"""Not ASCII, so it is in no button's value."""


def _inert(text: str) -> str:
    """A zero-width space after each backtick, so that no text can close its code block."""
    return text.replace("`", "`\u200b")


ROOM = Room(MAX_CONTENT - TITLE_ROOM, lambda text: utf16_size(_inert(text)))


def _button(button: Button) -> dict[str, Any]:
    """It carries its form's title, since the process that hears a press may not have sent it."""
    custom_id = button.value + (BEFORE_FORM + button.form if button.form else "")
    return {
        "type": BUTTON,
        "label": clip(button.label, MAX_LABEL),
        "style": STYLES[button.style],
        "custom_id": clip(custom_id, MAX_CUSTOM_ID),
    }


def pressed(data: Any) -> tuple[str, str]:
    """The button's value, and its form's title if it has one."""
    value, _, title = data["custom_id"].partition(BEFORE_FORM)
    return value, title


def message(page: Page, buttons: Sequence[Button]) -> dict[str, Any]:
    block = f"\n```\n{_inert(page.text)}\n```"
    title = re.sub(r"[\\`*_~|<>\[\]#@]|:(?=\S)", r"\\\g<0>", page.title)
    return {
        "content": clip(title, MAX_CONTENT - utf16_size(block)) + block,
        "components": [
            {"type": ROW, "components": [_button(button) for button in row]}
            for row in rows(buttons, PER_ROW)
        ],
        "flags": NO_EMBEDS,
        **NO_PINGS,
    }


def private_note(text: str) -> dict[str, Any]:
    return {"content": text, "flags": EPHEMERAL, **NO_PINGS}


def form(title: str, value: str) -> dict[str, Any]:
    field = {"type": TEXT_INPUT, "custom_id": "text", "style": PARAGRAPH}
    return {
        "custom_id": value,
        "title": "OpenCode",
        "components": [{"type": LABEL, "label": clip(title, MAX_FORM_TITLE), "component": field}],
    }


def submitted(data: Any) -> tuple[str, str]:
    """The value that `form` was given, and what the user wrote."""
    return data["custom_id"], data["components"][0]["component"]["value"]
