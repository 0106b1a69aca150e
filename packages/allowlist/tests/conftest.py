import json

import pytest

from opencode_allowlist.plugin import Allowlist
from opencode_hook_protocol.testing import Driver

KEYS = {
    "allowed": "allowedDirectories",
    "read_only": "readOnlyDirectories",
    "denied": "deniedDirectories",
}


class Home:
    def __init__(self, path):
        self.path = path
        self.project = self.folder("project")
        (self.folder("project/.git") / "HEAD").touch()
        self.config = self.folder(".config/opencode") / "opencode-allowlist.json"

    def __truediv__(self, relative):
        return f"{self.path}/{relative}"

    def folder(self, relative):
        (self.path / relative).mkdir(parents=True, exist_ok=True)
        return self.path / relative

    def link(self, relative, target):
        (self.path / relative).parent.mkdir(parents=True, exist_ok=True)
        (self.path / relative).symlink_to(self.path / target)

    def start(self, **lists):
        """The plugin, with these folders of the home listed."""
        for folder in (folder for folders in lists.values() for folder in folders):
            self.folder(folder)
        content = {KEYS[key]: [self / folder for folder in value] for key, value in lists.items()}
        self.config.write_text(json.dumps(content))
        return Driver(Allowlist, directory=self.project)


@pytest.fixture
def new_home(tmp_path_factory, monkeypatch):
    def make():
        path = tmp_path_factory.mktemp("home").resolve()
        monkeypatch.setenv("HOME", str(path))
        monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
        monkeypatch.delenv("XDG_STATE_HOME", raising=False)
        return Home(path)

    return make


@pytest.fixture
def home(new_home):
    return new_home()
