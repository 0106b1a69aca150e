"""A throwaway user of OpenCode."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Self

import psutil

from . import mcp, processes
from .model import Call, Model, Step, script
from .programs import conda_program, host_binary
from .server import Server
from .tui import Tui
from .waiting import PATIENCE

# Each of these would reach for the network.
DISABLED = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "FREE_MODELS")


class Box:
    """A home, a git project and an OpenCode config that uses the scripted model."""

    def __init__(self, major: int, model_id: str = "scripted") -> None:
        self.major, self.binary = major, host_binary(major)
        path = [
            self.binary.parent,
            Path(sys.executable).parent,
            *map(conda_program, ("git", "ripgrep")),
            os.defpath,
        ]
        self.model = Model()
        self.root = Path(tempfile.mkdtemp(prefix="box-")).resolve()
        self.home = self.root / "home"
        self.config_dir = self.home / ".config" / "opencode"
        self.config_file = self.config_dir / "opencode.json"
        self._children: list[subprocess.Popen[bytes]] = []
        self.env = {
            processes.MARK: str(self.root),
            "HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "PATH": os.pathsep.join(map(str, path)),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "OPENCODE_SERVER_PASSWORD": secrets.token_hex(16),
            **{f"OPENCODE_DISABLE_{what}": "1" for what in DISABLED},
        }
        (self.root / "tmp").mkdir()
        self.skip_sdk_install(self.config_dir)
        # 2.x's background service has a fixed port, where the user's own may be listening.
        service = {"hostname": "127.0.0.1", "port": processes.free_port()}
        self.write(self.config_dir / "service.json", json.dumps(service))
        self.project = self.new_project("project")
        model = {"name": "Scripted", "tool_call": True, "limit": {"context": 10**7, "output": 8000}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.model.url, "apiKey": "none"},
            "models": {model_id: model},
        }
        self.configure(
            model=f"rig/{model_id}",
            enabled_providers=["rig"],
            provider={"rig": provider},
            share="disabled",
            snapshot=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.model.close()
        shutil.rmtree(self.root, ignore_errors=True)

    # Files and settings

    @staticmethod
    def skip_sdk_install(folder: Path) -> None:
        """1.x installs its plugin SDK into each config folder unless the lock file lists it."""
        (folder / "node_modules").mkdir(parents=True, exist_ok=True)
        sdk = {"dependencies": {"@opencode-ai/plugin": "*"}}
        (folder / "package.json").write_text(json.dumps(sdk))
        (folder / "package-lock.json").write_text(json.dumps({"packages": {"": sdk}}))

    def new_project(self, name: str) -> Path:
        self.cli("git", "init", "-q", name, cwd=self.home)
        return self.home / name

    def write(self, relative: str | Path, text: str) -> Path:
        """Write a file, relative to the home."""
        path = self.home / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def config(self) -> dict[str, Any]:
        """The global opencode.json."""
        return json.loads(self.config_file.read_text()) if self.config_file.exists() else {}

    def configure(self, **keys: Any) -> None:
        """Set top-level keys of the global opencode.json; 2.x accepts the 1.x spelling."""
        self.config_file.write_text(json.dumps(self.config() | keys, indent=2))

    def install(self, plugin: str, options: Any = None, venv: Path | None = None) -> None:
        """Run `opencode-PLUGIN install`, of `venv` or this environment, and set its options."""
        program = f"opencode-{plugin}"
        self.cli(venv / "bin" / program if venv else program, "install")
        self._set_options(f"./python-plugins/{program}", options)

    def install_file(self, file: Path, options: Any = None) -> None:
        """Install a plugin that is a single file, and set its options."""
        self.cli(sys.executable, file, "install")
        self._set_options(self.config()["plugin"][-1], options)

    def _set_options(self, ours: str, options: Any) -> None:
        if options is not None:
            entries = self.config()["plugin"]
            paths = [entry if isinstance(entry, str) else entry[0] for entry in entries]
            entries[paths.index(ours)] = [ours, options]
            self.configure(plugin=entries)

    def wrap_worker(self, plugin: str, shell: str) -> None:
        """Have this plugin's launcher start the worker through `shell`, to which it is `"$@"`."""
        file = self.config_dir / "python-plugins" / f"opencode-{plugin}" / "launcher.json"
        launcher = json.loads(file.read_text())
        launcher["command"] = ["/bin/sh", "-c", shell, "sh", *launcher["command"]]
        file.write_text(json.dumps(launcher))

    def add_mcp(self) -> None:
        """Configure the MCP server `notes`, whose tools are echo, delete and fail."""
        # Isolated, or the rig's own modules would stand first on the script's import path.
        server = {"type": "local", "command": [sys.executable, "-I", mcp.__file__]}
        self.configure(mcp={mcp.NAME: server})

    def log(self) -> str:
        """What the hosts printed."""
        return _text(self.root / "host.log")

    def plugin_log(self) -> str:
        """The log that the Python plugins share."""
        return _text(self.home / ".local" / "state" / "opencode-python-plugins" / "plugins.log")

    # Tool calls in this host's words

    def shell(self, command: str, **args: Any) -> Call:
        if self.major == 1:
            return "bash", {"command": command, "description": "run", **args}
        return "shell", {"command": command, **args}

    def file(self, tool: str, path: Path | str, **args: Any) -> Call:
        """A read, write or edit call."""
        return tool, {"filePath" if self.major == 1 else "path": str(path), **args}

    def patch(self, *hunks: str) -> Call:
        """For a box whose model is a GPT."""
        text = "\n".join(["*** Begin Patch", *hunks, "*** End Patch"])
        return "apply_patch" if self.major == 1 else "patch", {"patchText": text}

    def subagent(self, agent: str, prompt: str) -> Call:
        """A call that hands `prompt`, usually a script, to a subagent."""
        tool, key = ("task", "subagent_type") if self.major == 1 else ("subagent", "agent")
        return tool, {key: agent, "description": "delegate", "prompt": prompt}

    def mcp(self, tool: str, **arguments: Any) -> Call:
        """A call to the server of `add_mcp`. 2.x offers MCP tools only to code that it runs."""
        if self.major == 1:
            return f"{mcp.NAME}_{tool}", arguments
        return "execute", {"code": f"return await tools.{mcp.NAME}.{tool}({json.dumps(arguments)})"}

    def webfetch(self, url: str) -> Call:
        """`model.page(text)` gives a URL on loopback."""
        return "webfetch", {"url": url, "format": "text"}

    def question(self, *questions: tuple[str, list[str]], multiple: bool = False) -> Call:
        """A call that asks the person these questions, each a text and its choices."""
        asked = [
            {
                "question": text,
                "header": f"Question {number}",
                "options": [{"label": label, "description": f"Pick {label}"} for label in choices],
                "multiple": multiple,
            }
            for number, (text, choices) in enumerate(questions, 1)
        ]
        return "question", {"questions": asked}

    # Processes

    def cli(
        self, *argv: str | Path, cwd: Path | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run any command as this user. It must succeed, unless `check` is off."""
        done = subprocess.run(
            argv, **self._context(cwd), capture_output=True, text=True, timeout=PATIENCE
        )
        if check and done.returncode:
            raise RuntimeError(f"{argv} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def spawn(self, *args: str, cwd: Path | None = None) -> subprocess.Popen[bytes]:
        """Start `opencode ARGS` and return at once."""
        with (self.root / "host.log").open("ab") as log:
            process = subprocess.Popen(
                [self.binary, *args, "--print-logs"],
                **self._context(cwd),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._children.append(process)
        return process

    def _context(self, cwd: Path | None) -> dict[str, Any]:
        cwd = cwd or self.project
        # `opencode run` believes PWD, and reads an open stdin to its end.
        return {"cwd": cwd, "env": self.env | {"PWD": str(cwd)}, "stdin": subprocess.DEVNULL}

    def run(self, *steps: Step, cwd: Path | None = None, seconds: float = PATIENCE) -> list[str]:
        """`opencode run` with these tool calls; returns the tool results that the model saw."""
        self.model.requests.clear()
        prompt = script(*steps)
        private = ["--standalone"] if self.major == 2 else []
        self.spawn("run", *private, "--title", "t", prompt, cwd=cwd).wait(seconds)
        if not self.model.saw(prompt):
            raise RuntimeError(f"the host ended without asking the model:\n{self.log()}")
        return self.model.results(prompt)

    def serve(self, cwd: Path | None = None) -> Server:
        return Server(self, cwd or self.project)

    def tui(self, *args: str, cwd: Path | None = None) -> Tui:
        return Tui(self, args, cwd or self.project)

    def processes(self) -> list[psutil.Process]:
        """Every live process that this box caused, orphans and daemons included."""
        return processes.marked(str(self.root))

    def workers(self) -> list[psutil.Process]:
        return processes.workers(self.processes())

    def stop(self) -> None:
        """End every process that this box caused. Its files stay."""
        for child in self._children:
            child.kill()
        processes.end_marked(str(self.root))
        for child in self._children:
            child.wait()


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""
