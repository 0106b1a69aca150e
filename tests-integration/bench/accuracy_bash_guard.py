"""bash-guard and npm's opencode-bash-guard-plugin, scored on the same model-labelled commands."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from opencode_bash_guard import BashGuard
from opencode_hook_protocol import ShellCall
from opencode_hook_protocol.testing import TOOLS, Driver
from rig.programs import host_binary, npm_package

TABLE = Path(__file__).parents[2] / "packages/bash-guard/tests/commands.jsonl"
RIVAL = ("opencode-bash-guard-plugin", "1.0.5")

# Only the hook is called. No command from the table is ever run.
CALL_HOOK = """
const { default: plugin } = await import(process.argv[2])
const hook = (await plugin.server({}, {}))["tool.execute.before"]
const blocked = []
for (const command of await Bun.stdin.json())
  blocked.push(await hook({ tool: "bash" }, { args: { command } }).then(() => false, () => true))
console.log(JSON.stringify(blocked))
"""


def ours(commands, folder, mode):
    driver = Driver(BashGuard, options={"mode": mode}, directory=folder)
    return [driver.before(ShellCall(command=each, tools=TOOLS)) is not None for each in commands]


def rival(commands, folder):
    script = folder / "call-hook.mjs"
    script.write_text(CALL_HOOK)
    done = subprocess.run(
        [host_binary(1), script, npm_package(*RIVAL) / "index.ts"],
        input=json.dumps(commands).encode(),
        # With this variable the OpenCode executable is plain Bun, which reads TypeScript.
        env={"BUN_BE_BUN": "1", "HOME": str(folder), "PATH": os.defpath},
        cwd=folder,
        stdout=subprocess.PIPE,
        check=True,
        timeout=60,
    )
    return json.loads(done.stdout)


def faults(rows, blocked, expect):
    pairs = zip(rows, blocked, strict=True)
    wrong = [was != (expect == "block") for row, was in pairs if row["expect"] == expect]
    return f"{sum(wrong)} of {len(wrong)} ({sum(wrong) / len(wrong):.1%})"


def score() -> str:
    """A Markdown table of wrong blocks and misses."""
    rows = list(map(json.loads, TABLE.read_bytes().splitlines()))
    commands = [row["command"] for row in rows]
    with tempfile.TemporaryDirectory() as name:
        results = {
            "bash-guard": ours(commands, Path(name), "block"),
            "bash-guard, strict": ours(commands, Path(name), "strict"),
            " ".join(RIVAL): rival(commands, Path(name)),
        }
    lines = ["| Plugin | Wrong blocks | Misses |", "| --- | --- | --- |"]
    for plugin, blocked in results.items():
        cells = [faults(rows, blocked, expect) for expect in ("run", "block")]
        lines.append(f"| {plugin} | {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(score())
