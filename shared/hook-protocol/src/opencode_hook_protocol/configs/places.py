"""Which OpenCode is installed, and which plugin lists it reads."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import PluginError
from ..paths import git_root, xdg_home
from .lists import Config, Entry, PluginList

NAMES = ("opencode.json", "opencode.jsonc")
V1_NAME = "config.json"
VERSION_SECONDS = 30


def version() -> str:
    program = shutil.which("opencode") or shutil.which("opencode2")
    if not program:
        raise PluginError("there is no `opencode` on PATH")
    with suppress(subprocess.SubprocessError, OSError):
        answer = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, timeout=VERSION_SECONDS
        )
        if found := re.search(rb"\d+\.\d+\.\d+", answer):
            return found[0].decode()
    raise PluginError(f"`{program} --version` gave no version")


def major_of(version: str) -> int:
    return 1 if version.startswith("1.") else 2


def major() -> int | None:
    """Ask only where the hosts differ: it is slow, and the host creates folders as it starts."""
    with suppress(PluginError):
        return major_of(version())
    return None


def global_files() -> list[Path]:
    """The files that `install` and `uninstall` work on."""
    if file := _variable("OPENCODE_CONFIG"):
        return [file]
    return _files_in(_variable("OPENCODE_CONFIG_DIR") or _default_folder())


def project_files() -> list[Path]:
    """Those of the nearest folder in this repository that has any, or else of its root."""
    folders = _up_to_repository() or [Path.cwd()]
    groups = [_files_in(folder, folder / ".opencode") for folder in folders]
    return next((group for group in groups if any(map(Path.exists, group))), groups[-1])


def tui_files(project: bool) -> list[Path]:
    """Where 1.x looks for the plugins of its windows. 2.x finds them by itself."""
    folder = project_files()[0].parent if project else _variable("OPENCODE_CONFIG_DIR")
    return [(folder or _default_folder()) / name for name in ("tui.json", "tui.jsonc")]


def migrated_tui_file() -> Path:
    """At its first start, 2.x copies the global `tui.json` to this file."""
    return tui_files(project=False)[0].with_name("cli.json")


def files_read(major: int | None) -> list[Path]:
    """The config files of this host in the current directory, in the order of loading."""
    custom, file = _variable("OPENCODE_CONFIG_DIR"), _variable("OPENCODE_CONFIG")
    above = (major == 1 and _up_to_repository()) or [Path.cwd(), *Path.cwd().parents]
    if is_set("OPENCODE_DISABLE_PROJECT_CONFIG"):
        above = []
    hidden = [folder / ".opencode" for folder in above]
    if major == 1:
        first, last = _default_folder(), [*hidden, Path.home() / ".opencode", custom]
    else:
        first, last = custom or _default_folder(), [*reversed(hidden)]
    paths = [*_files_in(first), file, *_files_in(*reversed(above), *filter(None, last))]
    return list(dict.fromkeys(filter(None, paths)))


def lists_read(configs: Iterable[Config], major: int | None) -> list[PluginList]:
    """The lists in `configs` that this host heeds; all of them if the host is unknown."""
    lists = [found for config in configs for found in config.lists()]
    if major == 1:
        lists = [found for found in lists if found.key == "plugin"]
        # Among the files of the default folder, and only there, a list replaces the earlier ones.
        merged = [found for found in lists if found.config.path in _files_in(_default_folder())]
        return [found for found in lists if found not in merged[:-1]]
    if major == 2:
        return [found for found in lists if found.config.path != _default_folder() / V1_NAME]
    return lists


def entries_loaded(name: str, major: int | None) -> list[Entry]:
    """For each launcher folder called `name`, the entry that counts: its last one."""
    lists = lists_read(map(Config.read, files_read(major)), major)
    return list({entry.folder: entry for found in lists for entry in found.entries(name)}.values())


def global_options(plugin: str) -> list[object]:
    """The options that the user's own config gives the plugin of this name, once for each entry.

    A project's config, which may have come with a clone, is not read. Nor is a file that is broken.
    """
    folders = [_default_folder(), _variable("OPENCODE_CONFIG_DIR"), Path.home() / ".opencode"]
    files = [*_files_in(*filter(None, folders)), _variable("OPENCODE_CONFIG")]
    sources = [partial(Config.read, file) for file in filter(None, files)]
    if content := os.environb.get(b"OPENCODE_CONFIG_CONTENT"):
        sources.append(partial(Config, _default_folder() / NAMES[0], content))
    options = []
    for read in sources:
        with suppress(PluginError, OSError):
            for found in read().lists():
                options += [entry.options() for entry in found.entries(f"opencode-{plugin}")]
    return options


def entry_in_force(entries: list[Entry], major: int | None) -> Entry:
    """Of two launchers for one plugin 2.x runs the first; on 1.x the last one stays."""
    return entries[-1 if major == 1 else 0]


def is_set(flag: str) -> bool:
    return os.environ.get(flag, "").lower() in ("1", "true")


def _variable(name: str) -> Path | None:
    return Path(os.path.abspath(value)) if (value := os.environ.get(name)) else None


def _default_folder() -> Path:
    return xdg_home("config") / "opencode"


def _files_in(*folders: Path) -> list[Path]:
    return [
        folder / name
        for folder in folders
        for name in ((V1_NAME, *NAMES) if folder == _default_folder() else NAMES)
    ]


def _up_to_repository() -> list[Path]:
    """The folders from here to the root of the git repository; none outside of one."""
    folders = [Path.cwd(), *Path.cwd().parents]
    root = git_root(str(folders[0]))
    return [folder for folder in folders if root and folder.is_relative_to(root)]
