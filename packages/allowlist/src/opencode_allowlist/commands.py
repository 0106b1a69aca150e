"""What the allowlist makes of the paths that a shell command names."""

import os
from collections.abc import Iterable, Iterator

from opencode_hook_protocol.paths import Resolver
from opencode_hook_protocol.shell import NamedPath

from .policy import Decision, Policy, config_refusal

READERS = {
    *("cat", "head", "tail", "bat", "grep", "rg", "jq", "wc", "diff", "cmp", "ls", "stat", "file"),
    *("test", "[", "[[", "echo", "printf", "readlink", "realpath", "opencode-allowlist"),
}
GIT_READERS = {"add", "blame", "commit", "diff", "log", "ls-files", "show", "status"}


def _only_reads(named: NamedPath) -> bool:
    program, verb = [*named.words, "", ""][:2]
    program = os.path.basename(program)
    if named.redirected or any(word.startswith("--output") for word in named.words):
        return False
    return program in READERS or (program == "git" and verb in GIT_READERS)


def judge_command(policy: Policy, paths: Iterable[NamedPath]) -> Iterator[tuple[str, Decision]]:
    """A decision for each word that the allowlist has a say in."""
    resolver, seen = Resolver(), set()
    for named in paths:
        if (key := (named.path, named.redirected, *named.words[:2])) in seen:
            continue
        seen.add(key)
        place = resolver.place(named.path)
        if policy.is_config(place) and not _only_reads(named):
            yield named.path, config_refusal(place.spelled)
        elif policy.config.in_use:
            decision = policy.judge(named.path, "enter", resolver)
            # A virtual environment's interpreter is a link that leads out, and has to be run by it.
            program = (
                decision.outcome == "leads out"
                and not named.redirected
                and (os.path.isfile(place.real) and os.access(place.real, os.X_OK))
            )
            if (decision.entry or decision.outcome == "refused") and not program:
                yield named.path, decision
