"""Opening directories on 1.x.

Its only route that also works under `opencode run`, and shows no prompt meanwhile, is a rule in the
config, added before the agents are built from it.
"""

import os
import re
from collections.abc import Sequence
from typing import Any

from ..wildcards import matches
from .layout import OUTSIDE, contains

KEY = "external_director?"
"""A key of its own, which matches the permission, puts our rules after all of the user's."""

Permission = str | dict[str, Any] | None
"""The `permission` setting of the config, or of one agent."""


def granted(
    directories: Sequence[str], common: Permission, agents: dict[str, Permission]
) -> dict[str, Any]:
    """The settings that open `directories`: the common one, and each agent's that must change."""
    folders = [directory.replace("*", "?") for directory in directories]
    shared = _outside_rules(common)
    return {
        "permission": _granting(common, folders, shared),
        "agents": {
            name: _granting(permission, folders, shared + own)
            for name, permission in agents.items()
            if (own := _outside_rules(permission))
        },
    }


def _by_key(rules: Permission) -> dict[str, Any]:
    return {"*": rules} if isinstance(rules, str) else rules or {}


def _outside_rules(permission: Permission) -> list[tuple[str, str]]:
    """The user's own, so without those of an earlier grant."""
    home = os.path.expanduser("~")
    return [
        (re.sub(r"^~(?=/|$)|^\$HOME", lambda _: home, pattern), effect)
        for key, rules in _by_key(permission).items()
        if key != KEY and matches(OUTSIDE, key)
        for pattern, effect in _by_key(rules).items()
    ]


def _granting(
    permission: Permission, folders: list[str], user_rules: list[tuple[str, str]]
) -> dict[str, Any]:
    """The grants, then the user's rules again from the first deny on, so that each deny holds.

    What another plugin has granted already is granted again.
    """
    others = dict(_by_key(permission))
    own = {pattern for pattern, effect in user_rules if effect == "allow"}
    earlier = [key for key, effect in others.pop(KEY, {}).items() if effect == "allow"]
    reopened = [os.path.dirname(key) for key in earlier if key.endswith("/*") and key not in own]
    folders = reopened + folders
    rules: dict[str, str] = {}

    def append(pattern: str, effect: str) -> None:
        rules.pop(pattern, None)
        rules[pattern] = effect

    grants = [os.path.join(folder, "*") for folder in folders]
    for grant in grants:
        append(grant, "allow")
    effects = [effect for _, effect in user_rules]
    for pattern, effect in user_rules[effects.index("deny") :] if "deny" in effects else ():
        asks = effect == "ask"
        within_grant = asks and any(contains(folder, pattern) for folder in folders)
        append(pattern, "allow" if within_grant else effect)
        if asks and pattern.endswith("*"):
            for grant in grants:
                if matches(grant, pattern):
                    append(grant, "allow")
    return {**others, KEY: rules}
