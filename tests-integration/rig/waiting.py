"""Polling with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, because it is only ever reached by a failure, and CI machines are slow.
PATIENCE = 90


def wait(condition: Callable[[], T], seconds: float = PATIENCE) -> T | None:
    """The first truthy value of `condition`, or None after `seconds`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.02)
    return value
