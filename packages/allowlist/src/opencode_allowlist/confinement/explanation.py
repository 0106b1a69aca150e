"""Tells the agent when a confined command failed on the allowlist's boundary."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from opencode_hook_protocol import ShellCall
from opencode_hook_protocol.paths import Place, Resolver

from ..listing import Access
from ..policy import Policy

# Without their first letters, which Node and Go write in lower case.
DENIED = "ermission denied"
READ_ONLY = "ead-only file system"
BUSY = "esource busy"
FORBIDDEN = "peration not permitted"  # all that macOS ever says
CROSSING = "ross-device link"
SETUID = ("no new privileges", "sudo: ", "su: ", "doas: ", "must be setuid")
SSH = "Bad owner or permissions on /etc/"
DELETED = "D\t"  # as git lists a file after a change of branch
SIGNS = (DENIED, READ_ONLY, BUSY, FORBIDDEN, CROSSING, *SETUID, SSH, DELETED)
"""Every result that needs a note holds one of these."""

# The work is bounded, whatever a command prints.
MOST_LINES = 40
MOST_CHARACTERS = 1000
MOST_BASES = 8

NOT_PRIVILEGED = re.compile(
    r'\b(sudo|su|doas): .*("no new privileges"|owned by uid|setuid|effective uid|'
    r"Authentication failure|peration not permitted)|not permitted: (sudo|su)$"
)
NAMES = (
    re.compile(r"['\"`\u2018]([^'\"`\u2019]+)['\"`\u2019]"),
    re.compile(r"(?:^|: )([^:]+)(?=: )"),
    re.compile(r"([^\s'\"`\u2018\u2019:,()]*/[^\s'\"`\u2018\u2019:,()]*)"),
    re.compile(r"(\S+)(?=: )"),
    re.compile(r": (\S+)$"),
)
"""How programs set off a path in a message: by quotes, by colons, or not at all."""

CONFINED = "The allowlist confines this shell"


def explain(policy: Policy, call: ShellCall) -> str | None:
    """The note to add to a confined command's result, if the confinement is why it failed."""
    lines = (line for line in call.result.splitlines() if any(sign in line for sign in SIGNS))
    suspects = list(dict.fromkeys(line[-MOST_CHARACTERS:] for line in lines))
    if not suspects:
        return None
    if len(suspects) > MOST_LINES:
        suspects = suspects[: MOST_LINES // 2] + suspects[-MOST_LINES // 2 :]
    resolver = Resolver()
    bases = _bases(policy, call)
    notes = (_note(policy, line, _places(line, bases, resolver)) for line in suspects)
    return "\n".join(islice(dict.fromkeys(filter(None, notes)), 3)) or None


def _bases(policy: Policy, call: ShellCall) -> list[str]:
    """Where a relative path in a message may start: also in a folder that the command names."""
    starts = [call.workdir] if call.workdir else sorted(policy.project, reverse=True)
    named = (named.path for named in call.paths(Path(starts[0] if starts else "/")))
    folders = dict.fromkeys([*starts, *filter(os.path.isdir, islice(named, 100))])
    return list(folders)[:MOST_BASES]


def _places(line: str, bases: list[str], resolver: Resolver) -> Iterator[Place]:
    names = dict.fromkeys(name for pattern in NAMES for name in pattern.findall(line))
    for name in names:
        if "\0" not in name and not any(sign in name for sign in SIGNS):
            yield from (resolver.place(os.path.join(base, name)) for base in bases)


def _note(policy: Policy, line: str, places: Iterator[Place]) -> str | None:
    if NOT_PRIVILEGED.search(line):
        return (
            f"{CONFINED}, so sudo and other setuid programs gain no rights in it. "
            "Ask the person to run that command."
        )
    if SSH in line:
        return (
            f"{CONFINED}, and in it root's files seem to be nobody's. Leave out the system's ssh "
            "config with `ssh -F ~/.ssh/config` (or `-F none`); for git, in GIT_SSH_COMMAND."
        )
    if "sandbox_apply" in line:
        return (
            f"{CONFINED}, and macOS allows no sandbox inside another. Switch off the program's "
            "own, as `swift build --disable-sandbox` does, or ask the person to run it."
        )
    for place in places:
        if note := _boundary(policy, line, place.real):
            return f"{CONFINED}: {note}"
    if READ_ONLY in line and not re.search(r"(?<![\w.])/\w", line):
        return (
            f"{CONFINED}, which may be why: it cannot change read-only directories, which "
            "listAllowedDirectories shows. Have the program write inside the project."
        )
    return None


def _boundary(policy: Policy, line: str, real: str) -> str | None:
    """What the allowlist says of this path, if that causes the error in this line."""
    entry = policy.governing(real)
    if entry and entry.access is Access.DENIED:
        advice = "Do without it, or ask the person."
        if line.startswith("error: lstat("):
            advice = "Tell git which other paths you mean, as in `git stash push -- PATH`."
        elif line.startswith("error: unable to create file "):
            advice = "Tell git which other paths you mean, as in `git checkout HEAD -- PATH`."
        elif line.startswith(DELETED):
            advice = "So git may list its files as deleted while they are there. Leave them alone."
        return f"it cannot use the denied {entry}. {advice}"
    busy = BUSY in line or (FORBIDDEN in line and sys.platform == "darwin")
    if not (busy or READ_ONLY in line or CROSSING in line):
        return None
    if real in policy.guarded or any(real.startswith(f"{own}/") for own in policy.guarded):
        return "only the person may change the allowlist's own files. Tell them what you need."
    if entry and entry.access is Access.READ_ONLY:
        return (
            f"it cannot change, or hard-link from, the read-only {entry}. "
            "You may read it, or copy it into the project and change the copy."
        )
    restricted = (Access.DENIED, Access.READ_ONLY)
    if busy and (
        policy.guarded_below(real) or any(policy.listing.below(real, a) for a in restricted)
    ):
        return (
            f"{real} holds a protected path, so it cannot be moved or removed. "
            "Move or remove its other contents by name, or ask the person."
        )
    return None
