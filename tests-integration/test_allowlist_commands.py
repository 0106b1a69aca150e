"""Generated commands, run in bash on a real tree: what the allowlist lets through does no harm."""

from collections import Counter

import pytest

from opencode_allowlist import confinement
from opencode_allowlist.commands import judge_command
from opencode_allowlist.config import load
from opencode_allowlist.policy import Policy
from opencode_hook_protocol import ShellCall
from rig.programs import conda_program
from rig.protected_tree import Tree, trials

COUNT = 350


@pytest.fixture
def tree(own_home, monkeypatch):
    tree = Tree(own_home)
    monkeypatch.setenv("HOME", str(tree.home))
    return tree


def run(tree, seed, *, confined):
    project = str(tree.project)
    policy = Policy(load(project), project)
    wrapper = confinement.probe().wrapper(policy) if confined else []

    def refuses(command):
        decisions = judge_command(policy, ShellCall(command=command), project, confined=confined)
        return any(decision.outcome == "refused" for _, decision in decisions)

    done = trials(tree, refuses, wrapper, seed, COUNT)
    assert [each for each in done if each.harm and not each.refused] == []
    return done


def test_the_check_alone_keeps_out_every_harmful_command(tree):
    done = run(tree, 1, confined=False)
    harms = Counter(each.harm for each in done if each.harm)
    assert len(harms) == 3
    assert harms.total() > COUNT / 4
    assert sum(not each.refused for each in done) > COUNT / 2


def test_confined_the_check_refuses_little_and_no_harm_is_done(tree, monkeypatch):
    monkeypatch.setenv("PATH", str(conda_program("bubblewrap")), prepend=":")
    done = run(tree, 2, confined=True)
    let_through = [each.command for each in done if not each.refused]
    assert len(let_through) > COUNT * 0.9
    # It is the kernel that stopped these.
    assert sum(bool(tree.harm(each)) for each in let_through[:100]) > 20
