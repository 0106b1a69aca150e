"""Turns a word into the arguments that bash would make of it."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator, Mapping

from opencode_hook_protocol.paths import git_root
from opencode_hook_protocol.shell import MAX_PATH, Part, Word

from .touches import UNKNOWN, Budget

MOST_NUMBERS = 100
"""A longer `{1..n}` is a counter, and its value is left unknown."""
VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^$`'\"{}]*))?\})")

# While a word is expanded, the quoted form of each special character is a private one.
_SPECIAL = "*?[]{},~ \t\n"
_PRIVATE = "".join(chr(0x10FF00 + index) for index in range(len(_SPECIAL)))
_QUOTE, _UNQUOTE = str.maketrans(_SPECIAL, _PRIVATE), str.maketrans(_PRIVATE, _SPECIAL)
_AS_PATTERN = {code: glob.escape(chr(special)) for code, special in _UNQUOTE.items()}
_NO_BRACES = {ord(each): _QUOTE[ord(each)] for each in "{},~"}
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}|\{(\d{1,9})\.\.(\d{1,9})\}|\{([a-z])\.\.([a-z])\}")
_TILDE = re.compile(r"^(\w+=)?(~[\w.+-]*)(?=/|$)")
_FIELD = re.compile(r"[^ \t\n]+")
_WILD = re.compile(r"[*?]|\[[^\[]+\]")
_CLASSES = {
    "[:alpha:]": "a-zA-Z",
    "[:alnum:]": "a-zA-Z0-9",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
    "[:space:]": " \t\n",
}


def as_fnmatch(pattern: str) -> str:
    """A POSIX pattern, as `fnmatch` wants it."""
    if "[:" in pattern:
        for name, characters in _CLASSES.items():
            pattern = pattern.replace(name, characters)
    return pattern.replace("[^", "[!")


class Expander:
    def __init__(self, variables: Mapping[str, str], directory: str, budget: Budget) -> None:
        self._variables = variables
        self._directory = directory
        self._budget = budget
        self.matches: list[str] = []
        """All that wildcards have matched."""

    def fields(self, word: Word) -> list[str]:
        if word.literal:
            return [word.text]
        text = "".join(map(self._marked, word.parts))
        if len(text) > MAX_PATH and not word.computed:
            return [word.text]
        fields = [
            match
            for choice in self._braces(text)
            for field in _FIELD.findall(self._tilde(choice))
            for match in self._glob(field) or [field.translate(_UNQUOTE)]
        ]
        return [""] if not fields and any(part.quote for part in word.parts) else fields

    def text(self, word: Word) -> str:
        """As in an assignment or a here-document, with no splitting and no wildcards."""
        return self._tilde("".join(map(self._marked, word.parts))).translate(_UNQUOTE)

    def step(self, text: str) -> str:
        """Where `cd text` leads. Its quotes are no longer known."""
        if text.startswith(("$(", "`")):
            head, slash, tail = text.partition("/")
            text = self._substitution(head) + slash + tail
        text = VARIABLE.sub(lambda found: self._variable(found[0]), text)
        text = self._tilde(text).translate(_UNQUOTE)
        path = os.path.join(self._directory, text)
        if not os.path.isdir(path) and (matches := self._glob(text)):
            path = os.path.join(self._directory, matches[0])
        return f"/{UNKNOWN}" if text.startswith(UNKNOWN) else os.path.normpath(path)

    def _marked(self, part: Part) -> str:
        if part.kind == "text":
            return part.text.translate(_QUOTE) if part.quote else part.text
        value = (self._variable if part.kind == "variable" else self._substitution)(part.text)
        return value.translate(_QUOTE if part.quote else _NO_BRACES)

    def _variable(self, text: str) -> str:
        if not (found := VARIABLE.fullmatch(text)):
            return UNKNOWN
        name, default = found[1] or found[2], found[3]
        value = self._directory if name == "PWD" else self._variables.get(name)
        if not value and default is not None:
            return default
        return UNKNOWN if value is None or len(value) > MAX_PATH else value

    def _substitution(self, text: str) -> str:
        command = text.strip("$()` ")
        if command == "git rev-parse --show-toplevel":
            return git_root(self._directory) or UNKNOWN
        return self._directory if command == "pwd" else UNKNOWN

    def _tilde(self, text: str) -> str:
        if not (found := _TILDE.match(text)):
            return text
        known = {"~": self._variables.get("HOME"), "~+": self._directory}
        home = known.get(found[2]) or os.path.expanduser(found[2])
        return (found[1] or "") + home.translate(_QUOTE) + text[found.end() :]

    def _braces(self, text: str) -> Iterator[str]:
        pending, seen = [text], set()
        while pending:
            text = pending.pop()
            self._budget.spend(1 + len(text) // 256)
            if found := _BRACES.search(text):
                before, after = text[: found.start()], text[found.end() :]
                pending += [before + choice + after for choice in reversed(_choices(found))]
            elif text not in seen:  # inner braces go first, which repeats the outer choices
                seen.add(text)
                yield text

    def _glob(self, field: str) -> list[str]:
        if len(field) > MAX_PATH or "\0" in field or not _WILD.search(field):
            return []
        paths = [""]
        for index, segment in enumerate(field.split("/")):
            folders = [f"{path}/" for path in paths] if index else paths
            paths = [folder + name for folder in folders for name in self._names(folder, segment)]
        matches = [path for path in paths if os.path.lexists(os.path.join(self._directory, path))]
        self.matches += matches
        return matches

    def _names(self, folder: str, segment: str) -> list[str]:
        if not _WILD.search(segment):
            self._budget.spend()
            return [segment.translate(_UNQUOTE)]
        try:
            names = os.listdir(os.path.join(self._directory, folder))
        except (OSError, ValueError):
            return []
        self._budget.spend(len(names))
        matches = fnmatch.filter(names, as_fnmatch(segment).translate(_AS_PATTERN))
        return sorted(name for name in matches if segment[0] == "." or name[0] != ".")


def _choices(braces: re.Match[str]) -> list[str]:
    listed, first, last, first_letter, last_letter = braces.groups()
    if listed:
        return listed.split(",")
    if first_letter:
        low, high = sorted((ord(first_letter), ord(last_letter)))
        return [chr(code) for code in range(low, high + 1)]
    low, high = sorted((int(first), int(last)))
    width = len(first) if first.startswith("0") else 0
    if high - low >= MOST_NUMBERS:
        return [UNKNOWN]
    return [str(number).zfill(width) for number in range(low, high + 1)]
