"""allowlist: start-up and a decision, with few entries and with many; the command line."""

import json
from collections.abc import Iterator

from rig import HOSTS, Box

from .. import costs
from ..probes import Probed
from ..rows import row
from ..sampling import Effort

SIZES = (10, 10_000)


def prepare(box: Box, entries: int) -> None:
    folders = [f"~/work/team{n % 97}/service{n}" for n in range(entries)]
    lists = {"allowedDirectories": folders[::2], "readOnlyDirectories": folders[1::2]}
    box.write(box.config_dir / "opencode-allowlist.json", json.dumps(lists))
    box.install("allowlist")


def in_host(major: int, effort: Effort) -> Iterator[str]:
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
    for entries in SIZES:
        with Box(max(HOSTS)) as box:
            prepare(box, entries)
            for verb in (["check", "/etc/hosts"], ["list"]):
                took = costs.command_time(box, ["opencode-allowlist", *verb], effort)
                yield row(f"opencode-allowlist {verb[0]}, {entries:,} entries", took, "ms")
