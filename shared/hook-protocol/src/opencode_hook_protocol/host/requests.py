"""From a host's permission request to ours."""

import os
from collections.abc import Mapping
from typing import Any

from ..paths import tidy
from . import calls
from .layout import Layout, contains

_FILE_TOOLS = ("read", "edit", "write", "patch")


def fields(layout: Layout, request: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of its `PermissionRequest`. `request["call"]` raised it, if any call did."""
    found = {**request, "metadata": request.get("metadata") or {}}
    if not (call := found.pop("call", None)):
        return found
    described = calls.fields(layout, call)
    found["tool"] = call["tool"]
    if call["kind"] == "shell":
        workdir = described["workdir"] or layout.directory
        found["metadata"] = {"command": described["command"], "workdir": workdir}
    elif call["kind"] in ("read", "search", "change"):
        diff = {"diff": request["diff"]} if request.get("diff") else {}
        found["metadata"] = {"files": _files(described), **diff}
    if call["tool"] in _FILE_TOOLS and request["permission"] in ("read", "edit"):
        found["patterns"] = [_shown(layout, pattern) for pattern in request["patterns"]]
    return found


def _files(described: dict[str, Any]) -> list[str]:
    if "files" in described:
        paths = (file.get(key) for file in described["files"] for key in ("path", "move_to"))
        return list(filter(None, paths))
    return [described["path"]] if described["arguments"].get("path") else []


def _shown(layout: Layout, pattern: str) -> str:
    path = tidy(os.path.join(layout.base, pattern))
    return os.path.relpath(path, layout.directory) if contains(layout.directory, path) else path
