"""From the policy's decisions about a call to the one verdict on it."""

import os
import shlex
from collections.abc import Callable, Iterable

from opencode_hook_protocol import Call, ChangeCall, Rewrite, ShellCall

from .policy import Decision


class Refusal(Exception):
    """The message says why, and what to do instead."""


def links_to_ask_about(
    decisions: Iterable[tuple[str, Decision]], host_rule: Callable[[str], str]
) -> dict[str, str]:
    """For each path that leads out through a link, the real path about which to ask the person.

    Raises `Refusal` if any decision, or one of the user's own rules, refuses the call.
    """
    links = {}
    for path, decision in decisions:
        if decision.outcome == "refused":
            raise Refusal(decision.reason)
        leads_out = decision.outcome == "leads out"
        # Once the path is replaced, OpenCode no longer checks its rules for the one that was given.
        others = (*decision.aliases, path) if leads_out else decision.aliases
        effects = {other: host_rule(other) for other in others}
        if denied := next((other for other in others if effects[other] == "deny"), None):
            cause = f"{path} reaches into {denied}, where OpenCode's permission rules deny it."
            raise Refusal(f"{cause} Do without it, or ask the person.")
        if leads_out and effects[others[0]] == "ask":
            links[path] = others[0]
    return links


def by_real_path(call: Call, links: dict[str, str]) -> Rewrite:
    """The call in a form that makes OpenCode ask about the real paths."""
    if isinstance(call, ShellCall):
        # OpenCode notices few of a command's paths, but always the folder of a `cd`.
        folders = (
            real if os.path.isdir(real) else os.path.dirname(real) for real in links.values()
        )
        visits = (f"(cd {shlex.quote(folder)}) 2>/dev/null\n" for folder in dict.fromkeys(folders))
        return Rewrite(
            {"command": "".join(v for v in visits if v not in call.command) + call.command}
        )
    if not isinstance(call, ChangeCall):
        return Rewrite({"path": next(iter(links.values()))})
    removed = {file.path for file in call.files if file.action == "delete" or file.move_to}
    for path in removed & links.keys():
        if os.path.islink(path):  # to remove what it leads to would be another change
            raise Refusal(f"{path} is a link to {links[path]}. Delete or move it in the shell.")
    try:
        return call.rewrite_paths(links)
    except ValueError as error:
        raise Refusal(f"{error} Make that change in the shell.") from None
