"""Cards and forms in Slack's Block Kit, and what comes back from them."""

import html
from collections.abc import Sequence
from typing import Any

from .labels import clip, rows
from .pages import Button, Page

PER_BLOCK = 25
MAX_LABEL, MAX_ACTION_ID = 75, 255
STYLES = {"allow": {"style": "primary"}, "deny": {"style": "danger"}, "plain": {}}
FIELD = "text"


def escaped(text: str) -> str:
    """For a message's `text`, in which angle brackets make a mention or a link."""
    return html.escape(text, quote=False)


def _literal(kind: str, text: str) -> dict[str, Any]:
    """Rich text, since Slack finds no mention, link or markup in its plain elements."""
    return {
        "type": "rich_text",
        "elements": [{"type": kind, "elements": [{"type": "text", "text": text}]}],
    }


def _label(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": clip(text, MAX_LABEL), "emoji": False}


def _button(number: int, button: Button) -> dict[str, Any]:
    """It carries its form's title, since the process that hears a press may not have sent it."""
    return {
        "type": "button",
        "action_id": clip(f"{number}:{button.form}", MAX_ACTION_ID),
        "value": button.value,
        "text": _label(button.label),
        **STYLES[button.style],
    }


def form_title(action: Any) -> str:
    """Empty unless the pressed button has a form."""
    return str(action["action_id"]).partition(":")[2]


def message(page: Page, buttons: Sequence[Button]) -> dict[str, Any]:
    blocks = [_literal("rich_text_section", page.title)]
    if page.text:
        blocks.append(_literal("rich_text_preformatted", page.text))
    for row in rows(buttons, PER_BLOCK):
        elements = [_button(number, button) for number, button in enumerate(row)]
        blocks.append({"type": "actions", "elements": elements})
    return {"text": escaped(page.title), "blocks": blocks, "parse": "none"}


def form(title: str, value: str, channel: str) -> dict[str, Any]:
    field = {"type": "plain_text_input", "action_id": FIELD, "multiline": True}
    return {
        "type": "modal",
        "title": _label("OpenCode"),
        "submit": _label("Send"),
        # A submission says nothing else about the card that it belongs to.
        "private_metadata": f"{channel} {value}",
        "blocks": [{"type": "input", "block_id": FIELD, "label": _label(title), "element": field}],
    }


def submitted(view: Any) -> tuple[str, str, str]:
    """The channel and the value that `form` was given, and what the user wrote."""
    channel, _, value = view["private_metadata"].partition(" ")
    return channel, value, view["state"]["values"][FIELD][FIELD]["value"] or ""
