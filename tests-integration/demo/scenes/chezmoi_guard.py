"""sends a dotfile edit to its chezmoi source, so that the next apply keeps it"""

from rig.dotfiles import Dotfiles

from ..stage import Stage


def play(stage: Stage) -> None:
    box = stage.box
    sources = {"dot_vimrc": "set tabstop=8\n", "dot_gitconfig.tmpl": "# {{ .chezmoi.os }}\n"}
    dotfiles = Dotfiles(box.env, sources)
    box.configure(permission={"external_directory": "allow"})
    stage.install("chezmoi-guard")
    _, refused = stage.turn(
        box.file("edit", box.home / ".vimrc", oldString="=8", newString="=4"),
        box.file("write", box.home / ".gitconfig", content="[user]\n"),
    )
    stage.expect("=4" in (dotfiles.source / "dot_vimrc").read_text(), "the source has the edit")
    stage.expect(dotfiles.chezmoi("status") == "", "an apply would change nothing")
    stage.expect("template" in refused, "the template was not flattened")
