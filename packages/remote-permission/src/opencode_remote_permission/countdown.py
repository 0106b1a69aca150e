"""When a timeout warns and when it acts. The caller reads the clocks."""

import math
import time
from typing import Literal, NamedTuple

WARNING_SECONDS = 10
LOOK_SECONDS = 1
"""How often the windows and the clocks are looked at."""
MAX_GAP_SECONDS = 3
"""A longer time between two looks means that this process was not running."""


class Moment(NamedTuple):
    wall: float
    """Counts a suspend, but can be set back."""
    steady: float
    """Counts the time for which a process is stopped, but not a suspend."""

    @classmethod
    def now(cls) -> "Moment":
        return cls(time.time(), time.monotonic())

    def follows_a_pause(self, last_look: "Moment") -> bool:
        return max(self.wall - last_look.wall, self.steady - last_look.steady) > MAX_GAP_SECONDS


class Countdown:
    def __init__(self, seconds: float, sent_at: float, now: Moment) -> None:
        self.due = sent_at + seconds
        self.interrupted = False
        """The machine was suspended, or the process stopped, at some time in the wait."""
        self._seconds = seconds
        self._notice = min(WARNING_SECONDS, seconds / 2)
        self._warned = False
        self._last = now

    def look(self, now: Moment, *, shown: bool = False) -> Literal["wait", "warn", "act"]:
        """What to do now. While the prompt is `shown`, the whole wait is still to come."""
        last, self._last = self._last, now
        if now.follows_a_pause(last):
            self.interrupted = True
            self._warned = False  # whoever comes back has not seen it
        if shown:
            self.due, self._warned = now.wall + self._seconds, False
            return "wait"
        if self._warned:
            return "act" if now.wall >= self.due else "wait"
        if now.wall < self.due - self._notice:
            return "wait"
        # After a suspend or a restart the time may be up already, but the warning comes first.
        self.due, self._warned = max(self.due, now.wall + self._notice), True
        return "warn"

    @property
    def pause(self) -> float:
        """Seconds until the next look."""
        next_step = self.due if self._warned else self.due - self._notice
        return max(0, min(LOOK_SECONDS, next_step - self._last.wall))

    @property
    def seconds_left(self) -> int:
        return math.ceil(round(self.due - self._last.wall, 1))
