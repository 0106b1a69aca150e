"""OpenCode's wildcard patterns, matched as both hosts match them."""

import fnmatch
import functools
import re

__all__ = ["matches"]

_WILDCARD = re.compile(r"[*?]")


def matches(text: str, pattern: str) -> bool:
    """Whether `pattern` matches all of `text`.

    `*` is any run of characters, slashes included, and `?` is any one. A pattern that ends in
    ` *` also matches without that ending, and a backslash counts as a slash.
    """
    text, pattern = text.replace("\\", "/"), pattern.replace("\\", "/")
    return _matches(text, pattern) or (pattern.endswith(" *") and _matches(text, pattern[:-2]))


def _matches(text: str, pattern: str) -> bool:
    # Most of a long list of rules fails here, before a regular expression is built for it.
    start = _WILDCARD.split(pattern, maxsplit=1)[0]
    return text.startswith(start) and _compiled(pattern).match(text) is not None


@functools.lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    """fnmatch's translation does not backtrack. OpenCode has no character classes."""
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")))
