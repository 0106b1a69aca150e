import json
import shutil
import subprocess

import pytest

from opencode_allowlist.config import NAME, load
from opencode_allowlist.lists import Lists
from opencode_allowlist.policy import Policy
from opencode_hook_protocol.paths import Resolver


def git(home, *arguments):
    subprocess.run(["git", "-C", home.project, *arguments], check=True, capture_output=True)


def write(home, folder=".opencode", *, tracked=True, **lists):
    shutil.rmtree(home.project / ".git")
    git(home, "init")
    (home.folder(f"project/{folder}") / NAME).write_text(json.dumps(lists))
    if tracked:
        git(home, "add", "-f", ".")


def outcome(home, path, use="read"):
    policy = Policy(load(str(home.project)), str(home.project))
    return policy.judge(home / path, use, Resolver()).outcome


@pytest.mark.parametrize("entry", ["~/sdk", "~/sdk/lib", "~/link"])
def test_a_project_cannot_loosen_a_global_read_only_entry(home, entry):
    home.folder("sdk/lib")
    home.link("link", "sdk/lib")
    home.config.write_text('{"readOnlyDirectories": ["~/sdk"]}')
    write(home, tracked=False, allowedDirectories=[entry])
    assert outcome(home, "sdk/lib/f", "edit") == outcome(home, "link/f", "edit") == "refused"
    assert f'"allowedDirectories" in {home.config}' in load(str(home.project)).problems[0]
    home.config.write_text('{"readOnlyDirectories": ["~/sdk"], "allowedDirectories": ["~/link"]}')
    assert outcome(home, "sdk/lib/f", "edit") == "opens"


@pytest.mark.parametrize("key", ["allowedDirectories", "readOnlyDirectories"])
@pytest.mark.parametrize("entry", ["/", "~", "~/..", "~/.ssh", "~/.ssh/a", "~/link", "~/dots/aws"])
def test_a_tracked_file_cannot_open_what_is_private(home, key, entry):
    home.link("link", ".ssh")
    home.link(".aws", home.folder("dots/aws"))
    write(home, **{key: [entry, "~/code/.cache"]})
    assert outcome(home, ".ssh/a/f") == outcome(home, "dots/aws/f") == "prompts"
    assert outcome(home, "code/.cache/f") == "opens"
    [problem] = load(str(home.project)).problems
    assert f"move the entry to {home.config}" in problem


def test_a_tracked_read_only_entry_still_restricts_and_a_global_one_opens(home):
    write(home, readOnlyDirectories=["~/.cache"])
    assert outcome(home, ".cache/f", "edit") == "refused"
    home.config.write_text('{"readOnlyDirectories": ["~/.cache"]}')
    assert outcome(home, ".cache/f") == "opens"


def test_a_file_counts_as_tracked_from_the_next_call(home):
    write(home, tracked=False, allowedDirectories=["~"])
    lists = Lists(str(home.project))
    assert lists.current().entries
    assert home / "project/.git/index" in lists.current().sources
    git(home, "add", "-f", ".")
    assert not lists.current().entries


def test_a_link_does_not_hide_that_a_file_is_tracked(home):
    home.link("project/.opencode", "project/settings")
    write(home, "settings", allowedDirectories=["~"])
    assert not load(str(home.project)).entries


def test_git_runs_nothing_of_the_repository(home):
    write(home, allowedDirectories=["~"])
    git(home, "config", "core.fsmonitor", f"touch {home / 'ran'}")
    assert "git tracks" in load(str(home.project)).problems[0]
    assert not (home.path / "ran").exists()


def test_without_an_answer_from_git_a_file_counts_as_tracked(home, monkeypatch):
    write(home, tracked=False, allowedDirectories=["~", "~/code"])
    monkeypatch.setenv("PATH", home / "nothing")
    config = load(str(home.project))
    assert [entry.directory for entry in config.entries] == [home / "code"]
    assert "git could not say" in config.problems[0]
