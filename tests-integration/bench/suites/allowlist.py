"""allowlist: start-up, decisions, a confined command, a filtered grep and the command line."""

import json
import os
from collections.abc import Iterator
from statistics import median
from unittest.mock import patch

from opencode_allowlist import confinement
from opencode_allowlist.config import Config
from opencode_allowlist.listing import Access, Entry
from opencode_allowlist.policy import Policy
from rig import HOSTS, Box
from rig.confining import add_bubblewrap

from .. import costs
from ..probes import Probed
from ..rows import row
from ..sampling import Effort, interleaved, timed

SIZES = (10, 10_000)


def prepare(box: Box, entries: int) -> None:
    folders = [f"~/work/team{n % 97}/service{n}" for n in range(entries)]
    lists = {"allowedDirectories": folders[::2], "readOnlyDirectories": folders[1::2]}
    box.write(box.config_dir / "opencode-allowlist.json", json.dumps(lists))
    box.install("allowlist")


def restricted(major: int, effort: Effort) -> Iterator[str]:
    with Box(major) as ours, Box(major) as bare:
        for box in (ours, bare):
            add_bubblewrap(box.env)
            for number in range(40):
                box.write(f"project/{('src', 'secrets')[number % 2]}/{number}.py", "the text\n")
        lists = {"deniedDirectories": ["~/project/secrets"]}
        ours.write(ours.config_dir / "opencode-allowlist.json", json.dumps(lists))
        ours.install("allowlist")
        if "The kernel confines" not in ours.cli("opencode-allowlist", "list").stdout:
            yield "  The kernel does not confine the shell here, so its row is of the check alone."
        # With `include`, the denied matches are removed afterwards, which is the slower way.
        grep = ("grep", {"pattern": "text", "include": "*.py"})
        yield "  With a denied folder in the project:"
        yield costs.agent_step(ours, bare, ours.shell("true"), effort)
        yield costs.agent_step(ours, bare, grep, effort)
        yield Probed(ours, effort).time("after", grep, repeats=0).rows("filtering a grep")


def confined_command(effort: Effort) -> str:
    """What building the wrapper and starting through it add to a command."""
    with Box(max(HOSTS)) as box, patch.dict(os.environ):
        add_bubblewrap(os.environ)
        found = confinement.probe()
        if not found.works:
            return f"  {found.describe()}"
        entries = []
        for access in (Access.DENIED, Access.READ_ONLY):
            folder = str(box.write(f"{access.name}/file", "").parent)
            entries.append(Entry(access, folder, folder, "bench"))
        policy = Policy(Config([], entries), str(box.project))
        confined, plain = interleaved(
            effort.starts * effort.steps,
            lambda: [timed(lambda: box.cli(*found.wrapper(policy), "true"))],
            lambda: [timed(lambda: box.cli("true"))],
        )
    added = median(confined) - median(plain)
    return row("added to a confined command", added, "ms", f"{len(plain)} pairs", at_most=10)


def in_host(major: int, effort: Effort) -> Iterator[str]:
    yield from restricted(major, effort)
    for entries in SIZES:
        with Box(major) as ours, Box(major) as bare:
            prepare(ours, entries)
            file = ours.write("work/team4/service4/src/main.py", "the text\n")
            bare.configure(permission={"external_directory": "allow"})
            read = ours.file("read", file)
            yield f"  With {entries:,} entries:"
            yield costs.first_request(ours, bare, effort, at_most=1.03)
            yield costs.agent_step(ours, bare, read, effort)
            probed = Probed(ours, effort)
            calls = {
                "read": read,
                "write": ours.file("write", file, content="the text\n"),
                "glob": ("glob", {"pattern": "*", "path": str(file.parent)}),
                "shell": ours.shell(f"test -f {file}"),
                "tenfold shell": ours.shell("; ".join(f"test -f {file}{n}" for n in range(10))),
            }
            for name, call in calls.items():
                yield probed.time("before", call).rows(name, at_most=0.3)
            if major == 2:
                # The host asks twice for a read; only the first is about the directory.
                asked = probed.time("evaluate", read, every=2)
                yield asked.rows("the host's request", at_most=0.3)
            yield probed.time("tool", ("listAllowedDirectories", {}), repeats=0).rows("the tool")


def alone(effort: Effort) -> Iterator[str]:
    yield confined_command(effort)
    for entries in SIZES:
        with Box(max(HOSTS)) as box:
            prepare(box, entries)
            for verb in (["check", "/etc/hosts"], ["list"]):
                took = costs.command_time(box, ["opencode-allowlist", *verb], effort)
                yield row(f"opencode-allowlist {verb[0]}, {entries:,} entries", took, "ms")
