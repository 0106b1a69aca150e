"""Plugins as their authors write and change them, in the real hosts."""

import json
import sys

from rig import make_venv
from rig.venvs import CHECKOUT, uv

EXAMPLE = CHECKOUT / "shared" / "hook-protocol" / "examples" / "no_force_push.py"


def test_the_documented_example_blocks_a_call(box):
    box.cli(sys.executable, EXAMPLE, "install")
    blocked, ran = box.run(box.shell("git push --force"), box.shell("echo fine"))
    assert "Never force-push here." in blocked
    assert "fine" in ran


def test_an_edit_of_the_plugin_changes_what_it_subscribes_to(box):
    source = EXAMPLE.read_text()
    plugin = box.write("mine.py", source.replace("    @before(ShellCall)\n", ""))
    box.cli(sys.executable, plugin, "install")
    plugin.write_text(source)
    assert "Never force-push here." in box.run(box.shell("git push --force"))[0]
    stored = box.config_dir / "python-plugins" / "opencode-no-force-push" / "manifest.json"
    assert json.loads(stored.read_text())["topics"] == ["before.shell"]


def test_an_editable_install_works_as_a_plugin(box):
    venv = make_venv(box.root / "venv")
    packages = [CHECKOUT / "shared" / "hook-protocol", CHECKOUT / "packages" / "bash-guard"]
    uv("pip", "install", "--python", venv / "bin" / "python", *(f"-e{path}" for path in packages))
    box.install("bash-guard", venv=venv)
    assert "# confirm" in box.run(box.shell("cat notes.txt"))[0]


def test_plugins_and_projects_share_one_worker(box):
    box.install("bash-guard")
    box.cli(sys.executable, EXAMPLE, "install")
    server = box.serve()
    for project in (box.project, box.new_project("other")):
        calls = box.shell("cat notes.txt"), box.shell("git push --force")
        first, second = server.turn(*calls, directory=project)
        assert str(project / "notes.txt") in first
        assert "Never force-push here." in second
    assert len(server.workers()) == 1


def test_only_what_is_subscribed_to_crosses_the_pipe(box):
    box.install("bash-guard")
    launcher = box.config_dir / "python-plugins" / "opencode-bash-guard" / "launcher.json"
    settings, wire = json.loads(launcher.read_text()), box.root / "wire"
    settings["command"] = ["/bin/sh", "-c", 'tee "$0" | "$@"', str(wire), *settings["command"]]
    launcher.write_text(json.dumps(settings))
    notes = box.write("project/notes.txt", "the notes")
    box.run(
        box.file("read", notes), ("glob", {"pattern": "*"}), box.shell("cat notes.txt #confirm")
    )
    crossed = wire.read_text()
    methods = [json.loads(line)["method"] for line in crossed.splitlines()]
    assert [method for method in methods if method != "unload"] == ["load", "before.shell"]
    assert "the notes" not in crossed
