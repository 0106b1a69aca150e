"""Following the way from OpenCode's config to a running plugin, link by link."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..configs import places
from ..configs.lists import Config, Entry
from ..errors import PluginError
from ..plugin import Plugin
from .install import check_heeded
from .launcher import Launcher, files, folder_name, needs_window


class Finding(NamedTuple):
    topic: str
    text: str
    fix: str | None = None
    """Only a fault has one."""


def examine(plugin: type[Plugin[Any]]) -> Iterator[Finding]:
    """No finding quotes the config, and secret options are masked: the report can be shared."""
    name, here, major = folder_name(plugin), Launcher.of(plugin), None
    try:
        major = places.major_of(version := places.version())
        yield Finding("host", f"OpenCode {version}")
    except PluginError as error:
        yield Finding("host", str(error), "install OpenCode, and put it on PATH")
    if major == 1 and places.is_set("OPENCODE_PURE"):
        yield Finding("host", "OPENCODE_PURE switches all plugins off", "unset it")
    try:
        configs = [Config.read(path) for path in places.files_read(major)]
        if not (entries := places.entries_loaded(name, major)):
            check_heeded(name, configs)
    except (PluginError, OSError) as error:
        yield Finding("config", str(error), "correct that file")
        return
    if not entries:
        yield Finding("config", f"{name} is not listed for this directory", f"run `{here.repair}`")
        return
    for found in places.lists_read(configs, major):
        if major != 1 and f"-{name}" in found.items:
            yield Finding("config", f'"-{name}" switches it off', f"remove that from {found}")
    entry = places.entry_in_force(entries, major)
    yield Finding("config", f"listed under {entry.owner}")
    for other in entries:
        if other != entry:
            effect = "is ignored there" if major == 1 else "is refused as a duplicate there"
            text = f"also listed under {other.owner}, so it {effect}"
            yield Finding("config", text, "remove one of the entries")
    if major == 1 and needs_window(plugin):
        windows = map(Config.read, places.tui_files(False) + places.tui_files(True))
        if not any(found.entries(name) for tui in windows for found in tui.lists()):
            yield Finding("config", "1.x needs an entry in tui.json too", f"run `{here.repair}`")
    yield from _examine_entry(plugin, entry, here.repair)


def _examine_entry(plugin: type[Plugin[Any]], entry: Entry, repair: str) -> Iterator[Finding]:
    in_project = entry.owner.config.path in places.project_files()
    reinstall = f"run `{repair}{' --project' * in_project}`"
    launcher = None
    try:
        launcher = _sound_launcher(plugin, entry.folder)
        yield Finding("launcher", f"{entry.folder} runs {launcher.command[0]}")
    except PluginError as error:
        yield Finding("launcher", str(error), reinstall)
    try:
        options = entry.options()
        values = plugin.parse_options(options).model_dump(mode="json", by_alias=True)
        yield Finding("options", json.dumps(values))
    except (PluginError, OSError) as error:
        yield Finding("options", str(error), f"edit the entry under {entry.owner}")
    else:
        try:
            if launcher:
                launcher.handshake(options, Path.cwd())
                yield Finding("handshake", "a worker started and loaded the plugin")
        except PluginError as error:
            yield Finding("handshake", str(error), f"correct that, or {reinstall}")
    yield Finding("log", (launcher or Launcher.of(plugin)).log)


def _sound_launcher(plugin: type[Plugin[Any]], folder: Path) -> Launcher:
    launcher = Launcher.read(folder)
    # The bridge rewrites the manifest, and the spare bridge may be of an older release.
    own = [folder / name for name in files(plugin) if "/" not in name and name.endswith(".js")]
    for path in [Path(launcher.command[0]), Path(launcher.bridge), *own]:
        if not path.exists():
            raise PluginError(f"{path} is gone")
    return launcher
