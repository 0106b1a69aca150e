"""The text in which both hosts give the results of grep and glob: reading it, and writing it."""

import re
from itertools import groupby
from typing import NamedTuple

NOTHING = {"grep": "No matches found", "glob": "No files found"}
_FOOTER = re.compile(r"\n\n\(Results (are )?truncated[^\n]*\)\Z")
_COUNT = re.compile(r"Found \d+ matches( \(more matches available\))?\n")
# A file's name may hold line breaks, and a matching line never does.
_HEADER = re.compile(r"(/.*?):\n(?=  Line \d+: )", re.S)
_LINE = re.compile(r"  Line (\d+): ([^\n]*)\n*")
_ERROR = re.compile(
    r"""
    (Invalid\ regex\ pattern:\ )?(rg:\ )?(regex\ parse\ error|error\ parsing\ regex).*
    | (Search\ path\ |Search\ timed\ out|glob\ path\ must\ be|pattern\ is\ required)[^\n]*
    | (Invalid\ arguments\ for\ tool|The\ (grep|glob)\ tool\ was\ called\ with\ invalid).*
    | (The\ user\ (rejected|has\ specified\ a\ rule)|Permission\ (denied|rejected):).*
    | Tool\ execution\ (aborted|interrupted)
    """,
    re.S | re.X,
)


class Hit(NamedTuple):
    path: str
    line: int = 0
    """Zero for a file that glob found."""
    text: str = ""


class Results(NamedTuple):
    hits: list[Hit]
    cut: bool
    """The tool stopped at its limit of results."""


def parse(tool: str, text: str) -> Results | None:
    """`None` for text in any other format."""
    if text in NOTHING.values():
        return Results([], cut=False)
    body, footers = _FOOTER.subn("", text)
    hits = _matches(body) if tool == "grep" else _files(body)
    return None if hits is None else Results(hits, cut=bool(footers))


def _files(body: str) -> list[Hit] | None:
    paths = body.split("\n")
    return [Hit(path) for path in paths] if all(p.startswith("/") for p in paths) else None


def _matches(body: str) -> list[Hit] | None:
    if not (count := _COUNT.match(body)):
        return None
    hits, position = [], count.end()
    while position < len(body):
        if not (header := _HEADER.match(body, position)):
            return None
        position = header.end()
        while line := _LINE.match(body, position):
            hits.append(Hit(header[1], int(line[1]), line[2]))
            position = line.end()
    return hits


def render(tool: str, hits: list[Hit]) -> str:
    if not hits:
        return NOTHING[tool]
    if tool == "glob":
        return "\n".join(hit.path for hit in hits)
    files = (
        "\n".join([f"{path}:", *(f"  Line {hit.line}: {hit.text}" for hit in its)])
        for path, its in groupby(hits, lambda hit: hit.path)
    )
    return f"Found {len(hits)} matches\n" + "\n\n".join(files)


def is_plain_error(text: str) -> bool:
    """Whether this is an error about the call itself, which can name nothing that was found."""
    # On 2.x, the person's words in rejecting a prompt come after this line, and so do ripgrep's.
    if text.startswith(("Unable to grep for ", "Unable to find files matching ")):
        return not re.search(r"^rg: |^\./|panicked at", text, re.M)
    return _ERROR.fullmatch(text) is not None
