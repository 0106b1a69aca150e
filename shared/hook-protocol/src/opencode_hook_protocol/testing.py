"""Drive a plugin in a test, with no OpenCode and no worker."""

from pathlib import Path
from typing import Any

from .calls import Call, Tool
from .instance import Instance
from .plugin import Plugin
from .verdicts import Amend, Block

TOOLS = {
    name: Tool(name=name, arguments={argument: argument for argument in arguments.split()})
    for name, arguments in {
        "shell": "command workdir",
        "read": "path offset limit",
        "edit": "path oldString newString replaceAll",
        "write": "path content",
        "grep": "pattern path include",
        "glob": "pattern path",
    }.items()
}
"""An ordinary agent's tools, with the arguments that every host takes."""


class Driver:
    """Starts `plugin` as the worker would, and records what it tells the host."""

    def __init__(
        self, plugin: type[Plugin[Any]], options: object = None, directory: Path | None = None
    ) -> None:
        self.logs: list[str] = []
        self._instance = Instance(plugin, options, directory or Path.cwd(), self)
        self.plugin = self._instance.plugin

    def notify(self, method: str, **params: Any) -> None:
        {"log": self.logs}[method].append(params["text"])

    def before(self, call: Call) -> Block | None:
        verdict: Block | None = self._instance.handle(f"before.{call.kind}", call)
        return verdict

    def after(self, call: Call) -> Amend | None:
        verdict: Amend | None = self._instance.handle(f"after.{call.kind}", call)
        return verdict
