"""The paths among the arguments of a tool that an MCP server or a plugin adds, and their fate."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from opencode_hook_protocol import ExternalCall
from opencode_hook_protocol.paths import Resolver, tidy

from . import tool_names as names
from .listing import Access
from .policy import PATH_MAX, Decision, Policy

DEEPEST = 64
MOST_VALUES = 100_000
MOST_PATHS = 5000
_FILE_URL = re.compile(r"file:(?://(?:localhost)?)?(/[^?#]*)", re.I)
_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.I)
_SURROGATE = re.compile("[\ud800-\udfff]")


class ToolUse(NamedTuple):
    path: str
    writes: bool
    descends: bool


class TooLarge(Exception):
    """The message says what the arguments have too much of."""


class _Named(NamedTuple):
    key: frozenset[str]
    """The words of the argument's name."""
    path: str
    """It may still be relative."""


def judge_tool(
    policy: Policy, call: ExternalCall, directory: str
) -> Iterator[tuple[str, Decision]]:
    """Only refusals: the hosts cannot ask the person about such a tool's path."""
    resolver = Resolver()
    try:
        for use in uses(call, directory):
            if refusal := _refusal(policy, use, resolver):
                yield use.path, refusal
    except TooLarge as error:
        reason = f"The arguments of {call.tool} have {error}, which is too much to check."
        yield directory, Decision("refused", f"{reason} Split the work into smaller calls.")


def _refusal(policy: Policy, use: ToolUse, resolver: Resolver) -> Decision | None:
    if policy.config.refusal:
        return Decision("refused", policy.config.refusal)
    decision = policy.judge(use.path, "edit" if use.writes else "read", resolver)
    if decision.outcome == "refused":
        return decision
    if not use.descends:
        return None
    # Some tools take `..` before they follow links, and some after.
    for real in {resolver.place(path).real for path in (use.path, tidy(use.path))}:
        if below := _protected_below(policy, real, use.writes):
            reason = f"This tool would reach everything in {use.path}, which holds {below}."
            advice = "Give it the files or folders beside that one"
            other = "ask the person" if use.writes else "use grep or glob, which leave it out"
            return Decision("refused", f"{reason} {advice}, or {other}.")
    return None


def _protected_below(policy: Policy, real: str, writes: bool) -> str | None:
    if denied := policy.listing.below(real, Access.DENIED):
        return f"the denied {denied[0]}"
    if writes and (read_only := policy.listing.below(real, Access.READ_ONLY)):
        return f"the read-only {read_only[0]}"
    if writes and (guarded := policy.guarded_below(real)):
        return f"{guarded[0]}, a part of the allowlist itself"
    return None


def uses(call: ExternalCall, directory: str) -> Iterator[ToolUse]:
    """What the call does to each path that it names. Raises `TooLarge` past the limits."""
    found = [named for key, text in _strings(call.arguments) if (named := _as_path(key, text))]
    if len(found) > MOST_PATHS:
        raise TooLarge(f"more than {MOST_PATHS} paths")
    effect, is_remote = names.effect(call.tool, call.arguments), _is_remote(call.arguments)
    bases = [named for named in found if named.key & names.BASES]
    base = os.path.join(directory, bases[0].path) if bases else directory
    sources, outputs = [], []
    for named in found:
        is_base = bool(named.key & names.BASES)
        path = os.path.join(directory if is_base else base, named.path)
        if named.key & names.OUTPUTS or (effect.transfers and named.key & names.TARGETS):
            if not is_remote or named.path.startswith("/"):
                outputs.append(path)
                yield ToolUse(path, writes=True, descends=False)
        elif is_remote:
            # The local file of that name is likely the same one, but this call cannot change it.
            if os.path.lexists(path):
                yield ToolUse(path, writes=False, descends=False)
        elif is_base and len(bases) < len(found):
            yield ToolUse(path, writes=False, descends=False)
        else:
            sources.append(path)
            writes = effect.moves or (effect.writes and not named.key & names.SOURCES)
            yield from _with_wildcards(ToolUse(path, writes, effect.descends))
    if effect.transfers and outputs and os.path.isdir(outputs[0]):
        for source in sources:  # each may land inside that folder, over what is there
            landing = os.path.join(outputs[0], os.path.basename(tidy(source)))
            yield ToolUse(landing, writes=True, descends=True)


def _with_wildcards(use: ToolUse) -> Iterator[ToolUse]:
    """A wildcard that stands for folders reaches whatever is below the part before it."""
    yield use
    start, star, rest = use.path.partition("*")
    if star and (use.descends or "/" in rest or "*" in rest[:1]) and not os.path.lexists(use.path):
        yield ToolUse(os.path.dirname(start), use.writes, descends=True)


def _is_remote(arguments: Mapping[str, object]) -> bool:
    places = [arguments[key] for key in names.REMOTES & arguments.keys()]
    return bool(places) and not any(str(place).startswith(("/", "~", ".")) for place in places)


def _strings(arguments: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each string at any depth, with the name of the nearest argument or field."""
    waiting: list[tuple[str, object, int]] = [("", arguments, 0)]
    for key, value, depth in waiting:
        if depth > DEEPEST:
            raise TooLarge(f"more than {DEEPEST} levels")
        if len(waiting) > MOST_VALUES:
            raise TooLarge(f"more than {MOST_VALUES} values")
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, list):
            waiting.extend((key, each, depth + 1) for each in value if _may_hold_text(each))
        elif isinstance(value, dict):
            for name, each in value.items():
                if "/" in name:  # as in {"files": {"src/a.py": "its content"}}
                    yield key, name
                waiting.append(("content" if "/" in name else name, each, depth + 1))


def _may_hold_text(value: object) -> bool:
    return isinstance(value, str | list | dict)


def _as_path(key: str, text: str) -> _Named | None:
    words = names.words(key)
    last = words[-1] if words else ""
    if last in names.PROSE or names.LEFT_OUT.intersection(words):
        return None
    names_path = last in names.PATHS or words[-2:] == ("file", "name")
    if url := _FILE_URL.match(text):
        text = unquote(url[1])
    elif text == "~" or text.startswith("~/"):
        text = os.path.expanduser(text)
    elif not text or _URL.match(text):
        return None
    # With no slash, a `target` or a `to` is more often a branch or a recipient.
    may_be_relative = names_path or (last in ("target", "to", "from") and "/" in text)
    if not text.startswith("/") and not may_be_relative:
        return None
    path = _SURROGATE.sub("\ufffd", text.partition("\0")[0])
    if len(path) >= PATH_MAX:
        path = os.path.normpath(path)  # a server may shorten it so before it opens it
    is_prose = not (url or names_path) and re.search(r"\s", path) and not os.path.lexists(path)
    return None if is_prose or len(path) >= PATH_MAX else _Named(frozenset(words), path)
