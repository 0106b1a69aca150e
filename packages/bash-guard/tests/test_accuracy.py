"""The targets, held on the model-labelled table of commands."""

import json
from pathlib import Path

from opencode_bash_guard.decision import judge
from opencode_bash_guard.jobs import Place
from opencode_bash_guard.options import BashGuardOptions
from opencode_hook_protocol.testing import TOOLS

ROWS = list(map(json.loads, Path(__file__).with_name("commands.jsonl").read_bytes().splitlines()))
PLACE = Place("/project", "/home/me", lambda path: False)
OPTIONS = BashGuardOptions()


def suggested(row):
    return [each.tool for each in judge(row["command"], TOOLS, OPTIONS, PLACE).redirects]


def labelled(expect):
    return [row for row in ROWS if row["expect"] == expect]


def test_the_table_is_large_enough():
    assert len({row["command"] for row in labelled("run") + labelled("block")}) >= 300


def test_at_most_one_percent_of_good_commands_are_blocked():
    wrong = [row["command"] for row in labelled("run") if suggested(row)]
    assert len(wrong) <= 0.01 * len(labelled("run")), wrong


def test_at_most_three_percent_are_missed_or_sent_to_the_wrong_tool():
    missed = [row["command"] for row in labelled("block") if row["tool"] not in suggested(row)]
    assert len(missed) <= 0.03 * len(labelled("block")), missed
