"""Keeps tool calls away from what would let an agent approve its own requests."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Sequence
from itertools import pairwise

from opencode_hook_protocol.paths import Resolver, within
from opencode_hook_protocol.shell import Command, parse

from . import audit, store
from .options import VARIABLES

MAX_SEARCHED_BYTES = 256 << 10
DISTINCTIVE = 16
"""A shorter secret may be in a file by chance, so only OpenCode's config is searched for it."""
_CONFIG = re.compile(r".*/(opencode\.jsonc?|opencode/config\.json)", re.I)
_ENVIRON = re.compile(r"/proc/.*/environ")
_PIECE = re.compile(r"""[^\s'"`;&|<>(),\[\]]+""")
_OWN_NAME = "opencode-remote-permission"
_FOR_THE_PERSON = ("setup", "test")


def _sets_up_a_channel(command: Command) -> bool:
    """Also through a launcher such as `uvx`, or in text that a program may run, as `ssh` does."""
    texts = (*command.words, *(each.body or each.target for each in command.redirections))
    words = [piece for word in texts for piece in _PIECE.findall(word.text)]
    return any(
        name.replace("_", "-").endswith(_OWN_NAME) and verb in _FOR_THE_PERSON
        for name, verb in pairwise(words)
    )


class Guard:
    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = [secret.encode() for secret in secrets]
        self._distinctive = [secret for secret in self._secrets if len(secret) >= DISTINCTIVE]
        resolver = Resolver()
        self._store = resolver.place(str(store.path())).real
        self._folder = resolver.place(str(store.path().parent)).real
        self._audit = resolver.place(str(audit.path().parent)).real

    def variables(self) -> list[str]:
        """Also any that an option was filled from, with `{env:NAME}`."""
        holders = [
            os.fsdecode(name)
            for name, value in os.environb.items()
            if value in self._secrets or any(secret in value for secret in self._distinctive)
        ]
        return sorted({VARIABLES["webhookUrl"], VARIABLES["webhookSecret"], *holders})

    def in_command(self, command: str) -> bool:
        return any(map(_sets_up_a_channel, parse(command).commands))

    def among(self, paths: Iterable[str], *, changing: bool) -> str | None:
        """The first path that holds a secret or, if `changing`, the audit log."""
        resolver = Resolver()
        guarded = [self._store, self._folder, *([self._audit] if changing else [])]
        for path in dict.fromkeys(paths):
            real = resolver.place(path).real
            if any(within(real, each) for each in guarded):
                return path
            if _ENVIRON.fullmatch(real) or self._holds_a_secret(path, real):
                return path
        return None

    def below(self, root: str) -> bool:
        """Whether a search of `root` would reach the stored channels."""
        return within(self._store, Resolver().place(root).real) and os.path.exists(self._store)

    def _holds_a_secret(self, path: str, real: str) -> bool:
        secrets = self._secrets if _CONFIG.fullmatch(path) else self._distinctive
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(real)
            if (
                secrets
                and stat.S_ISREG(status.st_mode)
                and 0 < status.st_size <= MAX_SEARCHED_BYTES
            ):
                with open(real, "rb") as file:
                    content = file.read()
                return any(secret in content for secret in secrets)
        return False
