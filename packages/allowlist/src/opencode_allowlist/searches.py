"""Leaving denied directories out of a grep or glob that starts above them.

`hidden` is always the real paths of the denied directories below the search's root.
"""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from opencode_hook_protocol import Rewrite, SearchCall
from opencode_hook_protocol.paths import Resolver, tidy, upwards

from .search_results import Hit, is_plain_error, parse, render

HOST_LIMIT = 100
"""The results at which both hosts stop. Only 2.x lets a call set another limit."""
MOST_NAMED = 5
LONGEST_EXCLUSION = 50_000
"""Characters. It is one argument of ripgrep's, and Linux allows 128 KiB for one."""
MOST_INSPECTED = 2000
"""Names in denied directories. Past this, it is quicker to check the results than the names."""
WITHHELD = (
    "[allowlist] The search failed or answered in an unknown format. Its text was withheld, "
    "because it could show something from a denied directory. Set `path` to a folder that "
    "holds no denied directory, and search again."
)
NARROW = "The search stopped at its limit, so more may match. Use a more specific path or pattern."
SEARCH_BESIDE = (
    "The search stopped at its limit, so more may match. To see the rest, set `path` to each "
    "folder beside the denied one in turn. For the files directly in a folder above it, start "
    "`{argument}` with a slash, as in `/*` or `/*.py`."
)


def narrowed(call: SearchCall, hidden: list[str]) -> Rewrite | None:
    """The hosts give ripgrep one glob of the agent's. Where that is free, it can exclude."""
    exclusion = _exclusion(call, hidden)
    include, limit = call.arguments.get("include"), call.arguments.get("limit")
    if exclusion and not include:
        return Rewrite({"include": exclusion})
    # Under a low limit, being cut short would tell of a single match in a denied directory.
    if not _is_excluded(call, hidden) and isinstance(limit, int) and 0 < limit < HOST_LIMIT:
        return Rewrite({"limit": HOST_LIMIT})
    return None


def filtered(call: SearchCall, hidden: list[str]) -> str:
    """The call's result with nothing from those directories."""
    if not hidden or (call.failed and is_plain_error(call.result)):
        return call.result
    results = None if call.failed else parse(call.tool, call.result)
    if results is None:
        return f"{WITHHELD} {_left_out(hidden)}"
    notes = ["[allowlist]", _left_out(hidden)]
    if results.cut and _is_excluded(call, hidden):
        notes.append(NARROW)
    elif results.cut:
        notes.append(SEARCH_BESIDE.format(argument="include" if call.tool == "grep" else "pattern"))
    return f"{render(call.tool, _permitted(call, results.hits, hidden))}\n\n{' '.join(notes)}"


def _left_out(hidden: list[str]) -> str:
    names = sorted(set(hidden))
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return f"Denied, and left out of this search: {', '.join(names[:MOST_NAMED])}{more}."


def _exclusion(call: SearchCall, hidden: list[str]) -> str | None:
    if call.tool != "grep":
        return None
    root = Resolver().place(call.root).real
    names = sorted({os.path.relpath(path, root) for path in hidden})
    escaped = (re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", name) for name in names)
    glob = "!/{" + ",".join(escaped) + "}"
    return glob if len(glob) <= LONGEST_EXCLUSION else None


def _is_excluded(call: SearchCall, hidden: list[str]) -> bool:
    exclusion = _exclusion(call, hidden)
    return bool(exclusion) and call.arguments.get("include") == exclusion


def _permitted(call: SearchCall, hits: list[Hit], hidden: list[str]) -> list[Hit]:
    denied = set(hidden)
    by_file = defaultdict(list)
    for hit, real in _located(call, hits):
        if denied.isdisjoint(upwards(real)):
            by_file[real].append(hit)
    if not by_file or _names_are_plain(hidden):
        return [hit for its in by_file.values() for hit in its]
    return [hit for real, its in by_file.items() for hit in _confirmed(real, its)]


def _located(call: SearchCall, hits: list[Hit]) -> Iterator[tuple[Hit, str]]:
    """Each hit with its file's real path.

    Given a link to a file, 1.x searches the target's folder, and shows it as the link's.
    """
    resolver = Resolver()
    root = resolver.place(call.root).real
    is_folder = call.tool == "glob" or os.path.isdir(call.path)
    shown = tidy(call.path if is_folder else os.path.dirname(call.path.rstrip("/")))
    prefixes = [folder.rstrip("/") + "/" for folder in (shown, root)]
    for hit in hits:
        if prefix := next((p for p in prefixes if hit.path.startswith(p)), None):
            yield hit, resolver.place(f"{root}/{hit.path.removeprefix(prefix)}").real


def _names_are_plain(hidden: list[str]) -> bool:
    """Whether every denied file is sure to be shown under its own path.

    A line break in a name starts what looks like another result, and the hosts turn a backslash
    into a slash, so that `..\\a` is shown outside its folder.
    """
    names = list(islice(_paths_in(hidden), MOST_INSPECTED))
    return len(names) < MOST_INSPECTED and not any("\n" in n or "\\" in n for n in names)


def _paths_in(folders: list[str]) -> Iterator[str]:
    waiting = list(folders)
    yield from folders
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    yield entry.path
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        except OSError:
            continue  # ripgrep cannot list it either


def _confirmed(real: str, hits: list[Hit]) -> list[Hit]:
    """Those of the hits that this permitted file bears out."""
    if not os.path.isfile(real):
        return []
    lines = _lines(real, {hit.line for hit in hits})

    def is_there(hit: Hit) -> bool:
        line = lines.get(hit.line)
        # A long line is cut, perhaps inside a character, and ends in dots.
        start = hit.text.removesuffix("...").removesuffix("\ufffd")
        is_cut = start != hit.text
        return line is not None and (line.startswith(start) if is_cut else line == hit.text)

    return [hit for hit in dict.fromkeys(hits) if not hit.line or is_there(hit)]


def _lines(path: str, numbers: set[int]) -> dict[int, str]:
    """As ripgrep decodes and counts them."""
    if not any(numbers):
        return {}
    try:
        with open(path, "rb") as start:
            is_wide = start.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding = "utf-16" if is_wide else "utf-8-sig"
        with open(path, encoding=encoding, errors="replace", newline="\n") as file:
            numbered = zip(range(1, max(numbers) + 1), file, strict=False)
            return {n: line.removesuffix("\n") for n, line in numbered if n in numbers}
    except OSError:
        return {}
