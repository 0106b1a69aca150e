"""Run each package's unit tests on every supported Python, and on its lowest declared bounds."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from trials import Trials
from uv import find_uv_bin

from rig import conda_program

PYTHONS = ["3.11", "3.12", "3.13"]
TARGETS = [*PYTHONS, "lowest"]


def interpreter(version: str) -> str:
    """This machine's Python of that version, or else conda-forge's."""
    find = [find_uv_bin(), "python", "find", "--no-project", "--no-python-downloads", version]
    found = subprocess.run(find, capture_output=True, text=True, timeout=60).stdout.strip()
    return found or str(conda_program("python", f"{version}.*") / "python")


def failures(target: str) -> Iterator[str]:
    lowest = target == "lowest"
    python = interpreter(PYTHONS[0] if lowest else target)
    print(f"\n== {target}: {python}", flush=True)
    with tempfile.TemporaryDirectory(prefix="wheels-") as built:
        trials = Trials(Path.cwd(), Path(built), python, lowest)
        trials.build(*trials.packages)
        # A venv each, or one package's higher bound would hide another's wrong one.
        for name in trials.packages:
            try:
                trials.unit_tests(name)
            except subprocess.SubprocessError:
                yield f"{name} on {target}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s compat --", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; by default all")
    targets = parser.parse_args().targets or TARGETS
    if unknown := set(targets) - set(TARGETS):
        parser.error(f"choose from {', '.join(TARGETS)}, not {', '.join(sorted(unknown))}")
    if failed := [failure for target in targets for failure in failures(target)]:
        sys.exit(f"\nFailed: {', '.join(failed)}")
    print(f"\nEvery package passed on {', '.join(targets)}.")


if __name__ == "__main__":
    main()
