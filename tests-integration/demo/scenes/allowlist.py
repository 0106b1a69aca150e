"""opens the directories that you list, and keeps the read-only ones read-only"""

from ..stage import Stage

LISTS = '{"allowedDirectories": ["~/work"], "readOnlyDirectories": ["~/work/specs"]}'


def play(stage: Stage) -> None:
    box = stage.box
    spec = box.write("work/specs/api.md", "Ids are strings.\n")
    stage.install("allowlist")
    stage.show("you", f"opencode-allowlist.json: {LISTS}", "cyan")
    box.write(box.config_dir / "opencode-allowlist.json", LISTS)
    read, _, refused = stage.turn(
        box.file("read", spec),
        box.file("write", box.home / "work/todo.md", content="Use string ids."),
        box.shell("rm ~/work/specs/api.md"),
    )
    stage.expect("Ids are strings." in read, "the read needed no prompt")
    stage.expect((box.home / "work/todo.md").exists(), "the write needed no prompt")
    stage.expect("read-only" in refused and spec.exists(), "rm was refused")
