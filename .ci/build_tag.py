"""Build the package that a tag names into dist/, and test its wheel. Run it at that tag."""

import argparse
import tempfile
from pathlib import Path

from release import Refusal, build_and_test, check_changelog, find, keep_archives, plain_errors
from trials import Trials


def build(tag: str) -> None:
    name, _, version = tag.rpartition("-v")
    if not name:
        raise Refusal(f"{tag!r} is not a tag of the form PACKAGE-vVERSION.")
    package = find(name)
    if (current := package.metadata["version"]) != version:
        raise Refusal(f"{name} is at {current}, not {version}. Tag with `nox -s release`.")
    check_changelog(package, version)
    with tempfile.TemporaryDirectory(prefix="release-") as built:
        build_and_test(Trials(Path.cwd(), Path(built)), name)
        keep_archives(package, Path(built))


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s build --", description=__doc__)
    parser.add_argument("tag", help="such as bash-guard-v0.2.0")
    with plain_errors():
        build(parser.parse_args().tag)


if __name__ == "__main__":
    main()
