"""The files that 1.x attaches to a subagent's prompt, past every hook and permission."""

import os
import re
from collections.abc import Container

from ..paths import tidy
from .layout import Layout

# The host's pattern. In JavaScript `\w` is ASCII, and `\s` is these characters.
_ENDS = "\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff`,."
_MENTION = re.compile(rf"(?<![A-Za-z0-9_`])@(\.?[^{_ENDS}]*+(?:\.[^{_ENDS}]++)*+)")


def mentioned(layout: Layout, prompt: str) -> dict[str, str]:
    """The path of each name that follows an `@`, whether or not anything is there."""
    return {name: _path(layout, name) for name in _MENTION.findall(prompt) if name}


def detached(prompt: str, names: Container[str]) -> str:
    """`prompt` with these mentions in backticks, which leaves the subagent to read them itself."""

    def quoted(found: re.Match[str]) -> str:
        # A backtick before every `@`, since a name such as `node_modules/@types` holds another.
        return f"`@{found[1].replace('@', '`@')}`" if found[1] in names else found[0]

    return _MENTION.sub(quoted, prompt)


def _path(layout: Layout, name: str) -> str:
    if name.startswith("~/"):
        return tidy(os.path.expanduser(name))
    return tidy(os.path.join(layout.worktree, name))
