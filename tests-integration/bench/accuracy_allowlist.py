"""How many of agents' real commands the allowlist refuses in an ordinary project.

Give it a file with a JSON list of commands. They are only judged. None is ever run.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import zlib
from pathlib import Path

from opencode_allowlist.commands import judge_command
from opencode_allowlist.config import load
from opencode_allowlist.policy import Policy
from opencode_hook_protocol import ShellCall

FILES = [
    *("app/README.md", "app/setup.py", "app/src/main.py", "app/tests/test_main.py"),
    *("app/secrets/.env", "app/secrets/deploy.key", "app/secrets/credentials.json"),
    *("app/vendor/six.py", "app/vendor/lib/__init__.py", "app/vendor/lib/LICENSE"),
    *(".cache/pip/selfcheck.json", "sdk/bin/python"),
]
MOVED = {"/testbed": "app", "/opt/miniconda3": "sdk", "/root/.cache": ".cache"}
"""Where SWE-bench has the project, the SDK and the cache, and where they are in this home."""


def plant(home: Path) -> Policy:
    lists = {
        "deniedDirectories": ["~/app/secrets"],
        "readOnlyDirectories": ["~/app/vendor", "~/.cache", "~/sdk", "/usr"],
    }
    files = dict.fromkeys(FILES, "") | {
        "app/.gitignore": "secrets/\n",
        ".config/opencode/opencode-allowlist.json": json.dumps(lists),
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    os.environ["HOME"] = str(home)
    os.environ.pop("XDG_CONFIG_HOME", None)
    for arguments in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *arguments], cwd=home / "app", check=True)
    return Policy(load(str(home / "app")), str(home / "app"))


def report(commands: list[str], home: Path, confined: bool) -> None:
    """Prints each refusal, for someone to say whether it is right, and then the totals."""
    policy, refused, seconds = plant(home), 0, []
    for command in commands:
        for old, new in MOVED.items():
            command = command.replace(old, str(home / new))
        call = ShellCall(command=command)
        call.script  # noqa: B018 - all plugins share the parse, so it is not counted
        start = time.perf_counter()
        decisions = list(judge_command(policy, call, str(home / "app"), confined=confined))
        seconds.append(time.perf_counter() - start)
        if reasons := [each.reason for _, each in decisions if each.outcome == "refused"]:
            refused += 1
            print(json.dumps({"command": command, "reason": reasons[0]}))
    cuts = statistics.quantiles(seconds, n=100)
    print(f"{refused} of {len(commands)} refused ({refused / len(commands):.2%})")
    print(
        f"{cuts[49] * 1000:.2f} ms at the median, {cuts[98] * 1000:.2f} ms at the 99th percentile"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), help="tune on 0, and report on 1")
    parser.add_argument("--confined", action="store_true")
    options = parser.parse_args()
    commands = [
        command
        for command in sorted(set(json.loads(options.file.read_bytes())))
        if options.half in (None, zlib.crc32(command.encode()) % 2)
    ]
    with tempfile.TemporaryDirectory() as home:
        report(commands, Path(home).resolve(), options.confined)


if __name__ == "__main__":
    main()
