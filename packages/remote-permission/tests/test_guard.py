import pytest

from opencode_hook_protocol import ChangeCall, ReadCall, SearchCall, ShellCall
from opencode_hook_protocol.testing import Driver
from opencode_remote_permission import audit, store
from opencode_remote_permission.guard import Guard
from opencode_remote_permission.plugin import RemotePermission

SECRET = "a-long-and-random-secret"
OPTIONS = {"webhookUrl": "https://example.com/hook", "webhookSecret": SECRET}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("OPENCODE_PERMISSION_WEBHOOK_URL", raising=False)
    return tmp_path


def test_calls_that_name_a_secret_are_refused(home, monkeypatch):
    monkeypatch.setenv("MY_HOOK", SECRET)
    store.save(store.Store())
    (home / ".env").write_text(f"X={SECRET}")
    (home / "notes").write_text("nothing")
    (home / "link").symlink_to(store.path())
    driver = Driver(RemotePermission, OPTIONS, home)
    refused = [
        *(ReadCall(path=f"{home}/{name}") for name in (".env", "link")),
        ReadCall(path="/proc/self/environ"),
        SearchCall(tool="grep", path=str(home), root=str(home)),
        ChangeCall(files=[{"action": "write", "path": str(audit.path())}]),
        ShellCall(command="cd ~/.config && cat opencode-remote-permission/*"),
        ShellCall(command="opencode-remote-permission setup ntfy --server https://example.com"),
    ]
    allowed = [
        ShellCall(command="cat notes; opencode-remote-permission log"),
        SearchCall(tool="glob", path=str(home), root=str(home)),
    ]
    assert [call for call in refused + allowed if driver.before(call)] == refused
    assert "MY_HOOK" in driver.plugin.hidden_variables


@pytest.mark.parametrize(("path", "secret"), [("hook", False), ("0123456789abcdef", True)])
def test_a_plain_webhook_url_is_no_secret(home, path, secret):
    url = f"http://localhost:8080/{path}"
    (home / "README.md").write_text(url)
    driver = Driver(RemotePermission, {"webhookUrl": url}, home)
    assert bool(driver.before(ReadCall(path=f"{home}/README.md"))) is secret


@pytest.mark.parametrize(
    "command",
    [
        "opencode-remote-permission 'setup' ntfy",
        "opencode-remote-perm''ission \\\n test",
        "uvx opencode-remote-permission 2>/dev/null test",
        "ssh localhost 'bin/opencode-remote-permission setup'",
        "python -m opencode_remote_permission setup 'a",
    ],
)
def test_setting_up_a_channel_is_seen_however_it_is_spelled(command):
    assert Guard([]).in_command(command)


def test_impossible_file_names_are_let_through(home):
    assert Guard([SECRET]).among([f"{home}/a\0b", f"{home}/\ud800"], changing=True) is None


def test_with_no_channel_it_does_nothing(home):
    driver = Driver(RemotePermission, None, home)
    assert driver.before(ReadCall(path="/proc/self/environ")) is None
    assert not driver.plugin.hidden_variables
    assert list(home.iterdir()) == []
