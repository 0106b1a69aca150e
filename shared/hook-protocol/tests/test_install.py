import errno
import itertools
import json
import os

import pyjson5
import pytest
from click.testing import CliRunner

from opencode_hook_protocol import Plugin, PluginError
from opencode_hook_protocol.cli import command_line
from opencode_hook_protocol.cli.changes import Change

ENTRY = "./python-plugins/opencode-one"


class One(Plugin):
    name = "one"


class Two(Plugin):
    name = "two"


def run(*args, plugin=One, code=0):
    result = CliRunner().invoke(command_line(plugin), args, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def value(path):
    return pyjson5.decode(path.read_text(errors="replace"))


ORIGINALS = [
    None,
    "",
    "{}",
    '{"model": "a/b"}\n',
    '{"plugin": []}',
    '{\n  "plugin": [\n  ]\n}\n',
    '{\n  "$schema": "https://opencode.ai/config.json"\n}\n',
    '{"plugin": ["old"], "plugin": ["other"]}',
    '{"agent": {"plugin": []}} // "plugin": []',
    '\ufeff// caf\udce9\r\n{\r\n\t"plugin": [\r\n\t\t["x", {"a": 1}], // mine\r\n\t],\r\n}',
]


@pytest.mark.parametrize("original", ORIGINALS)
def test_install_is_idempotent_and_uninstall_undoes_it(user, original):
    if original is not None:
        user.write(user.config, original)
    others = value(user.config).get("plugin", []) if original else []
    before = user.tree()
    run("install")
    assert value(user.config)["plugin"] == [*others, ENTRY]
    assert (user.folder / ENTRY / ".gitignore").read_text() == "*\n"
    inodes = {path: path.stat().st_ino for path in user.tree()}
    assert "already installed" in run("install")
    assert {path: path.stat().st_ino for path in user.tree()} == inodes
    run("uninstall")
    assert user.tree() == before
    assert "not installed" in run("uninstall")


@pytest.mark.parametrize("original", ORIGINALS)
@pytest.mark.parametrize("order", list(itertools.permutations([One, Two])))
def test_two_plugins_leave_in_any_order(user, original, order):
    if original is not None:
        user.write(user.config, original)
    before = user.tree()
    run("install", plugin=One)
    run("install", plugin=Two)
    for plugin in order:
        run("uninstall", plugin=plugin)
    assert user.tree() == before


def test_uninstall_keeps_later_edits_and_strange_files(user):
    run("install")
    user.write(user.config, user.config.read_text().replace("[", '[ // mine\n"other", '))
    notes = user.write(user.folder / ENTRY / "notes.txt", "mine")
    run("uninstall")
    assert value(user.config)["plugin"] == ["other"]
    assert "// mine" in user.config.read_text()
    assert list(notes.parent.iterdir()) == [notes]


def test_a_created_file_stays_once_it_holds_a_setting(user):
    run("install")
    user.write(user.config, user.config.read_text().replace("{", '{"model": "a/b",'))
    run("uninstall")
    assert list(value(user.config)) == ["model", "$schema"]


@pytest.mark.parametrize(
    "listing",
    [
        '"plugin": [["./python-plugins/opencode-one", {"a": 1}]]',
        '"plugin": ["./python-plugins/opencode-one/", "FOLDER/python-plugins/opencode-one"]',
        '"plugin": ["file://FOLDER/python%2Dplugins/opencode-one"]',
        '"plugin": [], "plugins": [{"package": "../opencode/python-plugins/opencode-one"}]',
    ],
)
def test_an_existing_entry_is_kept_and_gets_its_launcher(user, listing):
    text = "{" + listing.replace("FOLDER", str(user.folder)) + "}"
    user.write(user.config, text)
    run("install")
    assert user.config.read_text() == text
    assert (user.folder / ENTRY / "index.js").exists()
    run("uninstall")
    assert not any(value(user.config).values())


def test_namesakes_are_not_ours(user):
    text = json.dumps({"plugin": ["opencode-one", "../opencode-one", f"{ENTRY}-more", [], 3]})
    user.write(user.config, text)
    run("install")
    run("uninstall")
    assert user.config.read_text() == text


def test_a_dry_run_changes_nothing(user):
    for command in ("install", "uninstall"):
        before = user.tree()
        assert str(user.config) in run(command, "--dry-run")
        assert user.tree() == before
        run(command)


def test_a_private_symlinked_config_stays_so_and_is_not_copied(user):
    real = user.write(user.home / "dotfiles" / "oc.json", '{"key": "hunter2"}')
    real.chmod(0o640)
    user.config.symlink_to(real)
    for command in ("install", "uninstall"):
        assert "hunter2" not in run(command)
        assert user.config.readlink() == real
        assert real.stat().st_mode & 0o777 == 0o640
        holders = {path for path, content in user.tree().items() if "hunter2" in str(content)}
        assert holders == {real, user.config}
        assert (user.folder / ENTRY).exists() == (ENTRY in real.read_text())


def test_a_symlink_in_the_launcher_is_not_written_through(user):
    mine = user.write(user.home / "mine.js", "mine")
    (user.folder / ENTRY).mkdir(parents=True)
    (user.folder / ENTRY / "index.js").symlink_to(mine)
    run("install")
    run("uninstall")
    assert mine.read_text() == "mine"


def test_unquoted_placeholders_survive(user):
    user.write(user.config, '{"snapshot": {env:SNAPSHOT}}')
    run("install")
    assert user.config.read_text() == f'{{"snapshot": {{env:SNAPSHOT}}, "plugin": ["{ENTRY}"]}}'


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"key": "hunter2"\n"plugin": []}', "line 3: not valid JSON"),
        ('{\n"plugin": "hunter2"}', 'line 2: "plugin" must be an array'),
        ("[]", "line 1: the config must be an object"),
    ],
)
def test_a_bad_config_is_left_alone(user, command, text, message):
    user.write(user.config, text)
    before = user.tree()
    output = run(command, code=1)
    assert f"{user.config}, {message}" in output
    assert "hunter2" not in output
    assert user.tree() == before


def test_a_full_disk_leaves_the_config_whole(user, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run("install")
    before = user.tree()
    monkeypatch.setattr(os, "fsync", fsync)
    user.write(user.config, text := f'{{"plugin": ["other", "{ENTRY}"]}}')
    assert "No space left" in run("uninstall", code=1)
    assert user.tree() == before | {user.config: text.encode()}


def test_an_edit_made_meanwhile_is_not_overwritten(user):
    user.write(user.config, "theirs")
    with pytest.raises(PluginError, match="changed meanwhile"):
        Change(user.config, b"what we read", b"ours").apply()
    assert list(user.folder.iterdir()) == [user.config]
    assert user.config.read_text() == "theirs"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"XDG_CONFIG_HOME": "xdg"}, "xdg/opencode/opencode.json"),
        ({"XDG_CONFIG_HOME": "xdg", "OPENCODE_CONFIG_DIR": "dir"}, "dir/opencode.json"),
        ({"OPENCODE_CONFIG_DIR": "dir", "OPENCODE_CONFIG": "my/config.json"}, "my/config.json"),
    ],
)
def test_config_variables(user, monkeypatch, variables, expected):
    for name, path in variables.items():
        monkeypatch.setenv(name, str(user.home / path))
    run("install")
    assert value(user.home / expected)["plugin"] == [ENTRY]
    assert not user.config.exists()


@pytest.mark.parametrize(
    ("major", "present", "file", "key"),
    [
        (None, {"opencode.jsonc": "x"}, "opencode.jsonc", "plugin"),
        (None, {"opencode.json": "plugin", "opencode.jsonc": "x"}, "opencode.json", "plugin"),
        (None, {"opencode.json": "plugin", "opencode.jsonc": "plugin"}, "opencode.jsonc", "plugin"),
        (2, {"opencode.json": "plugin", "opencode.jsonc": "plugins"}, "opencode.json", "plugin"),
        (None, {"opencode.json": "plugins"}, "opencode.json", "plugins"),
        (2, {"opencode.json": "plugins"}, "opencode.json", "plugins"),
        (1, {"opencode.json": "plugins"}, "opencode.json", "plugin"),
        (1, {"config.json": "plugin", "opencode.json": "x"}, "config.json", "plugin"),
        (2, {"config.json": "plugin"}, "opencode.json", "plugins"),
        (None, {"config.json": "x"}, "opencode.json", "plugin"),
    ],
)
def test_the_entry_goes_where_it_counts_and_hides_nothing(user, major, present, file, key):
    if major:
        user.has_host(major)
    for name, existing in present.items():
        user.write(user.folder / name, json.dumps({existing: ["other"]}))
    before = user.tree()
    run("install")
    assert value(user.folder / file)[key][-1] == ENTRY
    assert "already installed" in run("install")
    run("uninstall")
    assert user.tree() == before


def test_an_entry_that_the_host_ignores_is_not_called_installed(user):
    user.has_host(1)
    user.write(user.config, json.dumps({"plugin": [ENTRY]}))
    winner = user.write(user.folder / "opencode.jsonc", '{"plugin": []}')
    assert f'Move the entry to "plugin" in {winner}' in run("install", code=1)


@pytest.mark.parametrize(
    "existing", [None, "opencode.jsonc", ".opencode/opencode.json", "api/opencode.json"]
)
def test_a_project_is_found_from_a_subfolder(user, monkeypatch, existing):
    if existing:
        user.write(user.project / existing, "{}")
    user.write(user.home / "opencode.json", "{}")
    (user.project / "api" / "src").mkdir(parents=True)
    monkeypatch.chdir(user.project / "api" / "src")
    before = user.tree()
    run("install", "--project")
    config = user.project / (existing or "opencode.json")
    assert value(config)["plugin"] == [ENTRY]
    assert (config.parent / ENTRY / "index.js").exists()
    assert "still listed" in run("uninstall")
    run("uninstall", "--project")
    assert user.tree() == before


def test_a_second_listing_is_pointed_out(user):
    run("install")
    assert f'also listed under "plugin" in {user.config}' in run("install", "--project")
