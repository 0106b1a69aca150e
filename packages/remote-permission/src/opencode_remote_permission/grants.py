"""What a person has allowed for a session.

The plugin keeps these itself, because an "always" on 1.x would override the user's deny rules.
"""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from opencode_hook_protocol import PermissionRequest
from opencode_hook_protocol.paths import Resolver

VERSION = 1
MAX_GRANTS = 2000
"""In one project. Past that the oldest is forgotten, and its request is asked again."""


class Scope(NamedTuple):
    words: str
    """What a grant would cover, for the card."""
    keys: list[str]
    """A digest of each thing that the request asks for, within its top-level session."""


def scope_of(request: PermissionRequest, directory: Path) -> Scope | None:
    """None for a request that can only be allowed once. Give it the request unmasked."""
    resolver = Resolver()

    def real(path: str) -> str:
        """So that a grant does not follow a link that is later pointed elsewhere."""
        return resolver.place(os.path.join(directory, path)).real

    def scope(one: str, several: str, things: Iterable[object]) -> Scope | None:
        place = request.root_session or request.session, request.permission
        texts = dict.fromkeys(json.dumps([*place, thing]) for thing in things)
        keys = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
        return Scope(one if len(keys) == 1 else several, keys) if keys else None

    metadata = request.metadata
    if request.permission == "shell" and metadata.get("command"):
        folder = real(metadata.get("workdir") or "")
        return scope("this command in this folder", "", [(metadata["command"], folder)])
    if request.permission == "edit":
        files = map(real, [*request.patterns, *metadata.get("files", ())])
        return scope("any edit of this file", "any edit of these files", files)
    folders = [pattern.removesuffix("*") for pattern in request.patterns]
    if request.permission == "external_directory" and all(f.endswith("/") for f in folders):
        words = "any use of this outside directory", "any use of these outside directories"
        return scope(*words, map(real, folders))
    return None


class Grants:
    def __init__(self, directory: Path, kept: Any, keep: Callable[[object], None]) -> None:
        """`keep` is given a value at each change, to hand to the next instance as `kept`."""
        self._directory, self._keep = directory, keep
        self._lock = threading.Lock()
        known = isinstance(kept, dict) and kept.get("version") == VERSION
        self._given_by: dict[str, str] = kept["grants"] if known else {}

    def add(self, request: PermissionRequest, by: str) -> None:
        if scope := scope_of(request, self._directory):
            with self._lock:
                grants = self._given_by | dict.fromkeys(scope.keys, by)
                self._given_by = dict(list(grants.items())[-MAX_GRANTS:])
                self._keep({"version": VERSION, "grants": self._given_by})

    def covering(self, request: PermissionRequest) -> str | None:
        """Who has allowed all of this request for its session, in words for the audit log."""
        given_by = self._given_by
        scope = scope_of(request, self._directory) if given_by else None
        if not scope or not all(key in given_by for key in scope.keys):
            return None
        givers = dict.fromkeys(given_by[key] for key in scope.keys)
        return f"a session grant from {' and '.join(givers)}"
