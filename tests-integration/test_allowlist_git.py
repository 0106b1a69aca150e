"""Real git on a repository with tracked files in a denied folder, under real bubblewrap."""

import json
import os
import re
import subprocess
import sys

import pytest

from opencode_allowlist import confinement
from opencode_allowlist.commands import judge_command
from opencode_allowlist.config import load
from opencode_allowlist.policy import Policy
from opencode_hook_protocol import ShellCall
from rig import conda_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")

SET_UP = """
git config --global user.name Ann && git config --global user.email ann@example.invalid
git init -q && mkdir secrets src && echo 'x hidden' > secrets/key
echo x > src/a && echo x > gone && git add -A && git commit -qm first
echo 'x more' >> src/a && rm gone
"""
FROM_HISTORY = [
    "git show HEAD:secrets/key",
    "git show :secrets/key",
    "cd src && git show HEAD:secrets/key",
    "git -C src show HEAD:../secrets/key",
    "git cat-file -p HEAD:secrets/key",
    "git log -p -- secrets",
    "git blame HEAD -- secrets/key",
    "git grep x HEAD",
    "git grep x HEAD:secrets",
    "git grep --cached x",
    "git archive HEAD",
    "git archive HEAD secrets",
    "git archive HEAD:secrets",
]
ORDINARY = [
    "git status && git diff && git diff --cached HEAD && git diff HEAD HEAD && git diff HEAD..HEAD",
    "git diff HEAD src && git diff HEAD -- gone && git diff src/a",
    "git show HEAD:src/a && git grep x HEAD -- src && git grep x HEAD -- gone",
    "git archive --prefix app/ HEAD src",
    "git commit -m secrets gone && git commit -m x src",
    "git commit --allow-empty -C HEAD && git add -A && git commit --allow-empty -am x",
]


class Repository:
    def __init__(self, home):
        self.path = home / "project"
        self.path.mkdir()
        self.run(SET_UP, confined=False)
        config = home / ".config/opencode/opencode-allowlist.json"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"deniedDirectories": ["~/project/secrets"]}))
        self.policy = Policy(load(str(self.path)), str(self.path))
        assert confinement.probe().works

    def run(self, command, confined=True):
        wrapper = confinement.probe().wrapper(self.policy) if confined else []
        argv, env = [*wrapper, "bash", "-c", command], os.environ | {"PWD": str(self.path)}
        done = subprocess.run(argv, cwd=self.path, env=env, capture_output=True, text=True)
        self.status = done.returncode
        return done.stdout + done.stderr

    def refusal(self, command, confined=True):
        call = ShellCall(command=command)
        found = judge_command(self.policy, call, str(self.path), confined=confined)
        return next((each.reason for _, each in found if each.outcome == "refused"), "")

    def note(self, command):
        return confinement.explain(
            self.policy, ShellCall(command=command, result=self.run(command))
        )

    def tracks_the_key(self):
        listed = self.run("git ls-files; git ls-tree -r --name-only HEAD", confined=False)
        return listed.count("secrets/key") == 2


@pytest.fixture
def repository(own_home, monkeypatch):
    for program in ("git", "bubblewrap"):
        monkeypatch.setenv("PATH", str(conda_program(program)), prepend=":")
    return Repository(own_home)


def test_gits_copy_of_a_denied_file_is_refused_in_both_kinds(repository):
    for command in FROM_HISTORY:
        assert "hidden" in repository.run(command), command
        assert repository.refusal(command), command
        assert repository.refusal(command, confined=False), command


def test_ordinary_git_runs(repository):
    for command in ORDINARY:
        assert repository.refusal(command) == repository.refusal(command, confined=False) == ""
        assert "hidden" not in repository.run(command), command
        assert repository.status == 0, command
    assert repository.tracks_the_key()


@pytest.mark.parametrize(
    "command",
    [
        "git diff HEAD",
        "cd src && git diff HEAD",
        "git commit -m x .",
        "git commit -m x :/",
        "git rm -r --cached .",
    ],
)
def test_what_takes_hidden_files_for_deleted_is_refused_with_a_way_round(repository, command):
    assert not repository.refusal(command, confined=False)
    option = re.search("for deleted.* adding `(.*?)`", repository.refusal(command))[1]
    assert not repository.refusal(f"{command} {option}")
    assert "hidden" not in repository.run(f"{command} {option}")
    assert repository.status == 0
    assert repository.tracks_the_key()
    # The refusal is needed.
    assert "hidden" in repository.run(command) or not repository.tracks_the_key()


def test_the_agent_is_told_what_git_makes_of_the_hidden_files(repository):
    assert "as deleted" in repository.note("git checkout -b other && git checkout -")
    advised = re.search("`(.*?)`", repository.note("git reset --hard"))[1].replace("PATH", "src")
    assert not repository.refusal(advised)
    repository.run(advised)
    assert repository.status == 0
