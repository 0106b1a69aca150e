"""The lists on a disk that ignores case. `FoldingDisk` is a stand-in for one."""

import json

import pytest

from folding_disk import FoldingDisk
from opencode_allowlist.config import load
from opencode_allowlist.listing import Access
from opencode_allowlist.policy import Policy
from opencode_hook_protocol.paths import Resolver


def policy_of(home, own_folders=(), **lists):
    content = {Access[access.upper()].value: [home / folder] for access, folder in lists.items()}
    home.config.write_text(json.dumps(content))
    return Policy(load(str(home.project)), str(home.project), own_folders)


def outcome(policy, path, use="edit"):
    return policy.judge(path, use, Resolver()).outcome


@pytest.fixture
def disk(home, monkeypatch):
    return FoldingDisk(home.path, monkeypatch)


def test_a_search_finds_a_denied_folder_below_another_spelling(home, disk):
    home.folder("code/Clients/contracts")
    policy = policy_of(home, allowed="code", denied="code/Clients/contracts")
    root = Resolver().place(home / "code/clients").real
    assert policy.listing.below(root, Access.DENIED) == policy.config.entries[1:]
    assert outcome(policy, home / "code/clients/CONTRACTS/a", "read") == "refused"


@pytest.mark.parametrize("access", ["denied", "read_only"])
@pytest.mark.parametrize("folds", [True, False])
def test_a_missing_folder_cannot_be_made_in_another_case(home, disk, access, folds):
    code = home.folder("code/other").parent
    disk.exact.update([] if folds else [str(code)])
    policy = policy_of(home, allowed="code", **{access: "code/Secret"})
    expected = "refused" if folds else "opens"
    assert outcome(policy, home / "code/secret/a") == expected
    home.folder("code/secret")
    assert outcome(policy, home / "code/secret/a") == expected
    assert bool(policy.listing.below(str(code), Access[access.upper()])) is folds


def test_another_spelling_is_no_link_that_leads_out(home, disk):
    policy = policy_of(home, allowed="Work")
    home.folder("work")
    home.folder("project/Source")
    assert {outcome(policy, home / f"{name}/a") for name in ("Work", "work", "WORK")} == {"opens"}
    assert outcome(policy, home / "project/source/a") == "in the project"


def test_its_own_missing_folder_is_guarded_in_any_case(home, disk):
    policy = policy_of(home, [home / "project/launcher"])
    assert outcome(policy, home / "project/Launcher/main.js") == "refused"
