"""Splits a diff by file, since a file's name says how its lines are to be read."""

import re
from collections.abc import Iterator

from .labels import Syntax

_HEADER = re.compile(r"^(?:--- [^\n]*+\n\+\+\+|\*\*\* (?:Add|Update) File:) ([^\t\r\n]*+)", re.M)
_SIGN = re.compile(r"^[+-]", re.M)
_DATA = re.compile(
    r"(?:^|\.)env(?:\.(?![cm]?[jt]s|py|sh)[\w.-]+)?$|(?:^|\.)(?:credentials|npmrc|pypirc|netrc)$"
    r"|\.(?:ini|cfg|cnf|properties|tfvars|vars)$",
    re.I,
)
_SCRIPT = re.compile(
    r"^(?:docker|container|make)file|^\.?[^.]*$|\.(?:conf|ya?ml|toml|(?:ba|z)?sh|service)$", re.I
)
_PROSE = re.compile(r"\.(?:md|rst|txt|log|sql|http|xml|config|ps1|bat)$", re.I)


def files(diff: str, path: str) -> Iterator[tuple[str, str]]:
    """Each file's name and its part of the diff. `path` names what comes before any header."""
    position = 0
    for header in _HEADER.finditer(diff):
        yield path, diff[position : header.start()]
        path, position = header[1], header.start()
    yield path, diff[position:]


def without_signs(diff: str) -> str:
    return _SIGN.sub(" ", diff)


def syntax_of(path: str) -> Syntax:
    name = path.rpartition("/")[2][-255:]
    if not name or _PROSE.search(name):
        return "prose"
    if _DATA.search(name):
        return "data"
    return "script" if _SCRIPT.search(name) else "code"
