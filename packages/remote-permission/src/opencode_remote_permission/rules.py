"""Rules that settle a request before anyone is asked."""

import os
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from opencode_hook_protocol import Options, PermissionRequest
from opencode_hook_protocol.wildcards import matches

from .allowing import covering
from .denying import Spellings, names_the_file

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# 1.x's names, which users know from their config.
ALIASES = {"bash": "shell", "task": "subagent"}
ABOUT_FILES = ("read", "edit", "external_directory")


def _days(texts: Sequence[str]) -> set[int]:
    days: set[int] = set()
    for text in texts:
        ends = [
            next((n for n, day in enumerate(DAYS) if len(word) > 2 and day.startswith(word)), -1)
            for word in text.lower().replace(" ", "").split("-")
        ]
        if -1 in ends or len(ends) > 2:
            raise ValueError('expected days such as "mon-fri" or ["sat", "sun"]')
        days |= {(ends[0] + n) % 7 for n in range((ends[-1] - ends[0]) % 7 + 1)}
    return days


def _minutes(text: str) -> tuple[int, int]:
    if found := re.fullmatch(r"(\d\d?)(?::([0-5]\d))? ?- ?(\d\d?)(?::([0-5]\d))?", text):
        start, end = (int(found[n]) * 60 + int(found[n + 1] or 0) for n in (1, 3))
        if start != end and start < 24 * 60 and end <= 24 * 60:
            return start, end
    raise ValueError('expected hours such as "9-18" or "22:30-06:00"')


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (LookupError, OSError, ValueError):
        raise ValueError('expected a time zone such as "Europe/Berlin"') from None


def _checked_by(parse: Any) -> AfterValidator:
    return AfterValidator(lambda value: (parse(value), value)[1])


Texts = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class Rule(Options):
    action: Literal["allow", "deny", "ask"]
    """`ask` means the local prompt only."""
    permission: str
    patterns: Texts = ("*",)
    weekdays: Annotated[Texts, _checked_by(_days)] = ("mon-sun",)
    hours: Annotated[str, _checked_by(_minutes)] = "0-24"
    timezone: Annotated[str, _checked_by(_zone)] | None = None

    def applies(self, permission: str, now: datetime) -> bool:
        if not matches(permission, ALIASES.get(self.permission, self.permission)):
            return False
        local = now.astimezone(_zone(self.timezone) if self.timezone else None)
        (start, end), minute = _minutes(self.hours), local.hour * 60 + local.minute
        if start > end > minute:  # hours past midnight belong to the day on which they began
            return (local.date() - timedelta(days=1)).weekday() in _days(self.weekdays)
        within = start <= minute and (minute < end or start > end)
        return within and local.weekday() in _days(self.weekdays)


class Ruling(NamedTuple):
    action: Literal["allow", "deny", "ask"]
    by: str


def with_destinations(request: PermissionRequest, directory: Path) -> PermissionRequest:
    """A host's patterns may leave out where a patch moves a file to."""
    if (request.tool, request.permission) != ("patch", "edit"):
        return request
    files = (Path(os.path.normpath(file)) for file in request.metadata.get("files", ()))
    names = (str(f.relative_to(directory) if f.is_relative_to(directory) else f) for f in files)
    return request.model_copy(update={"patterns": [*dict.fromkeys([*request.patterns, *names])]})


def judge(
    rules: Sequence[Rule], request: PermissionRequest, now: datetime, directory: Path = Path()
) -> Ruling | None:
    """Deny beats ask, which beats allow, whatever their order."""
    for action in ("deny", "ask"):
        if number := _objecting(rules, action, request, now, str(directory.absolute())):
            return Ruling(action, f"rule {number}")
    allowed = _patterns(rules, "allow", request.permission, now)
    if request.permission == "shell":
        numbers = covering(allowed, request.metadata.get("command", ""), request.patterns)
    else:
        numbers = {
            next((n for pattern, n in allowed.items() if matches(text, pattern)), 0)
            for text in request.patterns
        }
    if not numbers or 0 in numbers:
        return None
    return Ruling("allow", "rule " + ", ".join(map(str, sorted(numbers))))


def _patterns(rules: Sequence[Rule], action: str, permission: str, now: datetime) -> dict[str, int]:
    """The patterns in force, each with the number of the first rule that has it."""
    found: dict[str, int] = {}
    for number, rule in enumerate(rules, 1):
        if rule.action == action and rule.applies(permission, now):
            for pattern in rule.patterns:
                found.setdefault(pattern, number)
    return found


def _objecting(
    rules: Sequence[Rule], action: str, request: PermissionRequest, now: datetime, directory: str
) -> int | None:
    """The number of a deny or ask rule that names any part of the request."""
    of_files = request.permission in ABOUT_FILES
    for pattern, number in _patterns(rules, action, request.permission, now).items():
        for text in request.patterns:
            if matches(text, pattern) or (of_files and names_the_file(pattern, text, directory)):
                return number
    # A prompt about an outside directory may be the only one that a command gets.
    if request.permission != "shell" and request.tool != "shell":
        return None
    if not (patterns := _patterns(rules, action, "shell", now)):
        return None
    command = request.metadata.get("command") or "\n".join(request.patterns)
    spellings = Spellings(command, request.metadata.get("workdir") or directory)
    return next((number for pattern, number in patterns.items() if spellings.match(pattern)), None)
