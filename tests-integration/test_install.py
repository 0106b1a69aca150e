"""Real hosts load what `install` writes, in each place and spelling, beside the user's plugins."""

import json
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "shared/hook-protocol/examples/no_force_push.py"
REFUSAL = "Never force-push here."
GLOBAL = ".config/opencode"
# A JavaScript plugin that leaves a mark when it is loaded.
NEIGHBOUR = """\
import { writeFileSync } from "node:fs"
const mark = () => writeFileSync(new URL("loaded", import.meta.url), "")
const server = async () => (mark(), {})
export default { id: "neighbour", server, setup: (ctx) => ctx.tool && mark() }
"""


def command(box, *args):
    return box.cli(sys.executable, EXAMPLE, *args).stdout


def blocks(box):
    return REFUSAL in box.run(box.shell("git push --force"))[0]


@pytest.mark.parametrize(
    ("file", "key", "variable", "read_by"),
    [
        (f"{GLOBAL}/opencode.jsonc", "plugin", None, (1, 2)),
        (f"{GLOBAL}/opencode.jsonc", "plugins", None, (2,)),
        (f"{GLOBAL}/config.json", "plugin", None, (1,)),
        ("xdg/opencode/opencode.json", "plugin", ("XDG_CONFIG_HOME", "xdg"), (1, 2)),
        ("profile/opencode.json", "plugin", ("OPENCODE_CONFIG_DIR", "profile"), (1, 2)),
        ("work/my.jsonc", "plugin", ("OPENCODE_CONFIG", "work/my.jsonc"), (1, 2)),
        ("project/opencode.json", "plugin", None, (1, 2)),
        ("project/.opencode/opencode.jsonc", "plugin", None, (1, 2)),
    ],
)
def test_the_host_loads_the_entry_and_the_neighbours(box, file, key, variable, read_by):
    neighbour = box.write("neighbour/index.js", NEIGHBOUR).parent
    # With `$schema` in place, 1.x leaves the file alone.
    settings = json.dumps({"$schema": "https://opencode.ai/config.json"} | box.config())[1:-1]
    text = f'{{{settings},\r\n\t"{key}": [\r\n\t\t"{neighbour}", // mine\r\n\t],\r\n}}'
    config = box.write(file, text)
    box.skip_sdk_install(config.parent)
    if variable:
        box.env[variable[0]] = str(box.home / variable[1])
    scope = ["--project"] if file.startswith("project") else []
    command(box, "install", *scope)
    assert blocks(box)
    assert (neighbour / "loaded").exists() == (box.major in read_by)
    assert f"OpenCode {box.major}." in command(box, "doctor")
    command(box, "uninstall", *scope)
    assert config.read_bytes() == text.encode()


def test_a_symlinked_config_from_install_to_uninstall(box):
    settings = box.config()
    real = box.write("dotfiles/opencode.json", box.config_file.read_text())
    box.config_file.unlink()
    box.config_file.symlink_to(real)
    command(box, "install")
    assert blocks(box)
    command(box, "uninstall")
    assert not blocks(box)
    assert box.config_file.is_symlink()
    assert {key: value for key, value in box.config().items() if key != "$schema"} == settings


def test_a_new_project_config_is_all_that_git_sees(box):
    command(box, "install", "--project")
    assert blocks(box)
    assert box.cli("git", "status", "--porcelain").stdout == "?? opencode.json\n"
    command(box, "uninstall", "--project")
    assert [path.name for path in box.project.iterdir()] == [".git"]
