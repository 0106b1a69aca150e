"""Masking credentials without hiding what would run.

A mask never covers white space, shell syntax or a path, so a command keeps its whole shape.
"""

import re
from collections.abc import Iterable

_VALUE = r"""(?P<value>[^\s'"`;&|<>()${}\\,]++)"""
_LABEL = r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private)[_-]?key|credentials?)"
_PREFIX = "gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[a-z]-|xapp-|A[KS]IA|AIza|npm_|hf_|eyJ"
_PATTERNS = [
    re.compile(pattern, re.I | re.M)
    for pattern in (
        rf"""{_LABEL}(?:[_-]\w{{1,30}})?['"]?[ \t]{{0,4}}[:=][ \t]{{0,4}}['"]?{_VALUE}""",
        rf"""--[\w-]{{0,30}}{_LABEL} ['"]?(?!-){_VALUE}""",
        rf"""(?:bearer|authorization: (?:basic|token)) {_VALUE}""",
        rf"""(?:\s-u|--user)[ =]['"]?[\w.@-]{{1,100}}:(?!\d+\s){_VALUE}""",
        r"""://[^\s/:@]{0,100}:(?P<value>[^\s'"`;&|<>()$/@#?\\]{1,300})@""",
        rf"""(?<![\w/.-])(?-i:(?P<value>(?:{_PREFIX})[\w.+=-]{{16,}}+))""",
    )
]
# Up to the first line that is not base64, since a diff may show only a part of the key.
_KEY = re.compile(r"(PRIVATE KEY-----\r?\n)(?:[ +-]?[ \t]*+[A-Za-z0-9+/=]{40,}+\r?\n)++")
# A value that the command goes on to run is no secret to keep from the approver.
_RUN_VARIABLE = re.compile(
    r"(?:^|[;&|(`]|\b(?:eval|exec|sudo|then|do|sh -c))"
    rf"""[ \t]{{0,9}}['"]?\$\{{?\w{{0,40}}{_LABEL}""",
    re.I | re.M,
)
MIN_KNOWN_SECRET = 6


def _hide(found: re.Match[str]) -> str:
    value = found["value"]
    if value.startswith(("/", "./", "../", "~", "*", "[masked")):
        return found[0]
    start, end = (index - found.start() for index in found.span("value"))
    return f"{found[0][:start]}[masked]{found[0][end:]}"


def mask(text: str, known: Iterable[str] = ()) -> str:
    """`known` are the channels' own secrets."""
    for secret in known:
        if len(secret) >= MIN_KNOWN_SECRET:
            text = text.replace(secret, "[masked]")
    text = _KEY.sub(r"\1[masked]\n", text)
    runs_one = "$" in text and _RUN_VARIABLE.search(text)
    for pattern in _PATTERNS[1:] if runs_one else _PATTERNS:
        text = pattern.sub(_hide, text)
    return text
