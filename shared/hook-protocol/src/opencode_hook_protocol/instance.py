"""A started plugin: wire data in, verdicts out. The worker and the test driver both use it."""

import inspect
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from .errors import PluginError
from .plugin import Host, Plugin
from .verdicts import Block


def manifest(plugin: type[Plugin[Any]]) -> dict[str, Any]:
    """What the bridge must know of a plugin even when Python cannot run."""
    hooks = {topic: hook for topic, (_, hook) in plugin._handlers.items()}
    return {
        "topics": sorted(plugin._handlers),
        "onFailure": plugin.on_failure,
        "deadline": plugin.deadline,
        "tools": [
            {**hook.offer, "schema": _schema(hook.topics[topic])}
            for topic, hook in hooks.items()
            if topic.startswith("tool.")
        ],
        "commands": [hook.offer for topic, hook in hooks.items() if topic.startswith("command.")],
        "sources": _sources(plugin),
    }


def _schema(arguments: type[BaseModel]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    return {key: value for key, value in schema.items() if key not in ("title", "description")}


def _sources(plugin: type[Plugin[Any]]) -> list[str]:
    """The files whose change may outdate the manifest."""
    file = Path(inspect.getfile(plugin)).absolute()
    files = file.parent.glob("*.py") if "." in plugin.__module__ else [file]
    return sorted(map(str, files))


class Instance:
    def __init__(
        self, plugin: type[Plugin[Any]], options: object, directory: Path, host: Host
    ) -> None:
        self.plugin = plugin(plugin.parse_options(options), directory, host)
        self.plugin.start()
        self.handlers = {
            topic: (getattr(self.plugin, method), hook)
            for topic, (method, hook) in plugin._handlers.items()
            if method not in self.plugin._muted
        }

    def handle(self, topic: str, data: object) -> Any:
        if topic not in self.handlers:
            return None
        handler, hook = self.handlers[topic]
        try:
            argument = hook.topics[topic].model_validate(data)
        except ValidationError as error:
            return self._malformed(topic, error)
        answer = handler(argument)
        if answer is not None and not isinstance(answer, hook.answers):
            allowed = ", ".join(kind.__name__ for kind in hook.answers)
            raise PluginError(
                f"{handler.__name__} returned {type(answer).__name__}, not {allowed} or None"
            )
        return answer

    def _malformed(self, topic: str, error: ValidationError) -> Block | None:
        """Hosts run hooks before they check arguments; a model's slip is no plugin fault."""
        stage = topic.partition(".")[0]
        if stage not in ("before", "tool"):
            raise error
        if stage == "before" and self.plugin.on_failure == "allow":
            return None
        fault = error.errors()[0]
        return Block(f"Invalid tool argument {fault['loc'][0]}: {fault['msg']}.")
