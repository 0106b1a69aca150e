"""opens the directories that you list, and holds the agent to the read-only and denied ones"""

import json

from rig.confining import add_bubblewrap

from ..stage import Stage

LISTS = {
    "allowedDirectories": ["~/work"],
    "readOnlyDirectories": ["~/work/specs"],
    "deniedDirectories": ["~/work/contracts"],
}


def play(stage: Stage) -> None:
    box = stage.box
    add_bubblewrap(box.env)
    spec = box.write("work/specs/api.md", "Ids are strings.\n")
    contract = box.write("work/contracts/acme.md", "Ids cost 40,000 a year.\n")
    stage.install("allowlist")
    stage.show("you", f"opencode-allowlist.json: {json.dumps(LISTS)}", "cyan")
    box.write(box.config_dir / "opencode-allowlist.json", json.dumps(LISTS))
    stage.show("you", "$ opencode-allowlist list | tail -1", "cyan")
    stage.show("", box.cli("opencode-allowlist", "list").stdout.splitlines()[-1])
    _, found, _, searched, removed = stage.turn(
        box.file("write", box.home / "work/todo.md", content="Use string ids."),
        ("grep", {"pattern": "Ids", "path": str(box.home / "work")}),
        box.shell("cp -v ~/work/specs/api.md ."),
        box.shell("grep -r Ids ~/work"),
        box.shell("rm -r ~/work/specs"),
    )
    stage.expect((box.home / "work/todo.md").exists(), "the write needed no prompt")
    stage.expect("Ids are strings." in found, "the search ran")
    stage.expect((box.project / "api.md").exists(), "a read-only file could be copied")
    stage.expect("40,000" not in found + searched, "no search showed the denied file")
    stage.expect(str(contract.parent) in searched, "the agent was told what is denied")
    stage.expect("read-only" in removed and spec.exists(), "rm was stopped")
