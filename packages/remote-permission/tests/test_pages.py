import random
from pathlib import Path

import pytest

from opencode_hook_protocol import PermissionRequest
from opencode_remote_permission.card import Card
from opencode_remote_permission.channels.discord import Discord
from opencode_remote_permission.channels.ntfy import Ntfy
from opencode_remote_permission.channels.pages import MAX_PARTS
from opencode_remote_permission.channels.telegram import Telegram
from opencode_remote_permission.setup import app_link

ROOMS = [Ntfy.room, Discord.room, Telegram.room]


@pytest.mark.parametrize("room", ROOMS)
def test_parts_fit_and_join_to_the_whole(room):
    rng = random.Random(0)
    for _ in range(100):
        text = "".join(rng.choices('aé😀`"\n', k=rng.randrange(1, 6000)))
        parts = room.split(text)
        assert "".join(parts) == text
        assert all(map(room.holds, parts))
    assert room.split("a" * (room.limit * MAX_PARTS + 1)) is None


@pytest.mark.parametrize("room", ROOMS)
def test_the_longest_heading_fits_and_is_uncut_in_the_whole(room):
    long = "😀" * 5000
    metadata = {"command": long, "workdir": f"/in/{long}"}
    request = PermissionRequest(
        permission="shell", patterns=[], tool=long, session_title=long, metadata=metadata
    )
    card = Card.of(request, Path(long), [])
    assert room.holds(room.fit(card, "n" * 280))
    assert f"In: /in/{long}\n" in card.whole


def test_the_apps_link():
    assert app_link("https://example.com", "t") == "ntfy://example.com/t"
    assert app_link("http://127.0.0.1:81", "t") == "ntfy://127.0.0.1:81/t?secure=false"
