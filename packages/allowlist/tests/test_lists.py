import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from opencode_allowlist import changes
from opencode_allowlist.config import NAME
from opencode_allowlist.lists import Lists
from opencode_allowlist.policy import Policy
from opencode_hook_protocol import PluginError
from opencode_hook_protocol.paths import Resolver

WRITABLE, READABLE = ("opens", "opens"), ("opens", "refused")
UNLISTED, DENIED = ("prompts", "prompts"), ("refused", "refused")


def write(home, allowed=(), read_only=(), denied=(), **more):
    lists = {"allowed": allowed, "readOnly": read_only, "denied": denied}
    content = {f"{key}Directories": [home / name for name in names] for key, names in lists.items()}
    home.config.write_text(json.dumps(content | more))


def start(home, **lists):
    write(home, **lists)
    return Lists(str(home.project))


def again(home, lists, restarted):
    return Lists(str(home.project), json.loads(json.dumps(lists.kept)), restarted=restarted)


def access(home, lists, folder):
    policy = Policy(lists.current(), str(home.project))
    path = home / f"{folder}/f"
    return tuple(policy.judge(path, use, Resolver()).outcome for use in ("read", "edit"))


@pytest.mark.parametrize(
    ("first", "then", "at_once", "reloaded"),
    [
        ({}, {"allowed": ["w"]}, UNLISTED, WRITABLE),
        ({}, {"read_only": ["w"]}, ("prompts", "refused"), READABLE),
        ({"allowed": ["w"]}, {}, UNLISTED, UNLISTED),
        ({"allowed": ["w"]}, {"allowed": ["w"], "denied": ["w/x"]}, DENIED, DENIED),
        ({"allowed": ["w"]}, {"allowed": ["w"], "read_only": ["w/x"]}, READABLE, READABLE),
        ({"allowed": ["w"]}, {"read_only": ["w"]}, READABLE, READABLE),
        ({"read_only": ["w"]}, {"allowed": ["w"]}, READABLE, WRITABLE),
        ({"read_only": ["w"]}, {"read_only": ["w"], "allowed": ["w/x"]}, READABLE, WRITABLE),
        ({"read_only": ["w"]}, {}, ("prompts", "refused"), UNLISTED),
        ({"denied": ["w"]}, {"allowed": ["w"]}, DENIED, WRITABLE),
    ],
)
def test_a_restriction_holds_at_once_and_a_grant_waits(home, first, then, at_once, reloaded):
    lists = start(home, **first)
    write(home, **then)
    assert access(home, lists, "w/x") == at_once
    assert lists.current().waiting or at_once == reloaded
    assert again(home, lists, restarted=True).current() == lists.current()
    assert access(home, again(home, lists, restarted=False), "w/x") == reloaded
    assert not lists.reload().waiting
    assert access(home, lists, "w/x") == reloaded


def test_a_new_file_restricts_and_a_deleted_one_waits(home):
    lists = start(home, allowed=["w"])
    file = home.folder("project/.opencode") / NAME
    file.write_text('{"deniedDirectories": ["~/w"]}')
    assert access(home, lists, "w") == DENIED
    file.unlink()
    assert access(home, lists, "w") == DENIED
    lists.reload()
    assert access(home, lists, "w") == WRITABLE


@pytest.mark.parametrize("step", [os.unlink, lambda file: os.truncate(file, 0)])
def test_a_call_in_the_middle_of_a_save_changes_nothing_for_good(home, step):
    content = {"allowed": ["w"], "denied": ["w/x"], "confineShell": False}
    lists = start(home, **content)
    before = lists.current()
    step(home.config)
    assert access(home, lists, "w/x") == DENIED
    write(home, **content)
    assert lists.current() == before


def test_a_grant_that_was_removed_waits_when_it_returns(home):
    lists = start(home, allowed=["w"])
    write(home)
    lists.current()
    write(home, allowed=["w"])
    assert access(home, lists, "w") == UNLISTED


def test_confinement_returns_at_once_and_goes_only_with_a_reload(home):
    lists = start(home, confineShell=False)
    assert not lists.current().confine_shell
    write(home)
    assert lists.current().confine_shell
    write(home, confineShell=False)
    assert lists.current().confine_shell
    assert lists.current().waiting
    assert not lists.reload().confine_shell


@pytest.fixture
def settled(monkeypatch):
    """Files count as old, so that only what is watched can cause a new reading."""
    monkeypatch.setattr(changes, "settled", lambda *_: True)


def test_a_listed_link_that_leads_elsewhere_opens_nothing(home, settled):
    home.link("link", "middle")
    home.link("middle", "a")
    lists = start(home, allowed=["link"])
    os.unlink(home / "middle")
    home.link("middle", "b")
    assert access(home, lists, "a") == access(home, lists, "b") == UNLISTED
    assert lists.current().waiting


@pytest.mark.parametrize("link", ["no", "no/x"])
@pytest.mark.parametrize("others", [0, 50])
def test_a_restricted_path_that_becomes_a_link_restricts_its_target(home, settled, link, others):
    lists = start(home, allowed=["w"], denied=["no/x", *(f"no/{n}" for n in range(others))])
    assert access(home, lists, "w/x") == WRITABLE
    home.link(link, link.replace("no", "w"))
    assert access(home, lists, "w/x") == DENIED


def test_the_same_object_comes_back_on_every_thread(home):
    lists = start(home, allowed=["w"], denied=["no"])
    first = lists.current()
    write(home, allowed=["w"], denied=["no"])
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: lists.current() is first, range(100)))


def test_many_entries_cost_no_more_for_a_call(home, settled, monkeypatch):
    names = [f"w/{number}" for number in range(5000)]
    lists = start(home, allowed=names, denied=[f"{name}-no" for name in names])
    lists.current()
    looked, readlink = [], os.readlink
    monkeypatch.setattr(os, "readlink", lambda path: looked.append(path) or readlink(path))
    lists.current()
    assert 0 < len(looked) < 20


def test_an_added_directory_lasts_through_reloads_and_takes_up_nothing_else(home):
    lists = start(home)
    write(home, allowed=["waits"])
    home.folder("a")
    lists.add("../a", False)
    lists.add(str(home.folder("b")), True)
    assert access(home, lists, "waits") == UNLISTED
    lists.reload()
    for later in (lists, again(home, lists, True), again(home, lists, False)):
        assert (access(home, later, "a"), access(home, later, "b")) == (WRITABLE, READABLE)
    assert access(home, Lists(str(home.project)), "a") == UNLISTED
    write(home, read_only=[""])
    assert access(home, lists, "a")[1] == "refused"


def test_what_cannot_be_added(home):
    home.link("link", home.folder("no/x"))
    home.folder("sdk/lib")
    lists = start(home, read_only=["sdk"], denied=["no"])
    causes = {"~/link": "denied", "~/sdk/lib": "add `--read-only`", "~/nil": "not a directory"}
    for path, cause in causes.items():
        with pytest.raises(PluginError, match=cause):
            lists.add(path, False)
    lists.add("~/sdk/lib", True)
    write(home)
    lists.reload()
    lists.add("~/link", False)
    assert access(home, lists, "no/x") == WRITABLE
