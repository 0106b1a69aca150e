"""The measurements that every plugin needs. `ours` has the plugin installed; `bare` has none."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from rig import Box, Call, Server

from .rows import row, versus_bare
from .sampling import Effort, Samples, interleaved, timed


def first_request(ours: Box, bare: Box, effort: Effort, at_most: float) -> str:
    """From starting `opencode run` to its first request of the model."""

    def start(box: Box) -> Samples:
        began = time.monotonic()
        box.run()
        return [(box.model.requests[0][0] - began) * 1000]

    samples = interleaved(effort.starts, partial(start, ours), partial(start, bare))
    return versus_bare("time to the first model request", *samples, at_most)


def agent_step(
    ours: Box, bare: Box, call: Call, effort: Effort, at_most: float | None = None
) -> str:
    """From one request of the model to the next, with this call between them."""

    def turn(server: Server) -> Samples:
        requests = server.box.model.requests
        requests.clear()
        server.turn(*[call] * effort.steps)
        # One sample a turn, since the steps of a turn are not independent.
        return [median((b - a) * 1000 for (a, _), (b, _) in pairwise(requests))]

    samples = interleaved(effort.turns, partial(turn, ours.serve()), partial(turn, bare.serve()))
    ours.stop()
    bare.stop()
    return versus_bare(f"agent step with {call[0]}", *samples, at_most)


def bytes_read(process: psutil.Process) -> int | None:
    """From files and pipes, so far. Only Linux counts them."""
    return process.io_counters().read_chars if psutil.LINUX else None


def idle_share(worker: psutil.Process, seconds: float) -> float:
    """The percentage of one core that it uses while nothing happens."""
    before = sum(worker.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(worker.cpu_times()[:2]) - before) / seconds * 100


def worker_at_rest(worker: psutil.Process, effort: Effort) -> Iterator[str]:
    yield row("worker memory (RSS)", worker.memory_info().rss / 2**20, "MiB", at_most=40)
    share = idle_share(worker, effort.idle_seconds)
    yield row(f"worker CPU over {effort.idle_seconds:g} idle seconds", share, "%", at_most=0)


def command_time(box: Box, argv: list[str | Path], effort: Effort) -> float:
    """The median time of a whole command."""
    [samples] = interleaved(effort.starts, lambda: [timed(lambda: box.cli(*argv))])
    return median(samples)


def shared_verbs(box: Box, plugin: str, effort: Effort) -> Iterator[str]:
    """The verbs that every plugin's command has, in the order that gives each its work."""
    verbs = ["--help", "install", "doctor", "uninstall"]
    rounds = [
        [timed(partial(box.cli, f"opencode-{plugin}", verb)) for verb in verbs]
        for _ in range(effort.starts)
    ]
    for verb, samples in zip(verbs, zip(*rounds, strict=True), strict=True):
        yield row(f"opencode-{plugin} {verb}", median(samples), "ms")
