"""Finding the allowlist's files, and merging them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from opencode_hook_protocol.paths import Resolver, git_root, tidy, upwards, xdg_home

from . import last_good, syntax
from .changes import Changes
from .listing import Access, Entry, Listing
from .syntax import CONFINE_SHELL, MOST_NAMED, Broken, Line
from .tracking import tracking
from .trust import PrivateFolders, loosened

NAME = "opencode-allowlist.json"


@dataclass
class Config:
    places: list[str]
    """Every file that would be read, whether it exists or not."""
    entries: list[Entry] = field(default_factory=list)
    """Those in force."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    confine_shell: bool = True
    refusal: str | None = None
    """Why file and shell tools must be refused. It is among the `problems` too."""
    waiting: bool = False
    """Whether the files hold a change that loosens, and so waits for the person."""
    consulted: list[str] = field(default_factory=list)
    """The listed links, also of dropped entries, and git's indexes."""

    @property
    def in_use(self) -> bool:
        return bool(self.entries or self.problems)

    @property
    def sources(self) -> list[str]:
        """Every path on which the grants depend. A `.git` ends the search for files."""
        tops = (place.replace(f"/.opencode/{NAME}", "/.git") for place in self.places)
        return list(dict.fromkeys([*self.places, *tops, *self.consulted]))


def load(directory: str) -> Config:
    """What would be in force if OpenCode started now."""
    return Reading(directory).config


def home_folder() -> str:
    return tidy(os.path.expanduser("~"))


class Reading:
    """One look at all the files. `held` are the restrictions that were in force before it."""

    def __init__(self, directory: str, held: Sequence[Entry] = ()) -> None:
        self._home, self._held, self._resolver = home_folder(), held, Resolver()
        self.global_files = [
            str(xdg_home("config") / "opencode" / NAME),
            os.path.join(self._home, ".local/share/opencode/config", NAME),
        ]
        self.changes = Changes()
        self.good: set[str] = set()
        """The files that exist and are not broken."""
        self.missing: set[str] = set()
        self.confine_shell: dict[str, bool] = {}
        """What each global file says, if it says anything."""
        places = [*self.global_files, *_project_files(directory, self._home)]
        self.config = Config(list(dict.fromkeys(places)))
        for file in self.config.places:
            self._add(file)
        self.config.confine_shell = set(self.confine_shell.values()) != {False}
        count = len({entry.real for entry in self.config.entries})
        self.config.notes.append(f"{count} distinct directories")

    def _add(self, file: str) -> None:
        self.changes.watch_file(file)
        try:
            if file not in self.global_files and _foreign(file):
                self._add_skipped(file, "another user owns it")
                return
            os.lstat(file)
            self._add_good(file, syntax.read(file, self._home))
        except (FileNotFoundError, NotADirectoryError):
            self.missing.add(file)
        except OSError as error:
            self._add_skipped(file, f"its folder cannot be read ({error.strerror})")
        except Broken as error:
            self._add_broken(file, error)

    def _add_good(self, file: str, content: syntax.Content) -> None:
        self.good.add(file)
        config = self.config
        config.problems += content.problems
        try:
            last_good.store(file, content.lines)
        except OSError as error:
            folder = last_good.state_folder()
            config.notes.append(f"cannot store restrictions in {folder}: {error.strerror}")
        entries = [self._entry(line, file) for line in content.lines]
        if file not in self.global_files:
            entries = self._without_private(self._without_loosening(entries), file)
            if content.confine_shell is False:
                config.problems.append(
                    f'{file}: ignoring "{CONFINE_SHELL}": false, which counts in a global file '
                    f"only. Move it to {self.global_files[0]}."
                )
        elif content.confine_shell is not None:
            self.confine_shell[file] = content.confine_shell
        config.entries += entries
        config.notes.append(f"loaded {file}: {len(entries)} entries")

    def _add_skipped(self, file: str, why: str) -> None:
        """It may never have been this user's. If it was, a `sudo` or a `chmod` lifts nothing."""
        if last_good.recall(file) or any(entry.file == file for entry in self._held):
            self._add_broken(file, Broken(f"{file} is skipped: {why}"))
        else:
            self.config.notes.append(f"skipped {file}: {why}")

    def _add_broken(self, file: str, error: Broken) -> None:
        config = self.config
        stored = last_good.recall(file)
        held = [entry for entry in self._held if entry.file == file]
        lines = [*(stored or ()), *((entry.access, entry.directory) for entry in held)]
        entries = [*(self._entry(line, file) for line in lines), *held]
        config.entries += dict.fromkeys(map(restricting_only, entries))
        known = stored if stored is not None and last_good.is_kept_up() else held
        if error.may_restrict and not known:
            problem = (
                f"{error}. It may hold restrictions, so file and shell tools are refused until "
                "the person mends it. No restart is needed."
            )
            config.refusal = config.refusal or problem
        elif entries:
            problem = (
                f"{error}. Until it is mended, its last good restrictions stay, it grants "
                "nothing, and nothing new in it holds."
            )
        else:
            problem = f"{error}. Until it is mended, it grants nothing."
        config.problems.append(problem)

    def _entry(self, line: Line, file: str) -> Entry:
        access, path = line
        # An allowed folder that turns into a link opens nothing more, so it needs no watching.
        if access is not Access.ALLOWED or self._resolver.place(path).real != path:
            self.changes.watch_route(path)
        place = self._resolver.place(path)
        if place.real != place.spelled:
            self.config.consulted.append(place.spelled)
        return Entry(access, place.spelled, place.real, file)

    def _without_loosening(self, entries: list[Entry]) -> list[Entry]:
        own = [entry for entry in self.config.entries if entry.file in self.global_files]
        if not any(entry.access is Access.READ_ONLY for entry in own):
            return entries
        listing = Listing(own)
        dropped = {entry: other for entry in entries if (other := loosened(entry, listing))}
        self._name(
            [
                f"Ignoring {entry}: a project's file cannot loosen the read-only {other}. "
                f'To write there, list it under "{Access.ALLOWED.value}" in {other.file}, '
                "in place of any read-only entry for the same directory."
                for entry, other in dropped.items()
            ]
        )
        return [entry for entry in entries if entry not in dropped]

    def _without_private(self, entries: list[Entry], file: str) -> list[Entry]:
        private = PrivateFolders(self._home)
        dropped = dict.fromkeys(filter(private.opened_by, entries))
        if not dropped:
            return entries
        why, indexes = tracking(file)
        self.config.consulted += indexes
        for index in indexes:
            self.changes.watch_file(index)
        if not why:
            return entries
        self._name(
            [
                f"Not opening {entry}: {why}, so it cannot open your home, anything above it, or "
                f"a hidden folder in it. To open it, move the entry to {self.global_files[0]}, "
                "or type `/add-dir` with it."
                for entry in dropped
            ]
        )
        return [
            restricting_only(entry) if entry in dropped else entry
            for entry in entries
            if entry not in dropped or entry.access is Access.READ_ONLY
        ]

    def _name(self, problems: list[str]) -> None:
        self.config.problems += problems[:MOST_NAMED]
        if len(problems) > MOST_NAMED:
            self.config.problems.append(f"The same goes for {len(problems) - MOST_NAMED} more.")


def restricting_only(entry: Entry) -> Entry:
    return entry._replace(opens=False) if entry.access is Access.READ_ONLY else entry


def _project_files(directory: str, home: str) -> Iterator[str]:
    tops = {top} if (top := git_root(directory)) else {home, os.path.realpath(home)}
    for folder in upwards(directory):
        yield os.path.join(folder, ".opencode", NAME)
        if folder in tops:
            return


def _foreign(file: str) -> bool:
    owners = {os.lstat(file).st_uid, *([os.stat(file).st_uid] if os.path.exists(file) else [])}
    return owners != {os.geteuid()}
