"""Test, commit and tag one package's release. Nothing is pushed."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version
from trials import Trials

from rig.packages import PROTOCOL, Package, workspace

GIT_SECONDS = 600  # a commit may run hooks, or wait for a passphrase


class Refusal(Exception):
    """Why there is no release, and what to do about it."""


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        sys.exit(f"Refused: {refusal}")
    except subprocess.SubprocessError as error:
        command = " ".join(map(str, error.cmd))
        sys.exit(f"Stopped, with the checkout as it was. This failed: {command}")


def git(*args: str | Path) -> str:
    done = subprocess.run(
        ["git", *args], stdout=subprocess.PIPE, text=True, check=True, timeout=GIT_SECONDS
    )
    return done.stdout.rstrip()


def find(name: str) -> Package:
    packages = workspace(Path.cwd())
    if name not in packages:
        raise Refusal(f"there is no package {name!r}. Choose from {', '.join(packages)}.")
    return packages[name]


def parse(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def released(name: str) -> list[Version]:
    tags = git("tag", "--list", f"{name}-v*").split()
    return [version for tag in tags if (version := parse(tag.removeprefix(f"{name}-v")))]


def check_tree() -> None:
    if changes := git("status", "--porcelain", "--untracked-files=normal"):
        raise Refusal(f"the tree is not clean. Commit or remove these:\n{changes}")


def check_version(package: Package, text: str) -> None:
    version = parse(text)
    if not version or version.public != text:
        raise Refusal(f"{text!r} is not a version in normal form, such as 1.2.0 or 1.2.0rc1.")
    last = max(released(package.name), default=None)
    if last and version <= last:
        raise Refusal(f"{package.name} {last} is already tagged. Choose a higher version.")
    if version < Version(current := package.metadata["version"]):
        raise Refusal(f"{package.name} is already at {current}. Choose that or a higher version.")


def check_changelog(package: Package, version: str) -> None:
    path = package.folder / "CHANGELOG.md"
    pattern = rf"^## {re.escape(version)}(?: [^\n]*)?$(.*?)(?=^## |\Z)"
    section = re.search(pattern, path.read_text(), re.MULTILINE | re.DOTALL)
    # Subheadings alone say nothing.
    if not section or not re.search(r"^ *[^#\s]", section[1], re.MULTILINE):
        raise Refusal(f"{path} says nothing under '## {version}'. Write that section.")


def set_version(package: Package, version: str) -> None:
    path = package.folder / "pyproject.toml"
    line = f'version = "{version}"'
    path.write_text(re.sub(r'(?m)^version = "[^"]*"', line, path.read_text(), count=1))
    if package.metadata["version"] != version:
        raise Refusal(f'{package.name}\'s pyproject.toml needs a line version = "..." to set.')


def notes(name: str, version: str) -> Iterator[str]:
    """What the tests cannot show about this package beside the others."""
    packages = workspace(Path.cwd())
    if name == PROTOCOL:
        for plugin in packages.values():
            for needed in map(Requirement, plugin.metadata["dependencies"]):
                admitted = needed.specifier.contains(version, prereleases=True)
                if needed.name == f"opencode-{PROTOCOL}" and not admitted:
                    yield (
                        f"{plugin.name} needs {needed}, which excludes {version}. "
                        "The two install together only once you widen that range."
                    )
    elif not (last := max(released(PROTOCOL), default=None)):
        yield f"{PROTOCOL} has no release yet. Publish it before {name}."
    elif git("diff", "--name-only", f"{PROTOCOL}-v{last}", "--", packages[PROTOCOL].folder / "src"):
        yield f"{PROTOCOL} has changed since {last}. If {name} needs that, release it first."


def build_and_test(trials: Trials, name: str) -> None:
    trials.build(*{PROTOCOL, name})
    trials.unit_tests(name)


def try_plugins(trials: Trials) -> None:
    plugins = [name for name in trials.packages if name != PROTOCOL]
    trials.build(*plugins)
    for plugin in plugins:
        trials.unit_tests(plugin, ignore_range=True)
    trials.demo()


def keep_archives(package: Package, built: Path) -> None:
    stem = package.wheel(built).name.split("-")[0]
    Path("dist").mkdir(exist_ok=True)
    for archive in sorted(built.glob(f"{stem}-*")):
        print(f"Built {shutil.copy(archive, 'dist')}")


def commit_and_tag(package: Package, version: str, tested: str) -> None:
    check_tree()
    if git("rev-parse", "HEAD") != tested:
        raise Refusal("HEAD moved during the tests. Run the release again.")
    message = f"Release {package.name} {version}"
    path = package.folder / "pyproject.toml"
    try:
        set_version(package, version)
        # Empty when the version was already set, as in a first release.
        git("commit", "--allow-empty", "--message", message, "--", path)
        git("tag", "--annotate", "--message", message, f"{package.name}-v{version}")
    except BaseException:
        git("reset", "--soft", tested)
        git("restore", "--staged", "--worktree", path)
        raise


def release(name: str, version: str, dry_run: bool) -> None:
    package = find(name)
    check_tree()
    check_version(package, version)
    check_changelog(package, version)
    head, tag = git("rev-parse", "HEAD"), f"{name}-v{version}"
    for note in notes(name, version):
        print(f"Note: {note}", flush=True)
    with tempfile.TemporaryDirectory(prefix="release-") as folder:
        # In a copy, so that no ignored file is packed and a failure has nothing to undo.
        copy, built = Path(folder, "checkout"), Path(folder, "built")
        git("clone", "--quiet", "--no-checkout", ".", copy)
        git("-C", copy, "checkout", "--quiet", "--detach", head)
        trials = Trials(copy, built)
        set_version(trials.packages[name], version)
        build_and_test(trials, name)
        if name == PROTOCOL:
            try_plugins(trials)
        if dry_run:
            print(f"\nDry run: {tag} is ready. Nothing was changed.")
        else:
            commit_and_tag(package, version, head)
            keep_archives(package, built)
            print(f"\nTagged {tag}. To publish it: git push --atomic origin HEAD {tag}")
    # Again, since the tests' output has buried them.
    for note in notes(name, version):
        print(f"Note: {note}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s release --", description=__doc__)
    parser.add_argument("package", help="the name of its folder, such as bash-guard")
    parser.add_argument("version")
    parser.add_argument("--dry-run", action="store_true", help="run every check, change nothing")
    args = parser.parse_args()
    with plain_errors():
        release(args.package, args.version, args.dry_run)


if __name__ == "__main__":
    main()
