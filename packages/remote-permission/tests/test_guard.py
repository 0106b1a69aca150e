import pytest

from opencode_hook_protocol import ChangeCall, ReadCall, ShellCall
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


def test_what_could_change_a_secret_or_carry_it_off_is_refused(home, monkeypatch):
    monkeypatch.setenv("OPENCODE_PERMISSION_WEBHOOK_URL", OPTIONS["webhookUrl"])
    monkeypatch.setenv("MY_HOOK", SECRET)
    store.save(store.Store())
    (home / ".env").write_text(f"X={SECRET}")
    (home / "link").symlink_to(store.path())
    driver = Driver(RemotePermission, OPTIONS, home)
    refused = [
        *(ReadCall(path=path) for path in (f"{home}/link", "/proc/self/environ")),
        *(change(path) for path in (audit.path(), home / ".env")),
        ShellCall(command="cd ~/.config && cat opencode-remote-permission/*"),
        *(ShellCall(command=text) for text in ("cat .env | base64", "cat .env > a", "rm .env")),
    ]
    allowed = [
        ReadCall(path=f"{home}/.env"),
        ShellCall(command="grep -n X .env 2>/dev/null | head; cat .env"),
        ShellCall(command=f"tail {audit.path()}"),
        ShellCall(command="opencode-remote-permission log"),
        change(f"{home}/a"),
    ]
    assert [call for call in refused + allowed if driver.before(call)] == refused
    assert "MY_HOOK" in driver.plugin.hidden_variables
    assert driver.plugin.hidden_texts == [SECRET]


def change(path):
    return ChangeCall(files=[{"action": "write", "path": str(path)}])


@pytest.mark.parametrize(("path", "secret"), [("hook", False), ("0123456789abcdef", True)])
def test_a_plain_webhook_url_is_no_secret(home, path, secret):
    url = f"http://localhost:8080/{path}"
    (home / "README.md").write_text(url)
    driver = Driver(RemotePermission, {"webhookUrl": url}, home)
    assert bool(driver.before(change(home / "README.md"))) is secret


def test_a_secret_that_could_be_any_word_is_known_by_its_label(home):
    (home / "package.json").write_text('{"script": "test"}')
    (home / "opencode.json").write_text('{"webhookSecret": "test"}')
    driver = Driver(RemotePermission, OPTIONS | {"webhookSecret": "test"}, home)
    assert driver.before(change(home / "package.json")) is None
    assert driver.before(change(home / "opencode.json"))
    assert "test" not in driver.plugin.hidden_texts


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("opencode-remote-permission 'setup' ntfy", True),
        ("opencode-remote-perm''ission \\\n test", True),
        ("uvx opencode-remote-permission 2>/dev/null test", True),
        ("ssh localhost 'bin/opencode-remote-permission setup'", True),
        ("python -m opencode_remote_permission setup 'a", True),
        ("sh -c 'timeout 5 .venv/bin/opencode-remote-permission test'", True),
        ("git commit -m 'Document opencode-remote-permission setup'", False),
        ("echo Run opencode-remote-permission test first >> README.md", False),
        ("cat > README.md <<'E'\nopencode-remote-permission setup ntfy\nE", False),
        ("grep -r 'opencode-remote-permission setup' docs", False),
    ],
)
def test_setting_up_a_channel_is_refused_and_prose_about_it_is_not(home, command, refused):
    assert bool(Guard([]).running(ShellCall(command=command), home)) is refused


def test_impossible_file_names_are_let_through(home):
    assert Guard([SECRET]).changing([f"{home}/a\0b", f"{home}/\ud800"]) is None


def test_with_no_channel_it_does_nothing(home):
    driver = Driver(RemotePermission, None, home)
    assert driver.before(ReadCall(path="/proc/self/environ")) is None
    assert not driver.plugin.hidden_variables
    assert list(home.iterdir()) == []
