"""What one allowlist file says, or why it cannot be used."""

import os
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from opencode_hook_protocol import jsonc
from opencode_hook_protocol.paths import tidy

from .listing import Access

MAX_BYTES = 8 << 20
KEYS = [access.value for access in Access]
CONFINE_SHELL = "confineShell"
MOST_NAMED = 10
"""Bad entries that are named for one file, so that a toast stays readable."""

# Not within a word or a path: /home/denis is no sign of a restriction.
_RESTRICTING = re.compile(r"(?i)(?<![\w/.-])(den[iy]|read.?only)")
_HOW_TO_SPELL = "An entry starts with /, ~/ or $HOME"

Line = tuple[Access, str]
"""An entry as it is written: absolute and tidy, with its links not yet followed."""


class Broken(Exception):
    """A file that cannot be used at all."""

    def __init__(self, cause: str, *, may_restrict: bool = False) -> None:
        super().__init__(cause)
        self.may_restrict = may_restrict


@dataclass
class Content:
    lines: list[Line] = field(default_factory=list)
    confine_shell: bool | None = None
    problems: list[str] = field(default_factory=list)


def expand(value: str, home: str) -> str:
    return re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: home, value)


def is_absolute(path: str) -> bool:
    return re.fullmatch(r"/[^\0\ud800-\udfff]*", path) is not None


def is_encodable(path: str) -> bool:
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        return False
    return True


def read(file: str, home: str) -> Content:
    """Raises `Broken`."""
    try:
        # Asked first, because opening a named pipe would wait for ever.
        if not os.path.isfile(file) or os.path.getsize(file) > MAX_BYTES:
            cause = f"{file} is not a file of at most {MAX_BYTES >> 20} MiB"
            raise Broken(cause, may_restrict=True)
        return _Reader(file, home).content()
    except OSError as error:
        raise Broken(f"{file} cannot be read ({error.strerror})", may_restrict=True) from None


class _Reader:
    def __init__(self, file: str, home: str) -> None:
        self.file, self.home = file, home
        self.raw = Path(file).read_bytes()

    def content(self) -> Content:
        content = Content()
        ignored: list[str] = []
        for key, value in self._pairs():
            if key in KEYS:
                ignored += self._list(Access(key), value, content)
            elif key != CONFINE_SHELL:
                self._unknown(key, value)
            elif isinstance(value, bool):
                content.confine_shell = value or bool(content.confine_shell)
            else:
                raise self._broken(f'{self._at(key)}: "{key}" must be true or false')
        if ignored:
            names = ", ".join(f'"{value}"' for value in ignored[:MOST_NAMED])
            more = " and more" if len(ignored) > MOST_NAMED else ""
            at = self._at(ignored[0])
            content.problems.append(f"{at}: ignoring {names}{more}. {_HOW_TO_SPELL}.")
        return content

    def _pairs(self) -> tuple[tuple[str, object], ...]:
        """Pairs, so that a repeated key loses nothing."""
        if not self.raw.strip():
            raise Broken(f"{self.file}, line 1: the file is empty (to list nothing, write {{}})")
        try:
            pairs = jsonc.read(Path(self.file), tuple)
        except jsonc.JsoncError as error:
            if b"\0" in self.raw[:2]:
                cause = f"{self.file}, line 1: not UTF-8; save the file as UTF-8"
                raise self._broken(cause) from None
            raise self._broken(str(error)) from None
        if not isinstance(pairs, tuple):
            example = f'{{"{KEYS[0]}": ["~/work"]}}'
            raise self._broken(f"{self.file}, line 1: expected an object, such as {example}")
        return pairs

    def _list(self, access: Access, values: object, content: Content) -> list[str]:
        """Adds the entries to `content`, and returns the grants that cannot be used."""
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            key = access.value
            raise self._broken(f'{self._at(key)}: "{key}" must be a list of strings')
        ignored = []
        for value in values:
            path = expand(value, self.home)
            if is_absolute(path):
                self._check_encoding(value)
                content.lines.append((access, tidy(path)))
                if access is not Access.ALLOWED and len(content.problems) < MOST_NAMED:
                    content.problems += self._mistyped(value, path)
            elif access is Access.ALLOWED or not value.strip():
                ignored.append(value)
            else:
                # To ignore it would leave open what the person believes to be closed.
                cause = f'{self._at(value)}: "{value}" is not absolute. {_HOW_TO_SPELL}'
                raise Broken(cause, may_restrict=True)
        return ignored

    def _check_encoding(self, value: str) -> None:
        if not is_encodable(value):
            cause = f'{self._at(value)}: "{value}" cannot be spelled in this locale'
            raise self._broken(f"{cause}; start OpenCode with LC_ALL=C.UTF-8")

    def _mistyped(self, value: str, path: str) -> list[str]:
        """A restriction that misses its directory would otherwise go unnoticed."""
        if ("*" not in value and value == value.rstrip()) or os.path.lexists(path):
            return []
        cause = "does not exist, and `*` and spaces are ordinary characters"
        return [f'{self._at(value)}: "{value}" {cause}. Name the directory itself.']

    def _unknown(self, key: str, value: object) -> None:
        """Other keys, such as "$schema" or a comment, are harmless; a misplaced list is not."""
        if isinstance(value, tuple) and any(name in repr(value) for name in KEYS):
            raise self._broken(f'{self._at(key)}: the lists belong at the top, not in "{key}"')
        known = [*KEYS, CONFINE_SHELL]
        is_list = isinstance(value, list)
        if is_list or _RESTRICTING.match(key) or get_close_matches(key, known):
            [nearest] = get_close_matches(key, known, n=1, cutoff=0)
            error = self._broken(f'{self._at(key)}: "{key}" is unknown (did you mean "{nearest}"?)')
            # A list under a name such as "blocked" can only be meant to restrict.
            error.may_restrict |= is_list and not re.match(r"(?i)\W*al+ow", key)
            raise error

    def _broken(self, cause: str) -> Broken:
        # Without NULs, so that a file saved as UTF-16 is searched too.
        text = self.raw.replace(b"\0", b"").decode("ascii", errors="replace")
        return Broken(cause, may_restrict=_RESTRICTING.search(text) is not None)

    def _at(self, text: str) -> str:
        """The file, with the line that holds this JSON string if it is spelled plainly."""
        before, found, _ = self.raw.partition(f'"{text}"'.encode(errors="replace"))
        return f"{self.file}, line {len((before + found).splitlines())}" if found else self.file
