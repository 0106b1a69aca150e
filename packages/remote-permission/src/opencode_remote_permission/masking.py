"""Masking credentials without hiding what would run.

A mask never covers white space, shell syntax or a path, so a command keeps its whole shape.
"""

import functools
import re
from collections.abc import Iterable

_VALUE = r"""(?P<value>[^\s'"`;&|<>()${}\\,]++)"""
_LABEL = r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private)[_-]?key|credentials?)"
_PREFIX = (
    "gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[a-z]-|xapp-|A[KS]IA|AIza|eyJ"
    "|(?:npm|hf)_(?=[A-Za-z0-9]{16})"  # not npm_config_script_shell
)
# `PASSWORD_COMMAND` and the like say what to run or read.
_SUFFIX = r"(?:[_-](?!command|cmd|helper|process|program|file|path)\w{1,30})?"
_RUNNER = r"(?:eval|exec|sudo|env|command|xargs|nohup|time|if|while|then|else|do|sh -c)\b"
_PATTERNS = [
    re.compile(pattern, re.I | re.M)
    for pattern in (
        rf"""{_LABEL}{_SUFFIX}['"]?(?:=|(?:[ \t]{{1,4}}[:=]|:)[ \t]{{0,4}})['"]?{_VALUE}""",
        rf"""--[\w-]{{0,30}}{_LABEL} ['"]?(?!-){_VALUE}""",
        rf"""(?:bearer|authorization: (?:basic|token)) {_VALUE}""",
        rf"""(?:\s-u|--user)[ =]['"]?[\w.@-]{{1,100}}:(?!\d+\s){_VALUE}""",
        r"""://[^\s/:@]{0,100}:(?P<value>[^\s'"`;&|<>()$/@#?\\]{1,300})@""",
        rf"""(?<![\w/.-])(?-i:(?P<value>(?:{_PREFIX})[\w.+-]{{16,}}+=*+))""",
    )
]
# Up to the first line that is not base64, since a diff may show only a part of the key.
_KEY = re.compile(r"(PRIVATE KEY-----\r?\n)(?:[ +-]?[ \t]*+[A-Za-z0-9+/=]{40,}+\r?\n)++")
# A value that the command goes on to run is no secret to keep from the approver.
_RUN_VARIABLE = re.compile(
    rf"(?:^|[;&|(`]|\b{_RUNNER})"
    rf"""[ \t]{{0,9}}['"]?\$\{{?\w{{0,40}}{_LABEL}""",
    re.I | re.M,
)
# It ends where a program's name starts, as in `X=bearer rm`.
_BEFORE_PROGRAM = re.compile(
    r"""(?:^|[;&|(`]|sh -c ['"])[ \t]*+"""
    rf"""(?:(?:\w++=[^\s;&|(`]*+|{_RUNNER})[ \t]++)*+['"]?""",
    re.M,
)
MIN_KNOWN_SECRET = 6


def _hide(pattern: re.Pattern[str], text: str) -> str:
    programs = functools.cache(lambda: {found.end() for found in _BEFORE_PROGRAM.finditer(text)})

    def hide(found: re.Match[str]) -> str:
        start, end = found.span("value")
        label = text[found.start() : start]
        runs = text.startswith("(", end) or (label and start in programs())
        if runs or found["value"].startswith(("/", "./", "../", "~", "*", "[masked")):
            return found[0]
        return f"{label}[masked]{text[end : found.end()]}"

    return pattern.sub(hide, text)


def mask(text: str, known: Iterable[str] = ()) -> str:
    """`known` are the channels' own secrets."""
    for secret in known:
        if len(secret) >= MIN_KNOWN_SECRET:
            text = text.replace(secret, "[masked]")
    text = _KEY.sub(r"\1[masked]\n", text)
    runs_one = "$" in text and _RUN_VARIABLE.search(text)
    for pattern in _PATTERNS[1:] if runs_one else _PATTERNS:
        text = _hide(pattern, text)
    return text
