import json

import pytest

from opencode_hook_protocol import Allow, Block, PermissionRequest
from opencode_hook_protocol.testing import Driver
from opencode_remote_permission import audit
from opencode_remote_permission.grants import Grants, scope_of
from opencode_remote_permission.plugin import RemotePermission


def request(permission, *patterns, session="s", root="s", **metadata):
    ids = {"session": session, "root_session": root}
    return PermissionRequest(permission=permission, patterns=patterns, metadata=metadata, **ids)


def command(text, workdir="", **ids):
    return request("shell", text, command=text, workdir=workdir, **ids)


@pytest.mark.parametrize(
    ("granted", "later", "covered"),
    [
        (command("git status"), command("git status"), True),
        (command("git status"), command("git status", session="child"), True),
        (command("git status"), command("git status", session="t", root="t"), False),
        (command("git status"), command("git status", "sub"), False),
        (command("git status"), command("git status; rm x"), False),
        (command("ls *"), command("ls a"), False),
        (request("edit", "a"), request("edit", "./a", diff="other"), True),
        (request("edit", "a", "b"), request("edit", "b"), True),
        (request("edit", "a"), request("edit", "a", files=["a", "moved"]), False),
        (request("edit", "a"), request("read", "a"), False),
        (request("external_directory", "/w/*"), request("external_directory", "/w/*"), True),
        (request("external_directory", "/w/*"), request("external_directory", "/w/a/*"), False),
    ],
)
def test_a_grant_covers_only_the_same_thing_in_the_same_session(tmp_path, granted, later, covered):
    grants = Grants(tmp_path, None, lambda _: None)
    grants.add(granted, "me")
    assert grants.covering(later) == ("a session grant from me" if covered else None)


def test_a_grant_does_not_follow_a_link_that_has_moved(tmp_path):
    grants = Grants(tmp_path, None, lambda _: None)
    grants.add(request("edit", "a"), "me")
    (tmp_path / "a").symlink_to("elsewhere")
    assert grants.covering(request("edit", "a")) is None


def test_other_requests_can_only_be_allowed_once(tmp_path):
    others = [request("webfetch", "*"), request("shell", "ls"), request("external_directory", "*")]
    assert [scope_of(each, tmp_path) for each in others] == [None] * 3


def test_a_grant_outlives_a_worker_is_audited_and_loses_to_the_users_rules(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    rules = [
        {"action": action, "permission": "bash", "patterns": pattern}
        for action, pattern in [("deny", "rm *"), ("ask", "id *")]
    ]
    driver = Driver(RemotePermission, {"webhookUrl": "https://a.example", "rules": rules}, tmp_path)
    for text in ("ls", "rm x", "id"):
        driver.plugin._grants.add(command(text), "me")
    driver.restart()
    assert driver.decide(command("ls")) == Allow()
    assert json.loads(audit.latest(1)[0])["by"] == "a session grant from me"
    assert isinstance(driver.decide(command("rm x")), Block)
    assert driver.decide(command("id")) is None


def test_the_log_pairs_the_records_of_requests_that_came_with_no_id(tmp_path, monkeypatch):
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    options = {"rules": [{"action": "allow", "permission": "bash"}]}
    driver = Driver(RemotePermission, options, tmp_path)
    for text in ("ls", "id"):
        assert driver.decide(command(text).model_copy(update={"id": ""})) == Allow()
    ids = [json.loads(line)["id"] for line in audit.latest(4)]
    assert ids[0] == ids[1] != ids[2] == ids[3]
