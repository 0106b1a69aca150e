"""The splice on generated JSONC, with pyjson5 as the independent judge."""

import json
import re
from pathlib import Path

import pyjson5
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opencode_hook_protocol import jsonc
from opencode_hook_protocol.configs.splice import append, remove

quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)

SPACES = [" ", "  ", "\t", "\n", "\r\n", "\r", "\n  ", "\r\n\t"]
COMMENTS = ['// «a", ]» \n', "// «b,»\r\n", '/* «"plugin": [,» */', "/*«\n//}»*/"]
SCALARS = ["1", "-2.5e3", "null", *map(json.dumps, ["a", "//", "/*", ",]", '"', "\\", "{env:X}"])]
gaps = st.lists(st.sampled_from(SPACES + COMMENTS), max_size=3).map("".join)


@st.composite
def containers(draw, brackets, children):
    parts = [draw(gaps) + child + draw(gaps) for child in draw(children)]
    trailing = "," if parts and draw(st.booleans()) else ""
    return brackets[0] + ",".join(parts) + trailing + draw(gaps) + brackets[1]


scalars = st.sampled_from([*SCALARS, '["x", {"plugin": [1]}]', '{"package": "y"}'])
arrays = containers("[]", st.lists(scalars, max_size=3))


@st.composite
def documents(draw):
    values = {"plugin": draw(arrays)} | draw(st.dictionaries(st.sampled_from("ab"), scalars))
    members = [f'"{key}"{draw(gaps)}:{draw(gaps)}{value}' for key, value in values.items()]
    body = draw(containers("{}", st.permutations(members)))
    return draw(st.sampled_from(["", "\ufeff"])) + draw(gaps) + body + draw(gaps)


def meaning(text):
    value = pyjson5.decode(text)
    assert jsonc.parse(text, Path("generated")) == value
    return value


def comments(text):
    return re.findall("«[^»]*»", text)


@quick
@given(documents())
def test_appended_entries_can_be_removed_in_either_order(text):
    value = meaning(text)
    count = len(value["plugin"])
    both = append(append(text, "plugin", '"A"'), "plugin", '"B"')
    assert meaning(both) == value | {"plugin": [*value["plugin"], "A", "B"]}
    assert remove(remove(both, "plugin", count + 1), "plugin", count) == text
    assert remove(remove(both, "plugin", count), "plugin", count) == text


@quick
@given(st.one_of(documents(), containers("{}", st.just([]))))
def test_an_appended_member_can_be_removed(text):
    value = meaning(text)
    added = append(text, None, '"new": []')
    assert list(meaning(added).items()) == [*value.items(), ("new", [])]
    assert remove(added, None, len(value)) == text


@quick
@given(documents())
def test_removing_any_entry_keeps_the_others_and_every_comment(text):
    value = meaning(text)
    items = value["plugin"]
    for index in range(len(items)):
        rest = remove(text, "plugin", index)
        assert meaning(rest) == value | {"plugin": items[:index] + items[index + 1 :]}
        assert comments(rest) == comments(text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[]", '["N"]'),
        ('["a"]', '["a", "N"]'),
        ('[ "a", ]', '[ "a", "N", ]'),
        ("[\n]", '[\n  "N"\n]'),
        ('[\n    "a" // why\n]', '[\n    "a", // why\n    "N"\n]'),
        ('[\r\n\t"a",\r\n\t// "b",\r\n]', '[\r\n\t"a",\r\n\t// "b",\r\n\t"N",\r\n]'),
        ("[{env:MORE}]", '[{env:MORE}, "N"]'),
    ],
)
def test_the_layout_follows_the_neighbours(before, after):
    assert append(f'{{"plugin": {before}}}', "plugin", '"N"') == f'{{"plugin": {after}}}'
