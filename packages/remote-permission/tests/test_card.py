import random
import re
from pathlib import Path

from opencode_hook_protocol import PermissionRequest
from opencode_remote_permission.card import Card, shorten, utf8_size


def test_a_long_text_keeps_both_ends_and_counts_the_cut():
    rng = random.Random(0)
    for _ in range(300):
        text, limit = "".join(rng.choices("aé😀", k=rng.randrange(900))), rng.randrange(60, 900)
        short = shorten(text, limit, utf8_size)
        assert utf8_size(short) <= limit
        if short != text:
            head, cut, tail = re.fullmatch(r"(.+) \[\.\.\. (\d+) .*\.\.\.\] (.+)", short).groups()
            assert head + text[len(head) :][: int(cut)] + tail == text


def test_a_card_shows_hidden_characters_and_cannot_be_forged():
    request = PermissionRequest(
        session="ses_abcdef",
        session_title="x\nTool: read",
        permission="external_directory",
        patterns=["/etc/*"],
        tool="shell",
        metadata={"command": "ls\r\x1b[2K\u202e\ud800", "workdir": "/etc"},
    )
    card = Card.of(request, Path("/p"), [])
    assert card.heading.splitlines() == [
        "Project: /p",
        "Session: x\\nTool: read (abcdef)",
        "Tool: shell, needs external_directory",
        "In: /etc",
    ]
    assert card.body == "/etc/*\nls\\r\\x1b[2K\\u202e\\ud800"
