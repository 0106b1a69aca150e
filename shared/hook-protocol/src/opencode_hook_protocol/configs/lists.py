"""One of OpenCode's config files, and the plugins that it lists."""

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from .. import jsonc
from ..errors import PluginError
from ..files import content_of
from . import splice

LAUNCHERS = "python-plugins"
KEYS = ("plugin", "plugins")
# Without `$schema`, 1.x would rewrite the file at its next start.
NEW_FILE = '{{\n  "$schema": "https://opencode.ai/{}.json"\n}}\n'


@dataclass(frozen=True)
class Config:
    path: Path
    content: bytes | None
    """None if there is no such file."""

    @classmethod
    def read(cls, path: Path) -> Self:
        config = cls(path, content_of(path))
        if not isinstance(config.value, dict):
            raise jsonc.JsoncError(path, 1, "the config must be an object")
        for member in splice.nodes(config.text)[0]:
            if member.key in KEYS and not isinstance(member.value, list):
                line = jsonc.line_at(config.text, member.start)
                raise jsonc.JsoncError(path, line, f'"{member.key}" must be an array')
        return config

    @property
    def text(self) -> str:
        return jsonc.decode(self.content) if self.content else self.new_text

    @property
    def new_text(self) -> str:
        return NEW_FILE.format("tui" if self.path.stem == "tui" else "config")

    @cached_property
    def value(self) -> Any:
        return jsonc.parse(splice.masked(self.text), self.path)

    def lists(self) -> list["PluginList"]:
        return [PluginList(self, key) for key in KEYS if key in self.value]

    def edited(self, text: str, expected: object) -> "Config":
        """This config with new text, once that is seen to mean what was intended."""
        config = Config(self.path, text.encode(errors="surrogateescape"))
        if config.value != expected:
            raise PluginError(f"cannot edit {self.path} safely; change its plugin list by hand")
        return config

    def with_list(self, key: str) -> "Config":
        return self.edited(splice.append(self.text, None, f'"{key}": []'), self.value | {key: []})

    def without_bare_list(self, key: str) -> "Config":
        """Drop `"key": []`, unless anything, even a comment, has been put in it."""
        for index, member in enumerate(splice.nodes(self.text)[0]):
            source = self.text[member.start : member.end]
            if re.fullmatch(rf'"{key}"\s*:\s*\[\s*\]', source):
                rest = {name: value for name, value in self.value.items() if name != key}
                return self.edited(splice.remove(self.text, None, index), rest)
        return self


@dataclass(frozen=True)
class PluginList:
    config: Config
    key: str

    def __str__(self) -> str:
        return f'"{self.key}" in {self.config.path}'

    @property
    def items(self) -> list[Any]:
        return list(self.config.value[self.key])

    def entries(self, name: str) -> list["Entry"]:
        """The entries for the launcher folder `name`, however its path is spelled."""
        found = []
        for index, item in enumerate(self.items):
            spec = _split(item)[0]
            if isinstance(spec, str) and spec.startswith(("./", "../", "/", "file://")):
                path = unquote(spec.removeprefix("file://")) if spec[0] == "f" else spec
                folder = Path(os.path.normpath(self.config.path.parent / path))
                if folder.parts[-2:] == (LAUNCHERS, name):
                    found.append(Entry(self, index, folder))
        return found

    def plus(self, spec: str) -> Config:
        text = splice.append(self.config.text, self.key, json.dumps(spec))
        return self.config.edited(text, self.config.value | {self.key: [*self.items, spec]})

    def minus(self, index: int) -> Config:
        text = splice.remove(self.config.text, self.key, index)
        rest = self.items[:index] + self.items[index + 1 :]
        return self.config.edited(text, self.config.value | {self.key: rest})


@dataclass(frozen=True)
class Entry:
    owner: PluginList
    index: int
    folder: Path

    def options(self) -> object:
        """The options as the plugin gets them, with `{env:NAME}` and `{file:PATH}` filled in."""
        config = self.owner.config
        node = splice.nodes(config.text, self.owner.key)[0][self.index]

        def content(found: re.Match[str]) -> str:
            path = config.path.parent / os.path.expanduser(found[1])
            return json.dumps(jsonc.decode(path.read_bytes()).strip())[1:-1]

        source = jsonc.as_json(config.text[node.start : node.end])
        source = re.sub(r"\{env:([^}]+)\}", lambda found: os.environ.get(found[1], ""), source)
        source = re.sub(r"\{file:([^}]+)\}", content, source)
        lines_above = "\n" * (jsonc.line_at(config.text, node.start) - 1)
        return _split(jsonc.parse(lines_above + source, config.path))[1]


def _split(item: object) -> tuple[object, object]:
    """An entry's path and options."""
    match item:
        case {"package": spec, **rest}:
            return spec, rest.get("options")
        case [spec, *others]:
            return spec, others[0] if others else None
    return item, None
