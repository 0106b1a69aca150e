"""The release scripts, with real git, builds and venvs, in a miniature of this repository."""

import os
import subprocess
import sys

import pytest

from rig import conda_program
from rig.packages import CHECKOUT
from rig.venvs import SECONDS

WORKSPACE = """
[dependency-groups]
test = ["pytest"]
rig = []
[tool.hatch.envs.default]
workspace.members = ["packages/*"]
"""
PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "opencode-{name}"
version = "0.1.0"
dependencies = {needs}
"""
CHANGELOG = "## 0.4.0\n\n### Fixed\n\n## 0.3.01\nOdd.\n## 0.2.0\n\nMore.\n\n## 0.1.0\n\nFirst.\n"
ALONE = """
from importlib.metadata import distributions
def test_alone():
    ours = {{each.name for each in distributions() if each.name.startswith("opencode-")}}
    assert ours == {{"opencode-hook-protocol", "opencode-{name}"}}
"""
DEMO = """
import importlib.metadata, opencode_one, opencode_two
print("Demo on", importlib.metadata.version("opencode-hook-protocol"))
"""
FAILING = "def test_it(): assert False"


class Repository:
    def __init__(self, root):
        self.root = root
        self.env = os.environ | {
            "PATH": f"{conda_program('git')}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(CHECKOUT / "tests-integration"),
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        self.git("init")
        self.git("config", "user.name", "T")
        self.git("config", "user.email", "t@example.com")
        files = {
            "pyproject.toml": WORKSPACE,
            ".gitignore": "dist/\n",
            "tests-integration/demo.py": DEMO,
        }
        for name in ("hook-protocol", "one", "two"):
            needs = [] if name == "hook-protocol" else ["opencode-hook-protocol>=0.1,<0.2"]
            files |= {
                f"packages/{name}/pyproject.toml": PROJECT.format(name=name, needs=needs),
                f"packages/{name}/CHANGELOG.md": CHANGELOG,
                f"packages/{name}/src/opencode_{name.replace('-', '_')}/__init__.py": "",
                f"packages/{name}/tests/test_it.py": ALONE.format(name=name),
            }
        self.commit(files)

    def run(self, *argv):
        return subprocess.run(
            argv, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=SECONDS
        )

    def git(self, *args):
        done = self.run("git", *args)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "-m", "Work")

    def script(self, name, *args, status=0):
        done = self.run(sys.executable, CHECKOUT / ".ci" / f"{name}.py", *args)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def changes_nothing(self, *args, status=1):
        before = self.git("show-ref"), self.git("status", "--porcelain", "--ignored")
        output = self.script("release", *args, status=status)
        assert (self.git("show-ref"), self.git("status", "--porcelain", "--ignored")) == before
        return output

    def dist(self):
        return sorted(path.name for path in self.root.glob("dist/*"))


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


def test_a_release_changes_one_line_of_one_package(repo):
    assert "hook-protocol has no release yet" in repo.script("release", "one", "0.2.0")
    assert repo.git("describe") == "one-v0.2.0"
    assert repo.git("diff", "--numstat", "HEAD~") == "1\t1\tpackages/one/pyproject.toml"
    assert repo.git("status", "--porcelain") == ""
    assert repo.dist() == ["opencode_one-0.2.0-py2.py3-none-any.whl", "opencode_one-0.2.0.tar.gz"]


def test_a_first_release_keeps_the_current_version(repo):
    repo.script("release", "one", "0.1.0")
    assert repo.git("describe") == "one-v0.1.0"
    assert "0.1.0 is already tagged" in repo.changes_nothing("one", "0.1.0")


@pytest.mark.parametrize(
    ("package", "version", "reason"),
    [
        ("three", "0.2.0", "Choose from hook-protocol, one, two"),
        ("one", "next", "normal form"),
        ("one", "v0.2.0", "normal form"),
        ("one", "0.2.0+mine", "normal form"),
        ("one", "0.0.9", "already at 0.1.0"),
        ("one", "0.3.0", "says nothing under '## 0.3.0'"),
        ("one", "0.4.0", "says nothing under '## 0.4.0'"),
        ("two", "0.9.1", "0.10.0 is already tagged"),
    ],
)
def test_refusals(repo, package, version, reason):
    repo.git("tag", "two-v0.9.0")
    repo.git("tag", "two-v0.10.0")
    assert reason in repo.changes_nothing(package, version)


@pytest.mark.parametrize("file", ["notes.txt", "packages/two/CHANGELOG.md"])
def test_the_tree_must_be_clean(repo, file):
    (repo.root / file).write_text("draft")
    assert file in repo.changes_nothing("one", "0.2.0")


def test_a_failure_to_tag_undoes_the_commit(repo):
    repo.git("tag", "one-v0.2.0/in-the-way")
    assert "This failed: git tag" in repo.changes_nothing("one", "0.2.0")


def test_hook_protocol_is_tried_with_plugins_whose_range_excludes_it(repo):
    output = repo.changes_nothing("hook-protocol", "0.2.0", "--dry-run", status=0)
    assert output.count("1 passed") == 3
    assert "Demo on 0.2.0" in output
    assert "two needs opencode-hook-protocol<0.2,>=0.1, which excludes 0.2.0" in output


@pytest.mark.parametrize(
    ("package", "file", "text", "command"),
    [
        ("one", "packages/one/tests/test_it.py", FAILING, "-m pytest"),
        ("hook-protocol", "packages/one/tests/test_it.py", FAILING, "-m pytest"),
        ("hook-protocol", "tests-integration/demo.py", "raise SystemExit(1)", "-m demo"),
    ],
)
def test_a_failing_trial_stops_the_release(repo, package, file, text, command):
    repo.commit({file: text})
    assert command in repo.changes_nothing(package, "0.2.0").splitlines()[-1]


def test_only_a_tag_that_matches_the_version_is_built(repo):
    assert "is at 0.1.0, not 0.2.0" in repo.script("build_tag", "two-v0.2.0", status=1)
    assert repo.dist() == []
    repo.script("build_tag", "two-v0.1.0")
    assert repo.dist() == ["opencode_two-0.1.0-py2.py3-none-any.whl", "opencode_two-0.1.0.tar.gz"]
