"""Keeps the agent away from what would let it approve its own requests."""

import contextlib
import glob
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, pairwise
from pathlib import Path

from opencode_hook_protocol import Block, ShellCall
from opencode_hook_protocol.paths import Resolver, within
from opencode_hook_protocol.shell import Command, Script

from . import audit, store
from .options import VARIABLES

MAX_SEARCHED_BYTES = 256 << 10
SECRET_KEYS = ("webhookSecret", "topic", "replyTopic", "token", "appToken", "botToken")
_ENVIRON = re.compile(r"/proc/.*/environ")
_PIECE = re.compile(r"""[^\s'"`;&|<>(),\[\]]+""")
_OWN_NAME = "opencode-remote-permission"
_FOR_THE_PERSON = ("setup", "test")
_RUN_TEXT = re.compile(r"ssh|su|tmux|screen|script|watch|expect|python[\d.]*|node|perl|ruby")
_LAUNCH = ("uvx", "uv", "pipx", "poetry", "hatch", "pdm", "conda", "find")
_SHOW = ("cat", "grep", "head", "tail", "ls", "stat", "wc", "diff", "echo", "cd", "test", "[")
"""They change nothing, and print a secret as it is, which is then blanked."""
_BY_BYTES = "-[a-z]*c.*|--bytes.*"
_CUTS_LINES = {
    "grep": "-[a-zA-Z]*o.*|--only.*|--colou?r=always",
    "head": _BY_BYTES,
    "tail": _BY_BYTES,
}
"""With these options they may print a secret in pieces, which are not blanked."""
_RECURSES = dict.fromkeys(("grep", "egrep", "fgrep"), "-[a-zA-Z]*[rR].*|--.*recurs.*") | {
    "rg": ".*"
}


def _is_distinctive(secret: str) -> bool:
    """Whether it is unlikely to stand in any file by chance, as `password` or `12345678` do."""
    return len(secret) >= 16 or (len(secret) >= 8 and not secret.isalpha() and not secret.isdigit())


def _spellings(secret: str) -> list[str]:
    escaped = json.dumps(secret)[1:-1]
    if _is_distinctive(secret):
        return [secret, escaped, secret.removeprefix("whsec_") if len(secret) > 22 else secret]
    labelled = [f'"{key}":{space}"{escaped}"' for key in SECRET_KEYS for space in ("", " ")]
    return [*labelled, *(f"{VARIABLES['webhookSecret']}={q}{secret}{q}" for q in ("", "'", '"'))]


def _sets_up_a_channel(command: Command) -> bool:
    """Also through a launcher such as `uvx`, or in text that a program runs, as `ssh` does."""
    words = [word.text for word in command.argv]
    if _RUN_TEXT.fullmatch(command.program):
        texts = (*command.argv, *(each.body or each.target for each in command.redirections))
        words = [piece for word in texts for piece in _PIECE.findall(word.text)]
    elif command.program not in _LAUNCH:
        words = words[:2]
    return any(
        name.replace("_", "-").endswith(_OWN_NAME) and verb in _FOR_THE_PERSON
        for name, verb in pairwise(words)
    )


def _has_option(words: Sequence[str], options: Mapping[str, str]) -> bool:
    """`options` has a pattern for each program that matters."""
    pattern = options.get(os.path.basename(words[0])) if words else None
    return pattern is not None and any(re.fullmatch(pattern, word) for word in words[1:])


def _only_shows(script: Script) -> bool:
    def shows(command: Command) -> bool:
        files = (each.file for each in command.redirections if each.writes)
        writes = any(file and file.text != "/dev/null" for file in files)
        return command.program in _SHOW and not writes and "substitution" not in command.within

    return script.understood and all(map(shows, script.commands))


def _searched(call: ShellCall, directory: Path) -> Iterator[str]:
    """Where its recursive searches start. A grep that names nothing starts in its own folder."""
    commands = (([word.text for word in each.argv], each) for each in call.script.commands)
    searches = [(words, each) for words, each in commands if _has_option(words, _RECURSES)]
    named: dict[tuple[str, ...], list[str]] = {}
    for words, group in groupby(call.paths(directory) if searches else (), lambda n: n.words):
        if _has_option(words, _RECURSES):
            found = (path for each in group for path in glob.glob(each.path))
            named.setdefault(tuple(words), []).extend(found)
    for words, command in searches:
        if not named.get(tuple(words)) and command.program != "rg":
            yield command.directory.guess(call.workdir or str(directory))
    yield from chain.from_iterable(named.values())


def _first(refusals: Iterable[Block | None]) -> Block | None:
    return next(filter(None, refusals), None)


class Guard:
    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = secrets
        self._texts = sorted({text for secret in secrets for text in _spellings(secret)})
        self._encoded = list(map(os.fsencode, self._texts))
        resolver = Resolver()
        self._store = [resolver.place(str(p)).real for p in (store.path(), store.path().parent)]
        self._audit = resolver.place(str(audit.path().parent)).real

    def texts(self) -> list[str]:
        """What to blank in results. A secret that could be any word is known by its label."""
        return self._texts

    def variables(self) -> list[str]:
        """Also any that an option was filled from, with `{env:NAME}`."""
        holders = [
            name
            for name, value in os.environ.items()
            if value in self._secrets or any(text in value for text in self._texts)
        ]
        return sorted({VARIABLES["webhookUrl"], VARIABLES["webhookSecret"], *holders})

    def reading(self, path: str) -> Block | None:
        return self._private(path, Resolver().place(path).real)

    def changing(self, paths: Iterable[str]) -> Block | None:
        resolver = Resolver()
        for path in dict.fromkeys(paths):
            real = resolver.place(path).real
            if refusal := self._private(path, real):
                return refusal
            if within(real, self._audit):
                return Block(f"{path} is the log of approvals. You may only read it.")
            if refusal := self._holding(path, real):
                return refusal
        return None

    def running(self, call: ShellCall, directory: Path) -> Block | None:
        script = call.script
        if any(map(_sets_up_a_channel, script.commands)):
            return Block("Only the person may set up or test an approval channel. Ask them to.")
        paths = dict.fromkeys(named.path for named in call.paths(directory))
        shows = _only_shows(script)
        lines = ([word.text for word in command.argv] for command in script.commands)
        if shows and not any(_has_option(words, _CUTS_LINES) for words in lines):
            return _first(map(self.reading, paths))
        if any("*" in path and store.path().match(path) for path in paths):
            paths[str(store.path())] = None
        refusal = _first(map(self._cutting, paths)) if shows else self.changing(paths)
        return refusal or _first(map(self._searching, _searched(call, directory)))

    def _cutting(self, path: str) -> Block | None:
        real = Resolver().place(path).real
        return self._private(path, real) or self._holding(path, real)

    def _searching(self, path: str) -> Block | None:
        """Whoever learns an ntfy topic can answer its cards."""
        file = self._store[0]
        if not (within(file, Resolver().place(path).real) and self._holds_a_secret(file)):
            return None
        return Block(
            f"A search of {path} reaches an approval channel's secrets. Search a narrower folder, "
            "or use the grep tool or a plain `grep -r` that prints whole lines."
        )

    def _holding(self, path: str, real: str) -> Block | None:
        if not self._holds_a_secret(real):
            return None
        return Block(
            f"{path} holds an approval channel's secret, so you may only look at it, with "
            "the read tool or a plain `cat` or `grep`. Tell the person what to change."
        )

    def _private(self, path: str, real: str) -> Block | None:
        if any(within(real, each) for each in self._store) or _ENVIRON.fullmatch(real):
            advice = "Do without it, or ask the person."
            return Block(
                f"{path} holds an approval channel's secrets, and is not for agents. {advice}"
            )
        return None

    def _holds_a_secret(self, real: str) -> bool:
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(real)
            small = stat.S_ISREG(status.st_mode) and 0 < status.st_size <= MAX_SEARCHED_BYTES
            if self._encoded and small:
                content = Path(real).read_bytes()
                return any(text in content for text in self._encoded)
        return False
