"""Formats each file that the agent changes, and tells the agent when that changed it again."""

import subprocess
from pathlib import Path

from opencode_hook_protocol import Amend, ChangeCall, Options, Plugin, after


class FormatOptions(Options):
    suffix: str = ".py"
    command: tuple[str, ...] = ("ruff", "format")


class FormatAfterEdit(Plugin[FormatOptions]):
    name = "format-after-edit"
    on_failure = "allow"

    @after(ChangeCall)
    def format(self, call: ChangeCall) -> Amend | None:
        notes = []
        for path in map(Path, [] if call.failed else call.paths()):
            if path.suffix == self.options.suffix and path.is_file():
                written = path.read_bytes()
                subprocess.run([*self.options.command, path], cwd=self.directory, timeout=8)
                if path.read_bytes() != written:
                    notes.append(f"{path} was then formatted. Read it before you edit it again.")
        return Amend(suffix="\n".join(notes))


if __name__ == "__main__":
    FormatAfterEdit.main()
