import json

import pytest
from click.testing import CliRunner

from opencode_bash_guard import BashGuard
from opencode_bash_guard.cli import main
from opencode_hook_protocol import ShellCall
from opencode_hook_protocol.errors import PluginError
from opencode_hook_protocol.testing import TOOLS, Driver


def call(command, workdir=None):
    return ShellCall(command=command, workdir=workdir, tools=TOOLS)


def test_it_blocks_without_configuration(tmp_path):
    driver = Driver(BashGuard, directory=tmp_path)
    assert str(tmp_path / "api/a") in driver.before(call("cat a", "api")).reason
    assert '"/srv/a"' in driver.before(call("cat a", "/srv")).reason
    assert driver.before(call("make")) is None
    assert driver.after(call("cat a")) is None
    assert driver.logs == []


def test_a_file_is_told_from_a_folder(tmp_path):
    (tmp_path / "notes").touch()
    reason = Driver(BashGuard, directory=tmp_path).before(call("rg x notes")).reason
    assert '"include": "/notes"' in reason


def test_warn_runs_the_command_and_appends_the_advice(tmp_path):
    driver = Driver(BashGuard, options={"mode": "warn"}, directory=tmp_path)
    assert driver.before(call("cat a")) is None
    assert "read {" in driver.after(call("cat a")).suffix
    assert driver.after(call("cat a # confirm")) is None


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"mode": "loud"}, "'block', 'warn' or 'strict'"),
        ({"rules": {"pip install": "No."}}, "bare name"),
        ({"rules": {"pip": True}}, "needs advice"),
        ({"rules": {"pip": " "}}, "needs advice"),
        ({"rules": {"cd": 0}}, "needs advice"),
        ({"rules": ["pip"]}, "dictionary"),
    ],
)
def test_bad_options_say_what_is_wrong(options, fault):
    with pytest.raises(PluginError, match=fault):
        Driver(BashGuard, options=options)


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT"):
        monkeypatch.delenv(name, raising=False)
    return lambda *words: (
        CliRunner().invoke(main, ["explain", *words], catch_exceptions=False).output
    )


def test_explain_prints_the_verdict_and_why(explain):
    assert explain("cat a").startswith("blocked")
    assert explain("grep -c x f") == "runs: grep: no tool has an equivalent of -c\n"
    assert explain("--without", "read", "cat a") == "runs: cat: this agent has no read tool\n"


def test_explain_uses_the_configured_options(explain, tmp_path):
    entry = ["./python-plugins/opencode-bash-guard", {"mode": "warn"}]
    (tmp_path / "opencode.json").write_text(json.dumps({"plugin": [entry]}))
    assert explain("cat a").startswith("runs, with this advice")


def test_explain_escapes_control_characters(explain):
    output = explain("cat '\x1b[2J\x9b\udc80'")
    assert "\\x1b[2J\\x9b\\udc80" in output
    assert output.replace("\n", "").isprintable()
