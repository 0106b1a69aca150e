"""Secrets that the text before them announces: settings, headers and the parts of a URL."""

import re
from collections.abc import Iterator
from typing import Literal

from .values import STEMS, Span, fits, fits_in_code, is_distinctive, label_of, looks_random

Syntax = Literal["code", "data", "script", "prose"]
"""In `code` a bare word is an identifier. In `data` it is a value, as it is in a `script`, where
an operator ends it. `prose` may hold any of them."""

_NEAR = 200
"""How far back a line is read, so that a minified file takes linear time."""
_LABEL = re.compile(
    rf"""(?:{STEMS})[\w.-]{{0,24}}+(?P<sign>\\?["']?\]?(?:: ?(?:str|string))?"""
    r"""[ \t]{0,40}+(?:=>|:=|\?=|=(?!=)|:(?!:))[ \t]{0,40}+|["'], ?(?=["'])|>|[ \t]{1,40}+)"""
)
_NAME_BACKWARDS = re.compile(r"[\w.-]*+")
_QUOTED = re.compile(r"""b?(\\?["'])((?:(?!\1)(?:[^\\\n]|\\.)){1,4096}+)\1""")
_BARE = re.compile(r"""[^\s'"`;&|<>(){}\[\],\\]{1,4096}+(?![(\[{])""")
_REST_OF_LINE = re.compile(r"(\S(?:\S| (?![ #])){0,4096}+)[ \t\r]*+(?:#|$)", re.M)
_LINE_START = re.compile(r"[ \t]*+(?:[-#] |export |ENV |ARG |//\S*:)?")
_ELEMENT = re.compile(r"([^\s<]{1,4096}+)</")
_AFTER_IS = re.compile(r"""(?:(?:is|to|was):? )?['"`]?([^\s'"`]{0,200}[^\s'"`.,;)])""")
_SCHEME = re.compile(r"(?:(?:bearer|basic|token|bot|apikey|key) )", re.I)
_CREDENTIAL = re.compile(r"[\w.~+/=:-]{1,4096}+(?![(\[])")
_PAIR = re.compile(
    r"""name["']?: ["']?([\w.-]{1,100}+)["']?,?\s{1,80}+["']?value["']?: ["']?([^\s"']++)"""
)
_SQL = re.compile(r"identified (?:with \w{1,40} )?by '([^'\n]{1,200}+)'")
_USER = re.compile(r"""://([^\s/:@?#'"`\\]{0,200}+)(?::(?!\d+[?#])([^\s/'"`\\]{1,300}))?@""")
_GO_DSN = re.compile(r""":([^\s:'"`]{1,200})@(?:tcp|unix)\(""")
_OPERATOR = re.compile(r"[;&|<>()]")
_HOOK = re.compile(
    r"://(?:hooks\.slack\.com/(?:services|workflows|triggers)"
    r"|discord(?:app)?\.com/api/webhooks|hooks\.zapier\.com/hooks/catch)/([\w/-]{16,}+)"
)
_HOST = re.compile(r"""://(?:[^\s/?#'"`\\]{0,500}@)?([^\s/?#'"`\\;&|<>(),]*+)""")


def folded(text: str) -> str:
    """In lower case and of the same length, which `str.lower` does not promise."""
    return text.encode("ascii", "replace").lower().decode()


def hosts(text: str) -> list[Span]:
    return [found.span(1) for found in _HOST.finditer(text)]


def labelled(text: str, syntax: Syntax) -> Iterator[Span]:
    lower, covered = folded(text), 0
    for found in _LABEL.finditer(lower):
        end = found.start("sign")
        if found.end() < covered:
            continue
        line = text[max(0, end - _NEAR) : end].rpartition("\n")[2]
        lead = _NAME_BACKWARDS.sub("", line[::-1], count=1)[::-1]
        name = line[len(lead) :]
        if label_of(name) and (
            span := _value(text, found.end(), lead, name, found["sign"], syntax)
        ):
            covered = span[1]
            yield span
    for found in _PAIR.finditer(lower):
        if fits(label_of(text[slice(*found.span(1))]), text[slice(*found.span(2))]):
            yield found.span(2)
    for found in _SQL.finditer(lower):
        if fits("password", text[slice(*found.span(1))]):
            yield found.span(1)
    for found in _USER.finditer(text):
        if looks_random(found[1], 16) and fits("key", found[1]):
            yield found.span(1)
        if (
            found[2]
            and fits("password", found[2])
            and (syntax != "code" or is_distinctive(found[2]))
        ):
            yield found.span(2)
    if "@tcp(" in text or "@unix(" in text:
        yield from (each.span(1) for each in _GO_DSN.finditer(text) if fits("password", each[1]))
    yield from (found.span(1) for found in _HOOK.finditer(text))


def _value(text: str, start: int, lead: str, name: str, sign: str, syntax: Syntax) -> Span | None:
    """The secret at `start`, on a line that so far reads `lead`, `name` and `sign`."""
    label = label_of(name)
    if name.lower().endswith("authorization") and (span := _authorization(text, start)):
        return span
    if sign == ">":
        found = _ELEMENT.match(text, start)
        return found.span(1) if found and fits_in_code(label, found[1]) else None
    is_setting = syntax != "code" and _LINE_START.fullmatch(lead) is not None
    if sign.isspace():
        return _after_a_space(text, start, lead, name, syntax)
    is_variable = syntax != "code" and sign == "=" and (name.isupper() or lead.endswith(("?", "&")))
    is_data = is_variable or (is_setting and syntax != "prose")
    if quoted := _QUOTED.match(text, start):
        # In `"token=" + code + ""` the quote closes a string.
        if (lead + sign).count(quoted[1]) % 2:
            return None
        if "," in sign:  # a list of names as often as a call
            return quoted.span(2) if fits("key", quoted[2]) else None
        is_secret = fits if is_data else fits_in_code
        return quoted.span(2) if is_secret(label, quoted[2]) else None
    # `A=1 b` runs `b`, so only another syntax's value goes on past a space.
    rest = _REST_OF_LINE.match(text, start) if is_setting and is_data else None
    if rest and syntax != "data" and _OPERATOR.search(rest[1]):
        rest = None
    if rest and (" " not in rest[1] or (sign != "=" and label == "password")):
        return rest.span(1) if fits(label, rest[1]) else None
    bare = _BARE.match(text, start)
    if not bare:
        return None
    # In sed's `s/A=1/A=2/` a slash ends the value.
    value = bare[0].partition("/")[0] if lead.endswith(("/", "/^")) else bare[0].rstrip(".")
    if syntax == "code":
        in_string = sign == "=" and (lead.count('"') % 2 or lead.count("'") % 2)
        is_secret_here = bool(in_string) and fits_in_code(label, value) and is_distinctive(value)
    else:
        is_secret_here = fits(label, value) and (is_data or is_distinctive(value))
    return (start, start + len(value)) if is_secret_here else None


def _authorization(text: str, start: int) -> Span | None:
    scheme = _SCHEME.match(text, start + text.startswith(("'", '"', "`"), start))
    found = _CREDENTIAL.match(text, scheme.end()) if scheme else None
    is_secret = (
        found and fits("secret", found[0]) and not (found[0].isalpha() and found[0].islower())
    )
    return found.span() if found and is_secret else None


def _after_a_space(text: str, start: int, lead: str, name: str, syntax: Syntax) -> Span | None:
    """As in `.netrc`, SQL and sentences. The next word is rarely a secret, so it must look it."""
    found = _AFTER_IS.match(text, start)
    if not found or not fits(label := label_of(name), value := found[1]):
        return None
    if name.lower() == "bearer":
        found = _CREDENTIAL.match(text, start)
        return found.span() if found and looks_random(found[0]) else None
    if syntax == "code":  # a call without brackets, as in Gradle and Ruby
        quoted = _QUOTED.match(text, start) if lead.isspace() and name[0].islower() else None
        return quoted.span(2) if quoted and fits_in_code(label, quoted[2]) else None
    if name.startswith("-") or lead.endswith("$"):
        return None
    if label == "password":
        return found.span(1) if is_distinctive(value) else None
    return found.span(1) if looks_random(value, 20) and _CREDENTIAL.fullmatch(value) else None
