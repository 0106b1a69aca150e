"""Taking samples, in milliseconds, so that a machine's drift hits both sides alike."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

Samples = list[float]


@dataclass(frozen=True)
class Effort:
    starts: int  # of a host or a command
    turns: int
    probed_turns: int
    steps: int  # in a turn; few, because a host slows down as its session grows
    idle_seconds: float


FULL = Effort(starts=12, turns=10, probed_turns=3, steps=20, idle_seconds=5)
QUICK = Effort(starts=1, turns=1, probed_turns=1, steps=3, idle_seconds=1)


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def interleaved(rounds: int, *sides: Callable[[], Samples]) -> list[Samples]:
    """Each side's samples. They take turns to go first, after a round that only warms up."""
    for side in sides:
        side()
    taken: list[Samples] = [[] for _ in sides]
    order = list(zip(sides, taken, strict=True))
    for _ in range(rounds):
        order.reverse()
        for side, samples in order:
            samples += side()
    return taken


def p99(samples: Samples) -> float:
    return sorted(samples)[math.ceil(len(samples) * 0.99) - 1]


def paired_ratio(ours: Samples, bare: Samples) -> tuple[float, float, float]:
    """The median of the pairs' ratios, and the ends of its 95% interval by the sign test."""
    ratios = sorted(a / b for a, b in zip(ours, bare, strict=True))
    outside = max(0, int(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))) - 1)
    return statistics.median(ratios), ratios[outside], ratios[-1 - outside]
