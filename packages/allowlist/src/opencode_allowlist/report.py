"""The merged list in words, for the agent and for the person."""

import os
from itertools import islice

from . import confinement
from .config import NAME
from .listing import Access
from .lists import ADDED
from .policy import Policy

HEADINGS = {Access.ALLOWED: "Allowed", Access.READ_ONLY: "Read-only", Access.DENIED: "Denied"}
WAITING = "A change to the allowlist waits for the person to type `/allowlist-reload`."


def enforcement(policy: Policy) -> str:
    """What holds the restrictions against the agent's shell."""
    if not policy.restricts:
        return "Nothing is denied or read-only, so the shell is not confined."
    if not policy.config.confine_shell:
        return (
            'Only the text of commands is checked, because "confineShell" is false. '
            "Remove that to have the kernel confine the shell."
        )
    return confinement.probe(policy.project).describe()


def report(policy: Policy, most: int | None = None) -> list[str]:
    """`most` limits the lines of each kind."""
    config = policy.config
    waiting = [WAITING] * config.waiting
    if not config.in_use:
        return [f"No directory is listed in any {NAME}, so OpenCode's own rules apply.", *waiting]
    lines = []
    for access, heading in HEADINGS.items():
        entries = [entry for entry in config.entries if entry.access is access]
        if entries:
            lines.append(f"{heading}:")
        for entry in islice(entries, most):
            link = f" -> {entry.real}" if entry.real != entry.directory else ""
            missing = "" if os.path.isdir(entry.real) else "; no such directory"
            closed = "" if entry.opens or access is Access.DENIED else "; reading it prompts"
            lines.append(f"  {entry.directory}{link}  ({entry.file}{missing}{closed})")
        if most and len(entries) > most:
            lines.append(f"  and {len(entries) - most} more")
    if any(entry.file != ADDED for entry in config.entries) or config.problems:
        lines.append("Any other directory outside the project prompts.")
    return [*lines, enforcement(policy), *waiting, *config.problems]
