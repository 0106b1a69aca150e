"""Build packages, and try the wheels in clean venvs."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.packages import PROTOCOL, Package, workspace
from rig.venvs import uv

TEST_SECONDS = 1800
LOWEST = ["--resolution", "lowest-direct"]


class Trials:
    """Builds and tests the checkout at `root`, and leaves the archives in `built`."""

    def __init__(self, root: Path, built: Path, python: str = sys.executable, lowest: bool = False):
        self.root, self.built, self.python = root, built, python
        self.resolution = LOWEST if lowest else []
        self.packages = workspace(root)

    def build(self, *names: str) -> None:
        """Each wheel is built from its sdist, so testing the one tests the other."""
        for name in names:
            uv("build", *self.resolution, "--out-dir", self.built, self.packages[name].folder)

    def unit_tests(self, name: str, ignore_range: bool = False) -> None:
        """Run a package's tests where no other plugin is installed."""
        print(f"\nTesting the wheel of {name}", flush=True)
        package = self.packages[name]
        with self._venv([package], "test", ignore_range) as python:
            self._run(python, "-m", "pytest", "-q", package.folder / "tests", cwd=self.root)

    def demo(self) -> None:
        """Run every plugin in both real hosts, whatever range it asks of hook-protocol."""
        with self._venv(list(self.packages.values()), "rig", ignore_range=True) as python:
            self._run(python, "-m", "demo", cwd=self.root / "tests-integration")

    @contextmanager
    def _venv(self, packages: list[Package], group: str, ignore_range: bool) -> Iterator[Path]:
        # Named as a file, hook-protocol is never looked up on an index.
        protocol = self.packages[PROTOCOL].wheel(self.built)
        wheels = {protocol, *(package.wheel(self.built) for package in packages)}
        # Named here, the requirements count as direct ones, and the extras' come too.
        requirements = [line for package in packages for line in package.requirements(extras=True)]
        with tempfile.TemporaryDirectory(prefix="venv-") as folder:
            python = Path(folder, "bin", "python")
            uv("venv", "--no-project", "--python", self.python, folder)
            install = ["pip", "install", "--python", python]
            flags = [*self.resolution]
            if ignore_range:
                override = Path(folder, "override.txt")
                override.write_text(f"opencode-{PROTOCOL} @ {protocol.as_uri()}")
                flags += ["--overrides", override]
            uv(*install, *flags, *wheels, *requirements)
            uv(*install, "--group", f"{self.root / 'pyproject.toml'}:{group}")
            yield python

    def _run(self, python: Path, *args: str | Path, cwd: Path) -> None:
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        env["PATH"] = f"{python.parent}{os.pathsep}{env['PATH']}"
        env["RIG_WHEELS"] = str(self.built)
        subprocess.run([python, *args], cwd=cwd, env=env, check=True, timeout=TEST_SECONDS)
