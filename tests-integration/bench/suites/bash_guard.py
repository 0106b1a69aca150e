"""bash-guard: start-up, a checked command, an unchecked tool, the worker, the command line."""

import sys
from collections.abc import Iterator
from functools import partial
from statistics import median

from rig import HOSTS, Box, Call

from .. import costs
from ..accuracy_bash_guard import score
from ..probes import Probed
from ..rows import row
from ..sampling import Effort, Samples, interleaved, p99

# It names grep, so it has to be parsed; it is allowed, so it reaches the second probe.
SMALL = "test -d .git && echo 'fix the build' | grep fix"
COMMANDS = {"small": SMALL, "tenfold": "\n".join([SMALL] * 10)}
LOAD_PLUGIN = "from opencode_bash_guard import BashGuard"


def in_host(major: int, effort: Effort) -> Iterator[str]:
    with Box(major) as ours, Box(major) as bare:
        ours.install("bash-guard")
        yield costs.first_request(ours, bare, effort, at_most=1.05)
        yield costs.agent_step(ours, bare, ours.shell(SMALL), effort)

        probed, control = Probed(ours), Probed(bare)
        if "# confirm" not in probed.server.turn(ours.shell("cat notes.txt"))[0]:
            raise RuntimeError(f"bash-guard is not at work:\n{ours.plugin_log()}")
        [worker] = probed.server.workers()

        def before_hook(call: Call, turns: int = effort.turns) -> tuple[Samples, str]:
            samples, floor = interleaved(
                turns,
                partial(probed.hook, "before", call, effort.steps),
                partial(control.hook, "before", call, 2),
            )
            return samples, f"{len(samples)} calls; the probes alone take {median(floor):.3f} ms"

        medians = {}
        for size, command in COMMANDS.items():
            samples, note = before_hook(ours.shell(command))
            label = f"checked command, {size} ({len(command)} B)"
            medians[size] = median(samples)
            yield row(f"{label}, median", medians[size], "ms", note, at_most=0.3)
            yield row(f"{label}, p99", p99(samples), "ms", at_most=2)

        python = costs.command_time(ours, [sys.executable, "-c", LOAD_PLUGIN], effort)
        note = f"{python:.0f} ms to start Python and import the plugin"
        yield row("Python per call / bridge", python / medians["small"], "x", note, at_least=100)

        for box in (ours, bare):
            box.write("project/notes.txt", "Ship on Friday.\n")
        read_before = costs.bytes_read(worker)
        samples, note = before_hook(ours.file("read", "notes.txt"), min(effort.turns, 10))
        yield row("unsubscribed tool (read), median", median(samples), "ms", note)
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
