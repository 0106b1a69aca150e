"""Runs the agent's commands in the nearest virtual environment, with no pager, at low priority."""

import os
from pathlib import Path

from opencode_hook_protocol import Plugin, ShellCall, variables, wrap


class InjectVariables(Plugin):
    name = "inject-variables"
    on_failure = "allow"

    @variables()
    def environment(self, call: ShellCall) -> dict[str, str | None]:
        values: dict[str, str | None] = {"PAGER": "cat", "PYTHONHOME": None}
        here = Path(call.workdir or self.directory)
        for venv in (folder / ".venv" for folder in (here, *here.parents)):
            if venv.is_dir():
                path = f"{venv / 'bin'}:{os.environ['PATH']}"
                return values | {"VIRTUAL_ENV": str(venv), "PATH": path}
        return values

    @wrap()
    def politely(self, call: ShellCall) -> list[str]:
        return ["nice", "-n", "7"]


if __name__ == "__main__":
    InjectVariables.main()
