import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from opencode_allowlist.cli import main
from opencode_allowlist.config import NAME, load
from opencode_allowlist.plugin import Allowlist
from opencode_allowlist.syntax import KEYS
from opencode_hook_protocol import Open, ReadCall
from opencode_hook_protocol.testing import Driver


def put(home, folder, text=None):
    text = text or json.dumps({"allowedDirectories": [f"/from/{folder}"]})
    (home.folder(folder) / NAME).write_text(text)


def listed(directory):
    return [entry.directory for entry in load(str(directory)).entries]


def test_files_merge_up_to_the_top_of_the_worktree(home):
    read = [".config/opencode", ".local/share/opencode/config", "project/a/.opencode"]
    for folder in [*read, "project/.opencode", ".opencode", "project/b/.opencode"]:
        put(home, folder)
    expected = [f"/from/{folder}" for folder in [*read, "project/.opencode"]]
    assert listed(home.folder("project/a/deep")) == expected


def test_outside_git_the_walk_stops_at_home(home, monkeypatch):
    for folder in [".opencode", "user/.opencode", "xdg/opencode"]:
        put(home, folder)
    monkeypatch.setenv("HOME", home / "user")
    monkeypatch.setenv("XDG_CONFIG_HOME", home / "xdg")
    assert listed(home.folder("user/notes")) == ["/from/xdg/opencode", "/from/user/.opencode"]


def test_a_file_of_another_user_is_skipped(home, monkeypatch):
    put(home, "project/.opencode")
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    config = load(str(home.project))
    assert config.entries == []
    assert "another user owns it" in config.notes[0]


def test_a_file_as_people_save_it(home):
    home.config.write_bytes(
        b'\xef\xbb\xbf{\r\n "$schema": "x", "comment": "mine", // why\r\n "allowedDirectories":\r\n'
        b' ["~/a/", "$HOME/b", "${HOME}", "//c//d/../e", /* old */],\r\n}'
    )
    assert listed(home.project) == [home / "a", home / "b", str(home.path), "/c/e"]


def test_a_relative_entry_is_refused_by_name_and_the_others_work(home):
    home.config.write_text('{"allowedDirectories": [\n"/a",\n"../b", "~bob", "$HOMEWORK", ""]}')
    driver = Driver(Allowlist, directory=home.project)
    assert driver.directories() == Open(["/a"])
    assert f'{home.config}, line 3: ignoring "../b", "~bob", "$HOMEWORK", ""' in driver.toasts[0]


@pytest.mark.parametrize(
    "text",
    [
        '{"allowedDirectories":\n["/a" "/b"]}',
        '{\n"allowedDirectories": "/a"}',
        '{\n"allowedDirectories": ["/a", 1]}',
        '{"allowedDirectories": ["/a"],\n"allowedDirs": ["/b"]}',
    ],
)
def test_a_broken_file_grants_nothing_and_is_named_with_its_line(home, text):
    put(home, ".config/opencode")
    put(home, "project/.opencode", text)
    driver = Driver(Allowlist, directory=home.project)
    assert driver.directories() == Open(["/from/.config/opencode"])
    assert home / f"project/.opencode/{NAME}" in driver.toasts[0]
    assert "line 2" in driver.toasts[0]


def test_tools_are_refused_until_a_broken_restriction_is_mended(home):
    put(home, "project/.opencode", '{"deniedDirectories": ["/w/x"')
    driver = home.start(allowed=["w"])
    assert "line 1" in driver.before(ReadCall(path=home / "w/f")).reason
    put(home, "project/.opencode", '{"deniedDirectories": ["/w/x"]}')
    assert not driver.before(ReadCall(path=home / "w/f"))
    assert driver.before(ReadCall(path="/w/x/f"))


@pytest.mark.parametrize("entry", ["~/keys/*", "~/keys "])
def test_a_restriction_that_misses_its_directory_is_named(home, entry):
    home.config.write_text(json.dumps({"deniedDirectories": [entry]}))
    assert "Name the directory itself" in load(str(home.project)).problems[0]


def test_only_a_global_file_switches_confinement_off(home):
    put(home, "project/.opencode", '{"confineShell": false}')
    config = load(str(home.project))
    assert config.confine_shell
    assert f"Move it to {home.config}" in config.problems[0]
    (home.project / ".opencode" / NAME).rename(home.config)
    config = load(str(home.project))
    assert (config.confine_shell, config.problems) == (False, [])


def test_a_key_that_is_written_twice_loses_no_restriction(home):
    home.config.write_text('{"deniedDirectories": ["/w/x"],\n"deniedDirectories": ["/w/y"]}')
    assert listed(home.project) == ["/w/x", "/w/y"]


def test_check_list_and_schema(home, monkeypatch):
    home.start(allowed=["w"], read_only=["w/docs\x1b"])
    monkeypatch.chdir(home.project)
    run = CliRunner().invoke
    read, _, edit = run(main, ["check", "../w/docs\x1b/f"]).output.splitlines()
    entry = f"{home / 'w/docs'}\\x1b (readOnlyDirectories in {home.config})"
    assert read == f"read:       opens. It is inside {entry}."
    assert edit.startswith("edit:       refused.")
    assert "prompts" in run(main, ["check", "/etc"]).output
    assert "2 distinct directories\nAllowed:" in run(main, ["list"]).output
    schema = json.loads(Path(run(main, ["schema"]).output.strip()).read_text())
    assert list(schema["properties"]) == ["$schema", *KEYS, "confineShell"]
    home.config.write_text("{")
    assert run(main, ["list"]).exit_code == 1


def test_check_knows_the_plugins_own_folders(home, monkeypatch):
    monkeypatch.chdir(home.project)
    home.config.write_text('{"allowedDirectories": ["~"]}')
    for path in (
        "~/.config/opencode/python-plugins/opencode-allowlist/index.js",
        "~/.local/state/opencode-python-plugins/plugins.log",
        "~/.local/state/opencode-allowlist/record.json",
    ):
        read, _, edit = CliRunner().invoke(main, ["check", path]).output.splitlines()
        assert "opens" in read
        assert "refused" in edit
