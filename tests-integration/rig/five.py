"""All five plugins in one box, each with something to do."""

import json
from pathlib import Path
from typing import Any

from .box import Box
from .dotfiles import Dotfiles
from .webhook import Webhook

PLUGINS = ["allowlist", "bash-guard", "chezmoi-guard", "peers", "remote-permission"]


def install_all(
    box: Box, hook: Webhook, venvs: dict[str, Path] | None = None, **remote: Any
) -> Dotfiles:
    """`~/lib` is listed, `~/lib/private` is denied, and chezmoi manages `~/.a`."""
    box.write("lib/notes.txt", "the notes\n")
    box.write("lib/private/key.txt", "hunter2\n")
    lists = {"allowedDirectories": ["~/lib"], "deniedDirectories": ["~/lib/private"]}
    box.write(box.config_dir / "opencode-allowlist.json", json.dumps(lists))
    for plugin in PLUGINS:
        options = hook.options | remote if plugin == "remote-permission" else None
        box.install(plugin, options, (venvs or {}).get(plugin))
    return Dotfiles(box.env, {"dot_a": "one\n"})
