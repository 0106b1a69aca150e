"""Planning `install` and `uninstall`. Nothing here writes."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..configs import places
from ..configs.lists import LAUNCHERS, Config, PluginList
from ..errors import PluginError
from ..files import content_of
from .changes import Change, changes_to


class Step(NamedTuple):
    """Something to tell the user, as in "add X to Y", and the changes that do it."""

    summary: str
    changes: list[Change]


def install(
    name: str, files: dict[str, bytes], configs: list[Config], windows: list[Config]
) -> Iterator[Step]:
    """The launcher comes first, so that a running host never finds an entry without one.

    `windows` are the TUI's configs, if the plugin needs an entry there too.
    """
    listed = [
        entry.folder for found in places.lists_read(configs, None) for entry in found.entries(name)
    ]
    targets = [] if listed else [_destination(configs)]
    folders = listed or [targets[0].config.path.parent / LAUNCHERS / name]
    if windows and not any(found.entries(name) for tui in windows for found in tui.lists()):
        existing = (tui for tui in windows if tui.content is not None)
        targets.append(PluginList(next(existing, windows[0]), "plugin"))
    notes = {_note(target.config): _created(target, folders[0]) for target in targets}
    for folder in dict.fromkeys(folders):
        yield Step(f"write the launcher {folder}", changes_to(folder, files | notes))
    for target in targets:
        config = target.config
        spec = f"./{os.path.relpath(folders[0], config.path.parent)}"
        if target not in config.lists():
            target = PluginList(config.with_list(target.key), target.key)
        change = Change(config.path.resolve(), config.content, target.plus(spec).content)
        yield Step(f'add "{spec}" to {target}', [change])


def uninstall(name: str, files: dict[str, bytes], configs: list[Config]) -> Iterator[Step]:
    folders = dict.fromkeys(config.path.parent / LAUNCHERS / name for config in configs)
    for config in configs:
        edited, created = config, None
        for found in config.lists():
            for entry in reversed(found.entries(name)):
                edited = PluginList(edited, found.key).minus(entry.index)
                if created := content_of(entry.folder / _note(config)):
                    edited = edited.without_bare_list(found.key)
        if edited != config:
            change = Change(config.path.resolve(), config.content, _restored(edited, created))
            yield Step(f"remove {name} from {config.path}", [change])
    for folder in folders:
        # Earlier releases may have written other spare files. Anything else is the user's.
        patterns = ("spare/**/*.js", "created-in-*", "grants-*.json")
        extras = [path for pattern in patterns for path in folder.glob(pattern)]
        names = [*(str(path.relative_to(folder)) for path in extras), *files]
        yield Step(f"remove the launcher {folder}", changes_to(folder, dict.fromkeys(names)))


def check_heeded(name: str, configs: list[Config]) -> None:
    """Refuse to call the plugin installed when its only entry is in a list that is ignored."""

    def listed(major: int | None) -> list[PluginList]:
        return [found for found in places.lists_read(configs, major) if found.entries(name)]

    if listed(None) and not (listed(1) and listed(2)) and not listed(major := places.major()):
        raise PluginError(
            f"OpenCode {major}.x ignores {listed(None)[0]}, where {name} is listed. "
            f"Move the entry to {_destination(configs)}"
        )


def _destination(configs: list[Config]) -> PluginList:
    """A list that both hosts read, else one that the installed host reads, else a new one."""
    v1, v2 = places.lists_read(configs, 1), places.lists_read(configs, 2)
    lists = [found for found in v1 if found in v2]
    if not lists and (v1 or v2):
        lists = places.lists_read(configs, places.major())
    if lists:
        return lists[-1]
    modern = [config for config in configs if config.path.name != places.V1_NAME] or configs
    config = next((config for config in modern if config.content is not None), modern[0])
    # On 1.x a new "plugin" would hide the one in config.json.
    return PluginList(config, "plugins" if v1 else "plugin")


def _note(config: Config) -> str:
    """The launcher's file that says, in one word, what `install` had to create in this config.

    A copy of the config would be simpler, but configs hold secrets.
    """
    return f"created-in-{config.path.name}"


def _created(target: PluginList, folder: Path) -> bytes | None:
    config = target.config
    if not config.content:
        return b"file" if config.content is None else b"content"
    if target not in config.lists():
        return b"list"
    # Whichever plugin is uninstalled last must know what the first one created.
    notes = (path.read_bytes() for path in folder.parent.glob(f"*/{_note(config)}"))
    return next(notes, None) if target.items else None


def _restored(config: Config, created: bytes | None) -> bytes | None:
    if config.text == config.new_text and created == b"content":
        return b""
    if config.text == config.new_text and created == b"file" and not config.path.is_symlink():
        return None
    return config.content
