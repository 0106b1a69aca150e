"""Splits a diff by file, since a file's name says how its lines are to be read."""

import re
from collections.abc import Iterator

from .labels import Syntax

_HEADER = re.compile(r"^(?:--- [^\n]*+\n\+\+\+|\*\*\* (?:Add|Update) File:) ([^\t\r\n]*+)", re.M)
_SIGN = re.compile(r"^[+-]", re.M)
_SETTINGS = re.compile(
    r"(?:^|\.)env(?:rc)?(?:\.(?![cm]?[jt]s|py)[\w.-]+)?$|^(?:docker|container|make)file|^[^.]*$"
    r"|^\.[\w-]+$|\.(?:ini|cfg|cnf|conf|properties|ya?ml|toml|(?:ba|z)?sh|service|tfvars|vars)$",
    re.I,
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
    return "settings" if _SETTINGS.search(name) else "code"
