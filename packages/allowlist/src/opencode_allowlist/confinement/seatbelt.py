"""The arguments with which `sandbox-exec` confines a command on macOS."""

from collections.abc import Sequence

from ..listing import Access
from .zones import Zone, existing, parents

PROGRAM = "/usr/bin/sandbox-exec"
PREAMBLE = (
    "(version 1)",
    "(allow default)",
    # No setuid program starts inside a sandbox, and on macOS `ps` is one.
    '(allow process-exec (with no-sandbox) (literal "/bin/ps"))',
)
RULES = {
    Access.ALLOWED: "allow file-write*",
    Access.READ_ONLY: "deny file-write*",
    Access.DENIED: "deny file-read* file-write*",
}


def arguments(program: str, zones: Sequence[Zone]) -> list[str]:
    """The last rule that matches wins. Paths are parameters, so none is read as part of a rule."""
    rules = [(RULES[zone.access], "subpath", zone.path) for zone in zones]
    rules += [("deny file-write-unlink", "literal", path) for path in parents(existing(zones))]
    profile, words = [*PREAMBLE], [program]
    for number, (rule, match, path) in enumerate(rules):
        profile.append(f'({rule} ({match} (param "P{number}")))')
        words += ["-D", f"P{number}={path}"]
    return [*words, "-p", "\n".join(profile), "--"]
