"""What the allowlist makes of the paths that a shell command names."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from opencode_hook_protocol import ShellCall
from opencode_hook_protocol.paths import Place, Resolver

from .listing import Access
from .policy import Decision, Policy

READERS = {
    *("cat", "head", "tail", "bat", "grep", "rg", "jq", "wc", "diff", "cmp", "ls", "stat", "file"),
    *("test", "[", "[[", "echo", "printf", "readlink", "realpath", "opencode-allowlist"),
}
GIT_READERS = {"add", "blame", "commit", "diff", "log", "ls-files", "show", "status"}
STREAMS = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)")


def _only_reads(words: list[str]) -> bool:
    program, verb = [*words[:2], "", ""][:2]
    program = os.path.basename(program)
    if any(word.startswith("--output") for word in words):
        return False
    return program in READERS or (program == "git" and verb in GIT_READERS)


def _runs_by_link(place: Place, first_word: bool) -> bool:
    """Whether this is a link to a program that is being run, or a virtual environment's."""
    if place.name == place.real or not os.path.isfile(place.real):
        return False
    environment = os.path.dirname(os.path.dirname(place.name))
    return os.access(place.real, os.X_OK) and (
        first_word or os.path.exists(f"{environment}/pyvenv.cfg")
    )


def judge_command(
    policy: Policy, call: ShellCall, directory: str, *, confined: bool
) -> Iterator[tuple[str, Decision]]:
    """A decision for each word that the allowlist has a say in."""
    paths = call.paths(Path(directory))
    resolver, seen = Resolver(), set()
    words: list[str] = []
    reader, program = False, ""
    for named in paths:
        if named.words is not words:
            words, reader = named.words, _only_reads(named.words)
            program = os.path.basename(words[0]) if words and "/" in words[0] else ""
        first_word = os.path.basename(named.path) == program
        key = (named.path, named.redirected, reader, first_word)
        if key in seen or STREAMS.fullmatch(named.path):
            continue
        seen.add(key)
        place = resolver.place(named.path)
        if (named.redirected or not reader) and (refusal := policy.guard(place)):
            yield named.path, refusal
        elif policy.config.in_use:
            decision = policy.judge(named.path, "enter", resolver)
            denied = decision.entry and decision.entry.access is Access.DENIED
            if not denied and not named.redirected and _runs_by_link(place, first_word):
                # Running changes nothing where the link leads, so only its own folder counts.
                decision = policy.judge(os.path.dirname(named.path), "enter", resolver)
            if decision.entry or decision.outcome == "refused":
                yield named.path, decision
