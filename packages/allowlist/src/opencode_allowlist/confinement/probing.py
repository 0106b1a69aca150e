"""Which confinement this machine has, and how to get one if it has none."""

import os
import sys
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from opencode_hook_protocol.paths import Resolver, upwards

from ..policy import Policy
from . import bubblewrap, canary, seatbelt
from .zones import Zone, zones

RETRY_SECONDS = 60
SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/local/bin")
MOST_PROGRAMS = 2
MOST_BYTES = 120 * 1024
"""The words travel, quoted, in one environment variable, for which Linux allows 128 KiB."""
MOST_WORDS = 8900
"""bubblewrap takes 9,000 arguments."""

TOO_MANY = (
    "Refused by the allowlist. It has too many denied and read-only entries to confine the shell, "
    "so the command did not run. Ask the person to list their parent folders instead, or to set "
    '"confineShell": false in the global opencode-allowlist.json.'
)
INSTALL = (
    "Install the package bubblewrap, with apt, dnf, pacman or conda, so that bwrap is on "
    "OpenCode's PATH and outside the project."
)
APPARMOR = (
    "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Install the packages bubblewrap "
    "and apparmor-profiles, copy /usr/share/apparmor/extra-profiles/bwrap-userns-restrict to "
    "/etc/apparmor.d/, and load the copy with `sudo apparmor_parser -r`."
)
CONTAINER = (
    "This is a container, and Docker's default profiles forbid namespaces. Leave denied folders "
    "out of its mounts and mount read-only ones with `:ro`, or start it as a user who is not root "
    "with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`."
)
NAMESPACES = (
    "It takes bubblewrap 0.5 or later and a kernel that allows user namespaces: see "
    "`sysctl user.max_user_namespaces`. WSL 1 has none; use WSL 2."
)
NOT_AS_ROOT = "Run OpenCode as a user who is not root, or on a newer kernel."
NESTED = "macOS allows no sandbox inside another, so start OpenCode outside any."


@dataclass(frozen=True)
class Confinement:
    program: str = ""
    problem: str = ""
    """Why the kernel does not confine the shell, and what to do about it."""

    @property
    def works(self) -> bool:
        return bool(self.program) and not self.problem

    def describe(self) -> str:
        if self.works:
            return f"The kernel confines the agent's shell, through {self.program}."
        return f"The kernel does not confine the shell; only commands are checked. {self.problem}"

    def wrapper(self, policy: Policy) -> list[str]:
        """The words to put before one command's shell. They depend on what is on the disk now."""
        if not self.works:
            return []
        words = _arguments(self.program, zones(policy, self.program))
        quoted = "' '".join(word.replace("'", r"'\''") for word in words)
        if len(words) > MOST_WORDS or len(os.fsencode(quoted)) > MOST_BYTES:
            # The command was judged as a confined one, so it must not run without.
            return ["/bin/sh", "-c", 'echo "$0" >&2; exit 126', TOO_MANY]
        return words


_tried: dict[str, tuple[float, Confinement]] = {}


def probe(project: Collection[str] = (), *, again: bool = False) -> Confinement:
    """The confinement that passed the canary, or why there is none.

    No program inside the `project` folders is run. A success holds while its program is there; a
    failure holds for `RETRY_SECONDS`, or until `again`.
    """
    failures = []
    for program in _programs(project):
        when, found = _tried.get(program, (0.0, None))
        if not found or (not found.works and (again or time.monotonic() - when > RETRY_SECONDS)):
            fault = canary.fault(partial(_arguments, program))
            found = Confinement(program, f"{program} {fault}. {_remedy(fault)}" if fault else "")
            _tried[program] = time.monotonic(), found
        if found.works:
            return found
        failures.append(found)
    return failures[0] if failures else Confinement(problem=f"bwrap was not found. {INSTALL}")


def _arguments(program: str, all_zones: Sequence[Zone]) -> list[str]:
    kind = seatbelt if program == seatbelt.PROGRAM else bubblewrap
    words: list[str] = kind.arguments(program, all_zones)
    return words


def _programs(project: Collection[str]) -> list[str]:
    """The real paths of the candidates, first those that an agent is least able to plant."""
    if sys.platform == "darwin":
        return [seatbelt.PROGRAM]
    folders = sorted(
        filter(os.path.isabs, os.get_exec_path()), key=lambda f: f not in SYSTEM_FOLDERS
    )
    paths = (os.path.join(folder, "bwrap") for folder in folders)
    places = (Resolver().place(p) for p in paths if os.access(p, os.X_OK) and os.path.isfile(p))
    trusted = (
        place.real
        for place in places
        if not any(above in project for path in place for above in upwards(path))
    )
    return list(dict.fromkeys(trusted))[:MOST_PROGRAMS]


def _remedy(fault: str) -> str:
    if sys.platform == "darwin":
        return NESTED
    if fault == canary.LOOKS_DELETED:
        return NOT_AS_ROOT
    if os.path.exists("/.dockerenv") or os.path.exists("/run/.containerenv"):
        return CONTAINER
    try:
        restricted = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").read_text()
    except OSError:
        return NAMESPACES
    return APPARMOR if restricted.strip() == "1" else NAMESPACES
