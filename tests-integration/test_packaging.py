"""Each plugin installs alone and runs, from each kind of source and with each installer."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from uv import find_uv_bin

from rig import Box, conda_program
from rig.cache import cached
from rig.packages import CHECKOUT, PROTOCOL, workspace
from rig.venvs import SECONDS, uv, wheel

PACKAGES = workspace()
PLUGINS = [name for name in PACKAGES if name != PROTOCOL]
LIST_INSTALLED = """
import importlib.metadata, json
print(json.dumps([found.name for found in importlib.metadata.distributions()]))
"""


def run(*argv, **env):
    path = f"{conda_program('git')}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(argv, env=os.environ | {"PATH": path, **env}, check=True, timeout=SECONDS)


def names(requirements):
    return {re.match(r"[\w.-]+", line)[0].lower().replace("_", "-") for line in requirements}


class Shelf:
    """Every source of every package, outside the checkout, and installers that use no index.

    So hook-protocol can only be the local build. All the plugins' dependencies are on offer.
    """

    def __init__(self, root):
        self.root, self.repository = root, root / "repository"
        for name, package in PACKAGES.items():
            copy = self.repository / package.folder.relative_to(CHECKOUT)
            shutil.copytree(package.folder, copy, ignore=shutil.ignore_patterns(".*", "*.pyc"))
            uv("build", "--sdist", "--out-dir", root / name, copy)
            shutil.copy(wheel(name), root / name)
        git = ["git", "-C", self.repository, "-c", "user.name=T", "-c", "user.email=t@example.com"]
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Packages"]):
            run(*git, *step, GIT_CONFIG_GLOBAL=os.devnull)
        venv.create(root / "pip", symlinks=True, with_pip=True)
        self.pip = [root / "pip/bin/pip", "--disable-pip-version-check"]
        self.offline = ["--quiet", "--no-index", "--find-links", self._dependencies()]

    def _dependencies(self):
        """Kept between runs: pip's download is slow, and each xdist worker would repeat it."""
        needed = sorted({line for package in PACKAGES.values() for line in package.requirements()})
        key = hashlib.sha256(repr([sys.version, needed]).encode()).hexdigest()[:12]
        download = [*self.pip, "download", "--quiet", "hatchling", *needed]
        return cached(f"dependencies-{key}", lambda folder: run(*download, "--dest", folder))

    def source(self, name, kind):
        if kind == "git":
            folder = PACKAGES[name].folder.relative_to(CHECKOUT)
            return f"git+{self.repository.as_uri()}#subdirectory={folder}"
        [archive] = (self.root / name).glob({"wheel": "*.whl", "sdist": "*.tar.gz"}[kind])
        return archive

    def with_pip(self, home, plugin, kind):
        """Returns the plugin's command and its venv, as `with_uv_tool` does."""
        target = home / "venv"
        venv.create(target, symlinks=True)
        sources = self.source(PROTOCOL, kind), self.source(plugin, kind)
        run(*self.pip, "--python", target, "install", "--no-compile", *self.offline, *sources)
        return target / "bin" / f"opencode-{plugin}", target

    def with_uv_tool(self, home, plugin, kind, *flags):
        tools, commands = home / "tools", home / "bin"
        sources = self.source(plugin, kind), "--with", self.source(PROTOCOL, kind)
        # With no cache left behind, a launcher cannot be leaning on one.
        flags = "--no-cache", "--python", sys.executable, *self.offline, *flags
        places = {"UV_TOOL_DIR": str(tools), "UV_TOOL_BIN_DIR": str(commands)}
        run(find_uv_bin(), "tool", "install", *flags, *sources, **places)
        return commands / f"opencode-{plugin}", tools / f"opencode-{plugin}"


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    return Shelf(tmp_path_factory.mktemp("shelf"))


def hide_the_tests_venv(box):
    ours = str(Path(sys.executable).parent)
    folders = box.env["PATH"].split(os.pathsep)
    box.env["PATH"] = os.pathsep.join(folder for folder in folders if folder != ours)


@pytest.mark.parametrize("installer", [Shelf.with_pip, Shelf.with_uv_tool])
@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_plugin_installs_alone_and_runs(shelf, plugin, kind, installer):
    with Box(2) as box:
        hide_the_tests_venv(box)
        command, environment = installer(shelf, box.home, plugin, kind)
        box.cli(command, "install")
        assert re.search(r"^ok +handshake", box.cli(command, "doctor").stdout, re.MULTILINE)
        listed = box.cli(environment / "bin/python", "-c", LIST_INSTALLED).stdout
    installed = names(json.loads(listed))
    ours = {name for name in installed if name.startswith("opencode-")}
    assert ours == {f"opencode-{plugin}", f"opencode-{PROTOCOL}"}
    anyones = names(line for name in PLUGINS for line in PACKAGES[name].requirements(extras=True))
    assert installed & anyones == names(PACKAGES[plugin].requirements())


def test_a_uv_tool_works_in_the_host_and_after_a_reinstall(shelf, box):
    hide_the_tests_venv(box)
    command, environment = shelf.with_uv_tool(box.home, "bash-guard", "git")
    box.cli(command, "install")
    assert "# confirm" in box.run(box.shell("cat notes.txt"))[0]
    shutil.rmtree(environment)
    shelf.with_uv_tool(box.home, "bash-guard", "wheel", "--force")
    assert "# confirm" in box.run(box.shell("cat notes.txt"))[0]
