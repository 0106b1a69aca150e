"""What becomes of one use of one path."""

import os
from typing import Literal, NamedTuple

from opencode_hook_protocol.paths import Place, Resolver, git_root, upwards

from .config import NAME, Config
from .listing import Access, Entry, Listing

Use = Literal["read", "search", "edit", "enter"]
"""`enter` is a shell command that names the path or runs in it."""
PATH_MAX = os.pathconf("/", "PC_PATH_MAX")


class Decision(NamedTuple):
    outcome: Literal["opens", "in the project", "prompts", "refused", "leads out"]
    reason: str = ""
    entry: Entry | None = None
    aliases: tuple[str, ...] = ()
    """Other paths that this use reaches, which the user's own OpenCode rules may deny."""


class Policy:
    def __init__(self, config: Config, directory: str) -> None:
        self.config = config
        self.listing = Listing(config.entries)
        self.as_patterns = True
        """Whether OpenCode may hold the open directories as patterns."""
        roots = {directory, git_root(directory) or directory} - {"/"}
        self._project = roots | set(map(os.path.realpath, roots))
        self._config_files = set(map(os.path.realpath, config.places))

    def is_config(self, place: Place) -> bool:
        """Also a dotfile manager's source, such as `private_opencode-allowlist.json.tmpl`."""
        names = (os.path.basename(path).casefold() for path in place)
        return place.real in self._config_files or any(
            NAME in name and " " not in name for name in names
        )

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
        if use == "edit" and self.is_config(place):
            return config_refusal(place.spelled)
        if not self.config.in_use:
            return Decision("prompts")
        # Links cannot be looked up past this length, though a shorter spelling still follows them.
        if use != "enter" and len(os.fsencode(place.real)) >= PATH_MAX:
            return Decision("refused", f"The real path of {place.spelled} is too long to check.")
        entries = {path: self._governing(path) for path in set(place)}
        return self._restriction(place, entries, use) or self._opening(place, entries, use)

    def _governing(self, path: str) -> Entry | None:
        """The project counts as an entry of its own, so one above it does not reach inside."""
        entry = self.listing.governing(path)
        if entry and entry.access is not Access.DENIED and self._in_project(path):
            return entry if self._in_project(entry.real) else None
        return entry

    def _in_project(self, path: str) -> bool:
        return not self._project.isdisjoint(upwards(path))

    def _restriction(
        self, place: Place, entries: dict[str, Entry | None], use: Use
    ) -> Decision | None:
        for entry in entries.values():
            if entry and entry.access is Access.DENIED:
                return Decision("refused", f"{place.spelled} is inside the denied {entry}.", entry)
        if use == "search" and (entry := self.listing.denied_below(place.real)):
            reason = f"Searching {place.spelled} would reach the denied {entry}."
            return Decision("refused", f"{reason} Search a directory beside it.", entry)
        if use in ("edit", "enter"):
            for entry in (entries[place.name], entries[place.real]):
                if entry and entry.access is Access.READ_ONLY:
                    reason = f"{place.spelled} is inside the read-only {entry}."
                    return Decision(
                        "refused", f"{reason} Only read, grep and glob may use it.", entry
                    )
        return None

    def _opening(self, place: Place, entries: dict[str, Entry | None], use: Use) -> Decision:
        def reachable(path: str) -> bool:
            return self._in_project(path) or bool(entries[path] and self.config.granting)

        for path in entries:
            if not reachable(path) and self.listing.mistaken_for_listed(
                path, as_patterns=self.as_patterns
            ):
                return Decision("refused", f"{path} only looks like a listed directory.")
        if not reachable(place.spelled):
            return Decision("prompts", "No entry opens it.")
        # Creating, moving or deleting acts where the name is; all else, where it leads.
        for path in (place.real, place.name) if use == "edit" else (place.real,):
            if not reachable(path):
                reason = f"{place.spelled} leads through a link to {path}, which is not listed."
                advice = "Use that path, and the person will be asked."
                return Decision("leads out", f"{reason} {advice}", entries[place.spelled], (path,))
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


def config_refusal(path: str) -> Decision:
    return Decision("refused", f"{path} is an allowlist config, which only the person may change.")
