"""A home whose dotfiles real chezmoi manages."""

import os
import shlex
import subprocess
from pathlib import Path

from .programs import conda_program
from .waiting import PATIENCE


class Dotfiles:
    """Puts chezmoi on the `PATH` of `env`, behind a script that notes each run."""

    def __init__(self, env: dict[str, str], sources: dict[str, str], config: str = "") -> None:
        self.env, self.home = env, Path(env["HOME"])
        self.source = self.home / ".local/share/chezmoi"
        self.config = self.home / ".config/chezmoi/chezmoi.toml"
        self.program = conda_program("chezmoi") / "chezmoi"
        self._runs = self.home / "bin/runs"
        noting = f'echo "$*" >> {shlex.quote(str(self._runs))}'
        wrapper = f'#!/bin/sh\n{noting}\nexec {shlex.quote(str(self.program))} "$@"\n'
        _write(self.home / "bin/chezmoi", wrapper).chmod(0o755)
        env["PATH"] = f"{self.home / 'bin'}{os.pathsep}{env['PATH']}"
        _write(self.config, config)
        self.source.mkdir(parents=True)
        self.add(sources)

    def add(self, sources: dict[str, str], apply: bool = True) -> None:
        for name, text in sources.items():
            _write(self.source / name, text)
        if apply:
            self.chezmoi("apply", "--force")

    def chezmoi(self, *args: str | Path) -> str:
        done = subprocess.run(
            [self.program, "--no-tty", *args],
            env=self.env,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def encrypt(self, target: str, text: str) -> None:
        """Switch on chezmoi's built-in age, and add an encrypted file."""
        key = self.config.with_name("key.txt")
        self.chezmoi("age-keygen", "--output", key)
        recipient = self.chezmoi("age-keygen", "--convert", key).strip()
        age = f'age = {{identity = "{key}", recipient = "{recipient}"}}'
        self.config.write_text(f'encryption = "age"\nuseBuiltinAge = true\n{age}\n')
        self.chezmoi("add", "--encrypt", _write(self.home / target, text))

    def runs(self) -> list[str]:
        """The plugin's runs of chezmoi since this was last called."""
        lines = self._runs.read_text().splitlines() if self._runs.exists() else []
        self._runs.write_text("")
        return lines


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
