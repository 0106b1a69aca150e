import os
import subprocess

import pytest

from opencode_allowlist.plugin import Allowlist
from opencode_hook_protocol import Allow, ChangeCall, PermissionRequest, ReadCall
from opencode_hook_protocol.testing import Driver

TYPED = {"typed_in": os.getpid()}


def opens(driver, folder):
    patterns = [f"{folder}/*"]
    request = PermissionRequest(permission="external_directory", patterns=patterns, tool="read")
    return driver.decide(request) == Allow()


def test_only_a_typed_command_grants(home):
    driver = home.start(allowed=["a"])
    home.config.write_text('{"allowedDirectories": ["~/a", "~/b"]}')
    assert "Type this command" in driver.command("add-dir", str(home.folder("c")), window="forged")
    assert "Type this command" in driver.command("allowlist-reload", window="forged")
    driver.restart()
    assert [opens(driver, home / name) for name in "abc"] == [True, False, False]
    assert "waits for the person" in driver.command("allowlist")
    driver.command("allowlist-reload", **TYPED)
    driver.command("add-dir", "../c", **TYPED)
    driver.restart()
    assert [opens(driver, home / name) for name in "abc"] == [True] * 3
    assert driver.directories(as_patterns=True).directories == [home / "a", home / "b"]


@pytest.mark.parametrize("typed", ['"~/my sdk" --read-only', "--read-only ~/my sdk"])
def test_a_directory_is_added_read_only_until_its_window_closes(home, typed):
    driver, sdk = Driver(Allowlist, directory=home.project), home.folder("my sdk")
    change = ChangeCall(files=[{"action": "write", "path": f"{sdk}/f"}])
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as window:
        assert f"Opened {sdk}" in driver.command("add-dir", typed, typed_in=window.pid)
        assert opens(driver, sdk)
        assert "read-only" in driver.before(change).reason
        assert driver.directories() is None  # all else stays as OpenCode has it
    assert not opens(driver, sdk)


def test_what_cannot_be_added_says_why(home):
    driver = home.start(denied=["no"])
    assert "Give the directory" in driver.command("add-dir", "--read-only", **TYPED)
    assert "is not a directory" in driver.command("add-dir", "~/absent", **TYPED)
    assert "inside the denied" in driver.command("add-dir", "~/no", **TYPED)


def test_a_grant_that_1x_still_holds_is_refused_once_removed_until_it_is_added(home):
    driver = home.start(allowed=["a", "b"])
    driver.directories(as_patterns=True)
    home.config.write_text('{"allowedDirectories": ["~/b"]}')
    driver.restart()
    assert "type `/add-dir`" in driver.before(ReadCall(path=home / "a/f")).reason
    driver.command("add-dir", "~/a", **TYPED)
    assert driver.before(ReadCall(path=home / "a/f")) is None
