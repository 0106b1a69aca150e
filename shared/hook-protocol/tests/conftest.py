import os
from pathlib import Path

import pytest


class User:
    """A home with a git project, as the command line sees them."""

    def __init__(self, root: Path):
        self.home = root / "home"
        self.project = self.home / "project"
        self.folder = self.home / ".config" / "opencode"
        self.config = self.folder / "opencode.json"
        self.bin = root / "bin"
        for folder in (self.project / ".git", self.folder, self.bin):
            folder.mkdir(parents=True)
        (self.project / ".git" / "HEAD").touch()

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="surrogateescape"))
        return path

    def has_host(self, major):
        answer = {1: "1.19.5", 2: "opencode v2.2.5"}[major]
        self.write(self.bin / "opencode", f"#!/bin/sh\necho {answer}\n").chmod(0o755)

    def tree(self):
        return {path: path.is_dir() or path.read_bytes() for path in self.home.rglob("*")}


@pytest.fixture
def user(tmp_path, monkeypatch):
    user = User(tmp_path.resolve())
    for name in list(os.environ):
        if name.startswith(("OPENCODE_", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(user.home))
    monkeypatch.setenv("PATH", str(user.bin))
    monkeypatch.chdir(user.project)
    return user
