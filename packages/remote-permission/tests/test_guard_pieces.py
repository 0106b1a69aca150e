"""A secret is blanked only where it is whole, so the agent may not print it in pieces."""

import pytest

from opencode_hook_protocol import ShellCall
from opencode_remote_permission import audit, store
from opencode_remote_permission.guard import Guard

TOPIC = "oc-" + "0123456789abcdef" * 3


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    settings = {"server": "http://localhost", "topic": TOPIC, "replyTopic": f"{TOPIC}-reply"}
    store.save(store.Store.parse({"ntfy": settings}))
    (tmp_path / "notes").write_text(TOPIC)
    guard = Guard([TOPIC])
    return lambda text: guard.running(ShellCall(command=text), tmp_path / "project")


@pytest.mark.parametrize(
    "command",
    [
        "grep -rhoE '[0-9a-f]{48}' ~/.config",
        "grep --recursive --color=always oc- ~",
        "grep -R topic ~/.config | cut -d- -f4",
        "cd ~/.config && rg topic . | rev",
        "grep -o '[0-9a-f]*' ~/notes",
        "cd ~/.config && grep -ro '[0-9a-f]*'",
        "grep -ro '[0-9a-f]*' $HOME/.conf*",
        "head -c 30 ~/notes",
        "cat ~/notes | tail -c30",
    ],
)
def test_printing_a_secret_in_pieces_is_refused(refusal, command):
    assert "plain `" in refusal(command).reason


def test_a_wildcard_does_not_hide_the_stored_channels(refusal):
    assert "not for agents" in refusal("cut -c20- ~/.config/*/channels.json").reason


def test_the_next_steps_and_other_searches_are_let_through(refusal):
    commands = [
        "grep -r topic ~/.config | head -5",
        "cat ~/notes",
        "grep -rho model ~/.config/opencode | sort",
        "grep -rl x . | cut -d / -f2",
        "ls ~ | sort",
        "du -sh ~/.config/*",
        "grep -r '[z-a]*' src/* | sort",
        f"grep -o allowed {audit.path()} | wc -l",
    ]
    assert list(filter(refusal, commands)) == []
    store.save(store.Store())
    assert refusal("grep -rho model ~/.config") is None
