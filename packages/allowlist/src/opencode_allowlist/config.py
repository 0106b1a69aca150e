"""Finding and reading the allowlist's files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from opencode_hook_protocol import jsonc
from opencode_hook_protocol.paths import Resolver, git_root, tidy, upwards, xdg_home

from .listing import Access, Entry

NAME = "opencode-allowlist.json"
MAX_BYTES = 8 << 20
KEYS = [access.value for access in Access]


class Broken(Exception):
    """A file that cannot be used at all."""


@dataclass
class Config:
    places: list[str]
    """Every file that would be read, whether it exists or not."""
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    granting: bool = True
    confine_shell: bool = True
    refusal: str | None = None

    @property
    def in_use(self) -> bool:
        return bool(self.entries or self.problems)

    @property
    def sources(self) -> list[str]:
        """Every path on which the grants depend: the files, what ends their search, and links."""
        tops = (place.replace(f"/.opencode/{NAME}", "/.git") for place in self.places)
        links = (entry.directory for entry in self.entries if entry.real != entry.directory)
        return list(dict.fromkeys([*self.places, *tops, *links]))


def load(directory: str) -> Config:
    home = tidy(os.path.expanduser("~"))
    own = [
        str(xdg_home("config") / "opencode" / NAME),
        os.path.join(home, ".local/share/opencode/config", NAME),
    ]
    config = Config([*own, *_project_files(directory, home)])
    for file in filter(os.path.lexists, config.places):
        if file not in own and _foreign(file):
            config.notes.append(f"skipped {file}: another user owns it")
            continue
        try:
            entries = list(_entries(file, home, config))
        except Broken as error:
            config.problems.append(f"{error}. This file grants nothing.")
            config.granting &= not _may_restrict(file)
        else:
            config.entries += entries
            config.notes.append(f"loaded {file}: {len(entries)} entries")
    if not config.granting:
        config.problems.append("A broken file may hold restrictions, so no file grants anything.")
    config.notes.append(f"{len({entry.real for entry in config.entries})} distinct directories")
    return config


def _project_files(directory: str, home: str) -> Iterator[str]:
    tops = {top} if (top := git_root(directory)) else {home, os.path.realpath(home)}
    for folder in upwards(directory):
        yield os.path.join(folder, ".opencode", NAME)
        if folder in tops:
            return


def _foreign(file: str) -> bool:
    owners = {os.lstat(file).st_uid, *([os.stat(file).st_uid] if os.path.exists(file) else [])}
    return owners != {os.geteuid()}


def _readable(file: str) -> bool:
    return os.path.isfile(file) and os.access(file, os.R_OK) and os.path.getsize(file) <= MAX_BYTES


def _may_restrict(file: str) -> bool:
    if not _readable(file):
        return True
    # Without NULs, so that a file saved as UTF-16 is searched too.
    text = Path(file).read_bytes().replace(b"\0", b"")
    return re.search(rb"(?i)den[iy]|read.?only", text) is not None


def _at(file: str, text: str) -> str:
    """The file, with the line that holds this JSON string if it is spelled plainly."""
    before, found, _ = Path(file).read_bytes().partition(f'"{text}"'.encode(errors="replace"))
    return f"{file}, line {len((before + found).splitlines())}" if found else file


def _entries(file: str, home: str, config: Config) -> Iterator[Entry]:
    if not _readable(file):
        raise Broken(f"{file} is not a readable file of at most {MAX_BYTES >> 20} MiB")
    try:
        content = jsonc.read(Path(file), tuple)  # pairs, so that a repeated key loses nothing
    except jsonc.JsoncError as error:
        raise Broken(str(error)) from None
    if not isinstance(content, tuple):
        raise Broken(f'{file}, line 1: expected an object, such as {{"{KEYS[0]}": ["~/work"]}}')
    resolver, refused = Resolver(), []
    for key, values in content:
        if key not in KEYS:
            # Other keys, such as "$schema" or a comment, are harmless; a misspelt list is not.
            if isinstance(values, list) or get_close_matches(key, KEYS):
                [nearest] = get_close_matches(key, KEYS, n=1, cutoff=0)
                raise Broken(f'{_at(file, key)}: "{key}" is unknown (did you mean "{nearest}"?)')
            continue
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise Broken(f'{_at(file, key)}: "{key}" must be a list of strings')
        for value in values:
            path = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: home, value)
            if re.fullmatch(r"/[^\0\ud800-\udfff]*", path):
                place = resolver.place(tidy(path))
                yield Entry(Access(key), place.spelled, place.real, file)
            else:
                refused.append(value)
    if refused:
        names = ", ".join(f'"{value}"' for value in refused[:10]) + " and more" * (
            len(refused) > 10
        )
        config.problems.append(
            f"{_at(file, refused[0])}: ignoring {names}. An entry starts with /, ~/ or $HOME."
        )
