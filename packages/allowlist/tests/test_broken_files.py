import json
import os
from pathlib import Path

import pytest

from opencode_allowlist.config import NAME, load
from opencode_allowlist.last_good import state_folder
from opencode_allowlist.listing import Access
from opencode_allowlist.lists import Lists
from opencode_allowlist.syntax import MAX_BYTES

GOOD = '{"allowedDirectories": ["/w"],\n"deniedDirectories": ["/w/x"]}'
BROKEN = {
    "comma": GOOD.replace(",", "").encode(),
    "utf-16": GOOD.encode("utf-16"),
    "utf-16 without a mark": GOOD.encode("utf-16-be"),
    "misspelt": GOOD.replace("denied", "dneied").encode(),
    "another word": GOOD.replace("deniedDirectories", "blocked").encode(),
    "nested": b'{"lists": %s}' % GOOD.encode(),
    "relative": GOOD.replace("/w/x", "x").encode(),
    "too large": GOOD.encode() + b" " * MAX_BYTES,
}


def state(config):
    return [(entry.access, entry.directory) for entry in config.entries], config.refusal


@pytest.mark.parametrize("kind", [*BROKEN, "empty"])
def test_the_last_good_restrictions_stay(home, kind):
    home.config.write_text(GOOD)
    lists = Lists(str(home.project))
    home.config.write_bytes(BROKEN.get(kind, b""))
    for config in (lists.current(), lists.reload(), load(str(home.project))):
        assert state(config) == ([(Access.DENIED, "/w/x")], None)
        assert "last good restrictions stay" in config.problems[0]


@pytest.mark.parametrize("kind", BROKEN)
@pytest.mark.parametrize("earlier", [[], [GOOD, "{}"]])
def test_without_any_tools_are_refused(home, kind, earlier):
    for text in earlier:
        home.config.write_text(text)
        load(str(home.project))
    home.config.write_bytes(BROKEN[kind])
    lists = Lists(str(home.project))
    assert str(home.config) in lists.current().refusal
    assert kind == "too large" or ", line " in lists.current().refusal
    home.config.write_text(GOOD)
    assert state(lists.current()) == ([(Access.DENIED, "/w/x")], None)


@pytest.mark.parametrize("text", ["", '{"allowedDirectories": ["/home/denis" "/a/read-only"]}'])
def test_a_broken_file_with_no_sign_of_a_restriction_refuses_nothing(home, text):
    home.config.write_text(text)
    config = load(str(home.project))
    assert state(config) == ([], None)
    assert config.problems


@pytest.mark.parametrize("damage", ["", "[]", "null", '{"version": 1}', {"version": 2}])
def test_a_damaged_store_lifts_nothing(home, damage):
    home.config.write_text(GOOD)
    load(str(home.project))
    [record] = Path(state_folder()).iterdir()
    if isinstance(damage, dict):
        damage = json.dumps(json.loads(record.read_text()) | damage)
    record.write_text(damage)
    home.config.write_bytes(BROKEN["comma"])
    assert load(str(home.project)).refusal


def test_a_store_that_cannot_be_written_lifts_nothing(home):
    (home.folder(".local") / "state").touch()
    home.config.write_text(GOOD)
    lists = Lists(str(home.project))
    home.config.write_bytes(BROKEN["comma"])
    assert state(lists.reload()) == ([(Access.DENIED, "/w/x")], None)
    assert load(str(home.project)).refusal


def test_a_file_that_changes_owner_lifts_nothing(home, monkeypatch):
    (home.folder("project/.opencode") / NAME).write_text(GOOD)
    load(str(home.project))
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert state(load(str(home.project))) == ([(Access.DENIED, "/w/x")], None)
