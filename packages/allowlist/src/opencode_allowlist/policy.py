"""What becomes of one use of one path."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from opencode_hook_protocol.paths import Place, Resolver, git_root, upwards, within

from .config import NAME, Config
from .listing import Access, Entry, Listing

Use = Literal["read", "search", "edit", "enter"]
"""`enter` is a shell command that runs in the path, or names it for a purpose that is not known."""
PATH_MAX = os.pathconf("/", "PC_PATH_MAX")


class Decision(NamedTuple):
    outcome: Literal["opens", "in the project", "prompts", "refused", "leads out"]
    reason: str = ""
    entry: Entry | None = None
    aliases: tuple[str, ...] = ()
    """Other paths that this use reaches, which the user's own OpenCode rules may deny.

    For a link that leads out, the first is where it leads.
    """


class Policy:
    def __init__(self, config: Config, directory: str, own_folders: Sequence[str] = ()) -> None:
        """`own_folders` hold what the allowlist runs on, such as its launcher."""
        self.config = config
        self.listing = Listing(config.entries)
        self.held_by_host = Listing(())
        """The grants that 1.x has as patterns. They stay as they were when it started."""
        resolver = Resolver()
        roots = {directory, git_root(directory) or directory} - {"/"}
        self.project = roots | {resolver.place(root).real for root in roots}
        """Its top folders, in both spellings."""
        self.guarded = {resolver.place(path).real for path in (*config.places, *own_folders)}
        """The real paths of the files and folders that only the person may change."""

    @cached_property
    def restricts(self) -> bool:
        return any(entry.access is not Access.ALLOWED for entry in self.config.entries)

    @property
    def wants_confinement(self) -> bool:
        return self.restricts and self.config.confine_shell

    def guard(self, place: Place) -> Decision | None:
        """The refusal of a change to this place, if it is the allowlist's own.

        A dotfile manager's source, such as `private_opencode-allowlist.json.tmpl`, counts too.
        """
        names = (os.path.basename(path).casefold() for path in place)
        if any(NAME in name and " " not in name for name in names):
            what = "an allowlist config"
        elif not any(within(place.real, own) or within(place.name, own) for own in self.guarded):
            return None
        else:
            what = "part of the allowlist itself"
        reason = f"{place.spelled} is {what}, which only the person may change."
        return Decision("refused", f"{reason} Tell them what you need.")

    def guarded_below(self, directory: str) -> list[str]:
        """The guarded paths that exist at or under this real path."""
        below = (path for path in self.guarded if within(path, directory))
        return sorted(filter(os.path.lexists, below))

    def judge(self, path: str, use: Use, resolver: Resolver) -> Decision:
        place = resolver.place(path)
        decision = self._judge(place, use)
        # Some tools take `..` before they follow links, and some after.
        if "/.." in path and decision.outcome != "refused":
            other = self._judge(resolver.place(place.spelled), use)
            if other.outcome in ("refused", "leads out"):
                return other
            return decision._replace(aliases=decision.aliases + other.aliases)
        return decision

    def _judge(self, place: Place, use: Use) -> Decision:
        if use == "edit" and (refusal := self.guard(place)):
            return refusal
        if not self.config.in_use and not self.held_by_host.entries:
            return Decision("prompts")
        # Links cannot be looked up past this length, though a shorter spelling still follows them.
        if use != "enter" and len(os.fsencode(place.real)) >= PATH_MAX:
            reason = f"The real path of {place.spelled} is too long to check."
            return Decision("refused", f"{reason} Ask the person to move it higher up.")
        entries = {path: self.governing(path) for path in set(place)}
        return self._restriction(place, entries, use) or self._opening(place, use)

    def governing(self, path: str) -> Entry | None:
        """The project counts as an entry of its own, so only a deny above it reaches inside."""
        entry = self.listing.governing(path)
        if entry and entry.access is not Access.DENIED and self._in_project(path):
            return entry if self._in_project(entry.real) else None
        return entry

    def _in_project(self, path: str) -> bool:
        return not self.project.isdisjoint(upwards(path))

    def _restriction(
        self, place: Place, entries: dict[str, Entry | None], use: Use
    ) -> Decision | None:
        for entry in entries.values():
            if entry and entry.access is Access.DENIED:
                reason = f"{place.spelled} is inside the denied {entry}."
                return Decision("refused", f"{reason} Do without it, or ask the person.", entry)
        for entry in (entries[place.name], entries[place.real]) if use == "edit" else ():
            if entry and entry.access is Access.READ_ONLY:
                reason = f"{place.spelled} is inside the read-only {entry}."
                advice = "You may read it, or copy it into the project and change the copy."
                return Decision("refused", f"{reason} {advice}", entry)
        return None

    def _opening(self, place: Place, use: Use) -> Decision:
        entries = {path: self.listing.opening(path) for path in set(place)}

        def reachable(path: str) -> bool:
            return self._in_project(path) or bool(entries[path])

        for path in (path for path in entries if not reachable(path)):
            if reason := self._opened_by_mistake(path):
                return Decision("refused", reason)
        if not reachable(place.spelled):
            return Decision("prompts", "No entry opens it.")
        # Creating, moving or deleting acts where the name is; all else, where it leads.
        for path in (place.real, place.name) if use == "edit" else (place.real,):
            if not reachable(path):
                reason = f"{place.spelled} leads through a link to {path}, which is not listed."
                return Decision("leads out", reason, entries[place.spelled], (path,))
        entry = entries[place.real]
        if not entry or self._in_project(place.real):
            if self._in_project(place.spelled):
                return Decision("in the project")
            reason = "It leads into the project."
            return Decision("opens", reason, entries[place.spelled], (place.real,))
        aliases = {place.real, place.real.replace(entry.real, entry.directory, 1)}
        if use != "search":  # for which OpenCode does not look at its rules for what is below
            aliases.discard(place.spelled)
        return Decision("opens", f"It is inside {entry}.", entry, tuple(aliases))

    def _opened_by_mistake(self, path: str) -> str | None:
        """Why OpenCode would open this unlisted path without a prompt, and what to do instead."""
        advice = "Ask the person to type `/add-dir` with its folder."
        if self.held_by_host.governing(path):
            cause = "is no longer listed, and OpenCode cannot ask about it until it restarts"
            return f"{path} {cause}. {advice}"
        seen = path.replace("\\", "/")  # to OpenCode, a backslash is a slash
        if (seen != path and self.listing.governing(seen)) or self.held_by_host.resembles(seen):
            return f"{path} only looks like a listed directory. {advice}"
        return None
