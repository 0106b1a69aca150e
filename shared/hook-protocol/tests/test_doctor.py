import json
import shutil

import click
import pytest
from click.testing import CliRunner

from opencode_hook_protocol.cli import command_line, configured_options
from opencode_hook_protocol.targets import resolve

ENTRY = "./python-plugins/opencode-patient"
SOURCE = """
from pydantic import SecretStr
from opencode_hook_protocol import Options, Plugin, PluginError

class Settings(Options):
    max_lines: int = 3
    token: SecretStr | None = None

class Patient(Plugin[Settings]):
    name = "patient"

    def start(self):
        if self.options.max_lines == 13:
            raise PluginError("unlucky")
"""


@pytest.fixture
def patient(user, monkeypatch):
    """A one-file plugin, installed globally."""
    target = f"{user.write(user.home / 'patient.py', SOURCE)}:Patient"
    monkeypatch.setattr("opencode_hook_protocol.cli.launcher.target_of", lambda _: target)
    plugin = resolve(target)
    user.has_host(2)
    run(plugin, "install")
    return plugin


def run(plugin, *args, code=0):
    result = CliRunner().invoke(command_line(plugin), args, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def faults(plugin):
    lines = run(plugin, "doctor", code=1).splitlines()
    found = [f"{line} {lines[n + 1]}" for n, line in enumerate(lines) if line.startswith("FAULT")]
    assert all("Fix: " in fault for fault in found)
    return found


def listing(**options):
    return json.dumps({"plugin": [[ENTRY, options]]})


def test_a_healthy_report_has_every_link_and_no_secret(user, patient):
    user.write(user.config, listing(token="hunter2"))
    user.write(user.folder / ENTRY / "manifest.json", "{}")
    user.write(user.folder / ENTRY / "spare" / "server.js", "// older")
    output = run(patient, "doctor")
    topics = [line.split()[1] for line in output.splitlines()]
    assert topics == ["host", "config", "launcher", "options", "handshake", "log"]
    assert "OpenCode 2.2.5" in output
    assert '"maxLines": 3' in output
    assert "hunter2" not in output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{}", "patient.py install`"),
        ('{\n"a" 1}', "line 2"),
        (listing(maxLine=1), 'did you mean "maxLines"'),
        (listing(token="{file:absent}"), "absent"),
        (listing(maxLines=13), "unlucky"),
        (json.dumps({"plugin": [ENTRY, "-opencode-patient"]}), "switches it off"),
    ],
)
def test_faults_in_the_config(user, patient, text, words):
    user.write(user.config, text)
    [fault] = faults(patient)
    assert words in fault


@pytest.mark.parametrize("script", [None, "#!/bin/sh\nexit 3", "#!/bin/sh\necho hello"])
def test_a_missing_or_broken_host(user, patient, script):
    (user.bin / "opencode").write_text(script) if script else (user.bin / "opencode").unlink()
    [fault] = faults(patient)
    assert "install OpenCode" in fault


@pytest.mark.parametrize("damage", ["folder", "index.js", "launcher.json", "command", "bridge"])
def test_install_repairs_a_damaged_launcher(user, patient, damage):
    folder = user.folder / ENTRY
    record = folder / "launcher.json"
    gone = {"command": ["/gone/bin/python"], "bridge": "/gone/bridge"}
    if damage == "folder":
        shutil.rmtree(folder)
    elif damage in gone:
        record.write_text(json.dumps(json.loads(record.read_text()) | {damage: gone[damage]}))
    else:
        (folder / damage).unlink()
    [fault] = faults(patient)
    assert "launcher" in fault
    assert fault.endswith("patient.py install`")
    run(patient, "install")
    run(patient, "doctor")


def test_a_list_that_this_host_ignores(user, patient):
    user.write(user.config, json.dumps({"plugins": [ENTRY]}))
    run(patient, "doctor")
    user.has_host(1)
    [fault] = faults(patient)
    assert 'OpenCode 1.x ignores "plugins"' in fault


@pytest.mark.parametrize(("major", "effect", "lines"), [(1, "ignored", 2), (2, "duplicate", 1)])
def test_listed_globally_and_in_the_project(user, patient, major, effect, lines):
    user.has_host(major)
    user.write(user.config, listing(maxLines=1))
    user.write(user.project / "opencode.json", listing(maxLines=2))
    run(patient, "install", "--project")
    [fault] = faults(patient)
    assert effect in fault
    assert configured_options(patient).max_lines == lines


def test_options_default_when_the_plugin_is_not_listed(user, patient):
    run(patient, "uninstall")
    assert configured_options(patient).max_lines == 3


def test_options_have_their_placeholders_filled_in(user, patient, monkeypatch):
    monkeypatch.setenv("LINES_WANTED", "7")
    user.write(user.home / "token", 'a"b\n')
    options = '{"maxLines": {env:LINES_WANTED}, /* {file:absent} */ "token": "{file:~/token}"}'
    user.write(user.config, f'{{"plugins": [{{"package": "{ENTRY}", "options": {options}}}]}}')
    found = configured_options(patient)
    assert (found.max_lines, found.token.get_secret_value()) == (7, 'a"b')


def test_bad_options_are_a_plain_error(user, patient):
    user.write(user.config, listing(maxLines="many"))
    with pytest.raises(click.ClickException, match="maxLines"):
        configured_options(patient)
