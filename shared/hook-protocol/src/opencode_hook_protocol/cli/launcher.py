"""The folder that OpenCode loads. It tells the bridge which Python to run on this machine."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from ..errors import PluginError
from ..paths import xdg_home
from ..plugin import Plugin
from ..runtime.manifest import manifest
from ..runtime.pipe import WIRE
from ..targets import target_of

BRIDGE = Path(__file__).parents[1] / "bridge"
HANDSHAKE_SECONDS = 30
ENTRY_POINTS = {"./server": "./index.js", "./tui": "./tui.js"}
"""1.x finds a folder's tui.js only by these."""

# The spare bridge runs only once the installed one is gone, to say so and to keep refusing.
# Its path is computed: 2.x reads and watches every file that a literal import leads to.
ENTRY = """\
import {{ readFileSync }} from "node:fs"
import {{ fileURLToPath, pathToFileURL }} from "node:url"

const folder = fileURLToPath(new URL(".", import.meta.url))
const launcher = {{ ...JSON.parse(readFileSync(folder + "launcher.json", "utf8")), folder }}
const load = (bridge) => import(pathToFileURL(bridge + "/{0}").href)
const {{ entry }} = await load(launcher.bridge).catch(() => load(folder + "spare"))
export default entry(launcher)
"""


class Launcher(BaseModel):
    """The content of `launcher.json`."""

    version: Literal[1] = 1
    name: str
    target: str
    command: list[str]
    environment: str
    """Plugins with the same one share a worker, whichever name of its Python installed them."""
    bridge: str
    log: str
    repair: str

    @classmethod
    def of(cls, plugin: type[Plugin[Any]]) -> Self:
        target = target_of(plugin)
        program = folder_name(plugin)
        if os.path.isabs(target):
            program = shlex.join(["python", target.rpartition(":")[0]])
        return cls(
            name=plugin.name,
            target=target,
            # -E and -P keep PYTHONPATH and the working directory out; -I would also lose the
            # packages of `pip install --user`.
            command=[sys.executable, "-EP", "-Xutf8", "-m", "opencode_hook_protocol.worker"],
            environment=f"{sys.prefix} {sys.implementation.cache_tag}",
            bridge=str(BRIDGE),
            log=str(xdg_home("state") / "opencode-python-plugins" / "plugins.log"),
            repair=f"{program} install",
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / "launcher.json"
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise PluginError(f"cannot read {path}: {error.strerror}") from None
        except ValidationError:
            raise PluginError(f"{path} is damaged, or from a newer release") from None

    def handshake(self, options: object, directory: Path) -> None:
        """Load the plugin in a real worker, as the bridge would."""
        params = {"wire": WIRE, "instance": 0, "target": self.target, "options": options}
        place = {"id": "", "major": 2, "directory": str(directory), "worktree": str(directory)}
        request = {"id": 0, "method": "handshake", "params": params | {"project": place}}
        try:
            worker = subprocess.run(
                self.command,
                input=json.dumps(request) + "\n",
                capture_output=True,
                text=True,
                cwd="/",
                timeout=HANDSHAKE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise PluginError(f"the worker did not start: {error}") from None
        for reply in map(json.loads, worker.stdout.splitlines()):
            if "error" in reply:
                raise PluginError(reply["error"]["message"])
            if "result" in reply:
                return
        last_words = worker.stderr.strip().rpartition("\n")[2]
        raise PluginError(f"the worker ended without an answer: {last_words}")


def folder_name(plugin: type[Plugin[Any]]) -> str:
    return f"opencode-{plugin.name}"


def needs_window(plugin: type[Plugin[Any]]) -> bool:
    return any(topic.startswith(("command.", "event.presence")) for topic in plugin._handlers)


def files(plugin: type[Plugin[Any]]) -> dict[str, bytes]:
    """The content of the plugin's launcher folder, by relative path."""
    texts = {
        ".gitignore": "*\n",
        "index.js": ENTRY.format("server.js"),
        "tui.js": ENTRY.format("tui.js"),
        "package.json": json.dumps({"type": "module", "exports": ENTRY_POINTS}),
        "launcher.json": Launcher.of(plugin).model_dump_json(indent=2) + "\n",
        "manifest.json": json.dumps(manifest(plugin)),
    }
    bridge = sorted(BRIDGE.rglob("*.js"))
    spare = {f"spare/{path.relative_to(BRIDGE)}": path.read_bytes() for path in bridge}
    return spare | {name: text.encode() for name, text in texts.items()}
