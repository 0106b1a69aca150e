"""The merged list in words, for the agent and for the person."""

import os
from itertools import islice

from .config import NAME, Config
from .listing import Access

HEADINGS = {Access.ALLOWED: "Allowed", Access.READ_ONLY: "Read-only", Access.DENIED: "Denied"}


def report(config: Config, most: int | None = None) -> list[str]:
    """`most` limits the lines of each kind."""
    if not config.in_use:
        return [f"No directory is listed in any {NAME}, so OpenCode's own rules apply."]
    lines = []
    for access, heading in HEADINGS.items():
        entries = [entry for entry in config.entries if entry.access is access]
        if entries:
            lines.append(f"{heading}:")
        for entry in islice(entries, most):
            link = f" -> {entry.real}" if entry.real != entry.directory else ""
            missing = "" if os.path.isdir(entry.real) else "; no such directory"
            lines.append(f"  {entry.directory}{link}  ({entry.file}{missing})")
        if most and len(entries) > most:
            lines.append(f"  and {len(entries) - most} more")
    return [*lines, "Any other directory outside the project prompts.", *config.problems]
