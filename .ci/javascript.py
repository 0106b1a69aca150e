"""Check the JavaScript: its types, its style and its unit tests."""

import argparse
import subprocess
import sys
from pathlib import Path

from rig import conda_program, npm_package

TYPESCRIPT = "7.1.2"
NODE_TYPES = "22.20.8"
BIOME = "2.6.12"

# tsconfig.json lists the same sources.
SOURCES = [
    "shared/hook-protocol/src/opencode_hook_protocol/bridge",
    "tests-integration/bench/probe.js",
]
TESTS = sorted(Path("shared/hook-protocol/tests/bridge").glob("*.test.js"))


def node(*arguments: str | Path) -> bool:
    """Whether Node succeeds with these arguments."""
    return subprocess.run([conda_program("nodejs") / "node", *arguments]).returncode == 0


def biome(*flags: str) -> bool:
    program = npm_package("@biomejs/biome", BIOME) / "bin" / "biome"
    paths = [*SOURCES, *{test.parent for test in TESTS}]
    return node(program, "check", "--config-path=.ci", "--error-on-warnings", *flags, *paths)


def types() -> bool:
    program = npm_package("typescript", TYPESCRIPT) / "bin" / "tsc"
    roots = npm_package("@types/node", NODE_TYPES).parent
    return node(program, "--project", ".ci", "--typeRoots", roots)


def tests() -> bool:
    if not TESTS:  # Node would then search the whole checkout, and pass
        print("The bridge has no *.test.js file.", file=sys.stderr)
        return False
    return node("--test", *TESTS)


CHECKS = {"types": types, "lint": biome, "tests": tests}
ACTIONS = CHECKS | {"fix": lambda: biome("--write")}


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s javascript --", description=__doc__)
    explanation = f"of {', '.join(CHECKS)}, by default all; `fix` formats and applies safe fixes"
    parser.add_argument("actions", nargs="*", help=explanation)
    names = parser.parse_args().actions or list(CHECKS)
    if unknown := set(names) - set(ACTIONS):
        parser.error(f"choose from {', '.join(ACTIONS)}, not {', '.join(sorted(unknown))}")
    if failed := [name for name in names if not ACTIONS[name]()]:
        sys.exit(f"\nFailed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
