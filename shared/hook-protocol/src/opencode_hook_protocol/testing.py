"""Drive a plugin in a test, with no OpenCode and no worker."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .calls import Call, Event, Tool
from .instance import Instance
from .permissions import DirectoryQuery, PermissionRequest
from .plugin import Plugin
from .verdicts import Allow, Amend, Block, Open, Redirect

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
        self.toasts: list[str] = []
        self.host: dict[str, Callable[..., object]] = {"rule": lambda **_: "ask"}
        """What answers the plugin's questions to OpenCode, by the wire's method name."""
        self._instance = Instance(plugin, options, directory or Path.cwd(), self)
        self.plugin = self._instance.plugin

    def notify(self, method: str, **params: Any) -> None:
        {"log": self.logs, "toast": self.toasts}[method].append(params["text"])

    def request(self, method: str, **params: object) -> object:
        return self.host[method](**params)

    def before(self, call: Call) -> Block | Redirect | None:
        verdict: Block | Redirect | None = self._instance.handle(f"before.{call.kind}", call)
        return verdict

    def after(self, call: Call) -> Amend | None:
        verdict: Amend | None = self._instance.handle(f"after.{call.kind}", call)
        return verdict

    def decide(self, request: PermissionRequest) -> Allow | Block | None:
        topic = f"decide.{request.permission}"
        topic = topic if topic in self._instance.handlers else "decide.*"
        verdict: Allow | Block | None = self._instance.handle(topic, request)
        return verdict

    def remote(self, request: PermissionRequest) -> Allow | Block | None:
        verdict: Allow | Block | None = self._instance.handle("remote", request)
        return verdict

    def emit(self, event: Event) -> None:
        self._instance.handle(f"event.{event.kind}", event)

    def directories(self, *, as_patterns: bool = False) -> Open | None:
        query = DirectoryQuery(as_patterns=as_patterns)
        verdict: Open | None = self._instance.handle("directories", query)
        return verdict

    def tool(self, name: str, /, **arguments: object) -> str | Block:
        result: str | Block = self._instance.handle(f"tool.{name}", arguments)
        return result

    def command(self, name: str, /, arguments: str = "", **place: str) -> str:
        text: str = self._instance.handle(f"command.{name}", {"arguments": arguments, **place})
        return text
