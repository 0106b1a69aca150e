"""OpenCode's permission rules, read as the hosts read them: the last one that matches wins."""

import os
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..wildcards import matches
from .layout import OUTSIDE, Layout, contains

Effect = Literal["allow", "ask", "deny"]
Access = Literal["read", "edit", "search", "enter"]
_SEVERITY = ("allow", "ask", "deny")


class Rule(NamedTuple):
    permission: str
    pattern: str
    effect: Effect


def effect_of(rules: Sequence[Rule], permission: str, text: str) -> Effect:
    for rule in reversed(rules):
        if matches(text, rule.pattern) and matches(permission, rule.permission):
            return rule.effect
    return "ask"


def judge(rules: Sequence[Rule], layout: Layout, path: str, access: Access) -> Effect:
    """What `rules` say of using `path` in this way."""
    folder = path if access != "edit" and os.path.isdir(path) else os.path.dirname(path)
    outside: Effect = "allow"
    if not layout.inside(path):
        outside = effect_of(rules, OUTSIDE, os.path.join(folder, "*"))
    if access in ("read", "edit"):
        return max(outside, effect_of(rules, access, layout.resource(path)), key=_SEVERITY.index)
    # A search reads all that is below its folder, though the host asks about the folder alone.
    if access == "search" and _denies_below(rules, layout, folder):
        return "deny"
    return outside


def _denies_below(rules: Sequence[Rule], layout: Layout, folder: str) -> bool:
    return any(
        effect_of(rules, OUTSIDE, pattern) == "deny"
        for _, pattern, effect in rules
        if effect == "deny" and contains(folder, pattern) and not layout.inside(pattern)
    )


def withholds(rules: Sequence[Rule], tool: str) -> bool:
    """Whether 1.x keeps this tool, by its own name for it, from the model."""
    permission = "edit" if tool in ("write", "apply_patch") else tool
    last = next((rule for rule in reversed(rules) if matches(permission, rule.permission)), None)
    return last is not None and (last.pattern, last.effect) == ("*", "deny")
