"""What is made of the messages on an ntfy topic."""

import random

import pytest

from opencode_remote_permission.channels.base import LATE
from opencode_remote_permission.channels.ntfy_topic import ASKING_PRIORITY, OURS, Topic, kind_of


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ({"message": "No."}, "words"),
        ({"message": "No.", "priority": 5, "tags": ["angry"]}, "words"),
        ({"message": "No.", "tags": [OURS]}, "ours"),
        ({"message": "No.", "sequence_id": "late"}, "ours"),
        ({"message": LATE}, "ours"),
        ({"message": "A test", "title": "Test"}, "unreadable"),
        ({"message": "You received a file", "attachment": {"name": "a"}}, "unreadable"),
    ],
)
def test_whose_message_it_is(message, kind):
    assert kind_of(message) == kind


@pytest.mark.parametrize("seed", range(20))
def test_the_open_cards_do_not_depend_on_how_the_two_topics_interleave(seed):
    chance = random.Random(seed)
    fates = {f"c{n}": chance.choice(["open", "tapped", "replaced", "redrawn"]) for n in range(12)}
    cards, taps = [], []
    for code, fate in fates.items():
        card = {"tags": [OURS, code], "priority": ASKING_PRIORITY}
        cards.append(card | {"actions": [{"body": f"first:{code}"}]})
        if fate in ("tapped", "redrawn"):
            taps.append(f"first:{code}")
        if fate == "redrawn":
            cards.append(card | {"actions": [{"body": f"second:{code}"}]})
        if fate == "replaced":
            cards.append(card | {"priority": 1})
    topic = Topic()
    while cards or taps:
        if taps and (not cards or chance.random() < 0.4):
            topic.note_tap(taps.pop(0))
        else:
            topic.note_card(cards.pop(0))
    assert topic.open_codes() == {code for code in fates if fates[code] in ("open", "redrawn")}
