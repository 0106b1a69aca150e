"""Labels, rows and titles stay within the chats' limits, and stay text."""

import random

from opencode_remote_permission.channels import discord_components, slack_blocks, telegram
from opencode_remote_permission.channels.chat import utf16_size
from opencode_remote_permission.channels.labels import clip, rows
from opencode_remote_permission.channels.pages import Button, Page


def test_a_clipped_label_fits_and_splits_no_character():
    rng = random.Random(0)
    for _ in range(500):
        label, limit = "".join(rng.choices("aé😀", k=rng.randrange(40))), rng.randrange(1, 50)
        clipped = clip(label, limit)
        assert utf16_size(clipped) <= limit
        assert label.startswith(clipped.removesuffix("…"))
        assert (clipped == label) == (utf16_size(label) <= limit)


def test_rows_keep_every_button_in_order_and_readable():
    rng = random.Random(0)
    for _ in range(200):
        buttons = [Button("x" * rng.randrange(1, 45), "plain", str(n)) for n in range(30)]
        filled = rows(buttons, 4, 36)
        assert [button for row in filled for button in row] == buttons
        for row in filled:
            assert len(row) <= 4
            assert len(row) == 1 or all(len(each.label) <= 36 / len(row) for each in row)


def test_a_discord_button_keeps_its_whole_value_beside_a_long_form_title():
    button = Button("Write", "plain", "v" * 64, "t" * 200)
    [row] = discord_components.message(Page("Title", "text"), [button])["components"]
    [sent] = row["components"]
    assert len(sent["custom_id"]) == 100
    assert discord_components.pressed(sent) == (button.value, "t" * 34 + "…")


def test_a_title_that_names_someone_stays_text():
    page = Page("Denied by <@1> [x](https://a.example)", "make")
    assert slack_blocks.message(page, ())["text"] == "Denied by &lt;@1&gt; [x](https://a.example)"
    content = discord_components.message(page, ())["content"]
    assert content.startswith(r"Denied by \<\@1\> \[x\](https\://a.example)")
    entity = telegram.content(page, ())["entities"][0]
    assert entity == {"type": "code", "offset": 0, "length": len(page.title)}


def test_a_long_title_gives_way_to_a_full_card():
    page = Page("_" * 500, "x" * discord_components.ROOM.limit)
    assert len(discord_components.message(page, ())["content"]) == 2000
    page = Page("_" * 500, "x" * telegram.Telegram.room.limit)
    assert len(telegram.content(page, ())["text"]) == 4096
