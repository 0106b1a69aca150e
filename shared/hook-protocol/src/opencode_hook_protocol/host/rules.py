"""OpenCode's permission rules, read as the hosts read them: the last one that matches wins."""

import functools
import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..paths import Resolver, folded, tidy, within
from ..wildcards import matches
from .layout import OUTSIDE, Layout, contains

Effect = Literal["allow", "ask", "deny"]
Access = Literal["read", "edit", "search", "enter"]
_SEVERITY = ("allow", "ask", "deny")
_PLAIN_FOLDERS = re.compile(r"(/[^/*?]+)+(?=/|$)")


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
    """What `rules` say of using `path` in this way.

    The hosts compare text. Here a deny also holds for the other spellings that the disk accepts.
    """
    rules = _near(rules, path)
    effect = _judge(rules, layout, path, access)
    if effect == "deny" or all(rule.effect != "deny" for rule in rules):
        return effect
    own = _own_spelling(path, layout)
    respelled = [_respelled(rule, own) for rule in rules]
    differs = own != path or respelled != list(rules)
    return "deny" if differs and _judge(respelled, layout, own, access) == "deny" else effect


def _near(rules: Sequence[Rule], path: str) -> list[Rule]:
    """Without the rules for unrelated folders. On 1.x thousands of them may be grants."""
    key = folded(path.replace("\\", "/"))
    starts = (_start_of(rule.pattern) for rule in rules)
    pairs = zip(rules, starts, strict=True)
    return [rule for rule, start in pairs if key.startswith(start) or start.startswith(key)]


@functools.lru_cache(maxsize=32_768)
def _start_of(pattern: str) -> str:
    """The folder in which an absolute pattern begins, in a form that all spellings share."""
    start = re.split(r"[*?]", pattern.replace("\\", "/"), maxsplit=1)[0]
    return folded(start.rpartition("/")[0]) if start.startswith("/") else ""


def _own_spelling(path: str, layout: Layout) -> str:
    """As the disk spells it, but with the project's folders as the host spells them."""
    name = Resolver().place(path).name
    own = name if folded(name) == folded(path) else path
    for folder in (layout.worktree, layout.directory):
        if folder != "/" and within(own, folder):
            own = _starting_with(folder, own)
    return own


def _respelled(rule: Rule, path: str) -> Rule:
    """With the folders that its pattern shares with `path` spelled as they are there."""
    if plain := _PLAIN_FOLDERS.match(rule.pattern):
        shared = "/".join(path.split("/")[: plain[0].count("/") + 1])
        if not contains(shared, plain[0]) and within(tidy(plain[0]), shared):
            return rule._replace(pattern=_starting_with(shared, rule.pattern))
    return rule


def _starting_with(folder: str, path: str) -> str:
    return "/".join([folder, *path.split("/")[folder.count("/") + 1 :]])


def _judge(rules: Sequence[Rule], layout: Layout, path: str, access: Access) -> Effect:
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
