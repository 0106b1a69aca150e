"""bash-guard: start-up, a checked command, an unchecked tool, the worker, the command line."""

import sys
from collections.abc import Iterator
from statistics import median

from rig import HOSTS, Box

from .. import costs
from ..accuracy_bash_guard import score
from ..probes import Probed
from ..rows import row
from ..sampling import Effort

# It names grep, so it has to be parsed.
SMALL = "test -d .git && echo 'fix the build' | grep fix"
COMMANDS = {
    "allowed": SMALL,
    "refused": "grep -rn 'user_id' src --include='*.py' | head",
    "tenfold": "\n".join([SMALL] * 10),
}
LOAD_PLUGIN = "from opencode_bash_guard import BashGuard"


def in_host(major: int, effort: Effort) -> Iterator[str]:
    with Box(major) as ours, Box(major) as bare:
        ours.install("bash-guard")
        yield costs.first_request(ours, bare, effort, at_most=1.05)
        yield costs.agent_step(ours, bare, ours.shell(SMALL), effort)

        probed = Probed(ours, effort)
        if "# confirm" not in probed.server.turn(ours.shell("cat notes.txt"))[0]:
            raise RuntimeError(f"bash-guard is not at work:\n{ours.plugin_log()}")
        [worker] = probed.server.workers()

        timings = {name: probed.time("before", ours.shell(text)) for name, text in COMMANDS.items()}
        for name, timing in timings.items():
            yield timing.rows(f"{name} command ({len(COMMANDS[name])} B)", at_most=0.3, tail=2)
        yield probed.time("before", ours.shell(SMALL), echo=True).rows("a bare pipe to cat")

        python = costs.command_time(ours, [sys.executable, "-c", LOAD_PLUGIN], effort)
        note = f"{python:.0f} ms to start Python and import the plugin"
        for how, samples in timings["allowed"].sides.items():
            ratio = python / median(samples)
            yield row(f"Python per call / bridge, {how}", ratio, "x", note, at_least=100)

        ours.write("project/notes.txt", "Ship on Friday.\n")
        read_before = costs.bytes_read(worker)
        yield probed.time("before", ours.file("read", "notes.txt")).rows("unsubscribed tool")
        if read_before is not None:
            crossed = costs.bytes_read(worker) - read_before
            yield row("unsubscribed tool, sent to the worker", crossed, "B", at_most=0)

        yield from costs.worker_at_rest(worker, effort)


def alone(effort: Effort) -> Iterator[str]:
    with Box(max(HOSTS)) as box:
        yield row(
            "python -c pass", costs.command_time(box, [sys.executable, "-c", ""], effort), "ms"
        )
        yield from costs.shared_verbs(box, "bash-guard", effort)
        explain = costs.command_time(box, ["opencode-bash-guard", "explain", SMALL], effort)
        yield row("opencode-bash-guard explain", explain, "ms")
    yield f"\n{score()}"
