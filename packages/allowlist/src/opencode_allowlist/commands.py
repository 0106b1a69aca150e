"""What the allowlist makes of a shell command. docs/commands.md says what is covered."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from opencode_hook_protocol import ShellCall
from opencode_hook_protocol.paths import Place, Resolver, upwards
from opencode_hook_protocol.shell import MAX_PATH

from .listing import Access
from .policy import Decision, Policy
from .shell.descent import links_in_the_way, reached
from .shell.script import touches_in
from .shell.touches import (
    CHANGES,
    MOST_STEPS,
    PAST_MOUNTS,
    UNKNOWN,
    Budget,
    Descent,
    Item,
    TooLarge,
    Touch,
)

STREAMS = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)")
USUAL_DEPTH = 32
"""Each folder of a path costs a look-up, and those past this depth count as steps."""
MOST_LINKS = 40
"""Linux follows no more in one path."""
TOO_LARGE = (
    f"The command reaches more than {MOST_STEPS:,} names, or nests too deeply, to be checked. "
    "Run it on smaller folders, or without following links (`grep -r`, not `-R`)."
)


def judge_command(
    policy: Policy, call: ShellCall, directory: str, *, confined: bool
) -> Iterator[tuple[str, Decision]]:
    """The decisions that refuse, lead out or open, each with its path.

    If the shell is `confined`, nothing is refused that its mounts stop.
    """
    judge = _Judge(policy, confined)
    try:
        for start, touch in _touches(call, directory, judge.budget):
            for path, decision in judge.touch(start, touch):
                if decision.outcome in ("refused", "leads out", "opens"):
                    yield path, decision
    except TooLarge:
        yield directory, Decision("refused", TOO_LARGE)


def _touches(call: ShellCall, directory: str, budget: Budget) -> Iterator[tuple[str, Touch]]:
    if call.workdir:
        yield directory, Touch(call.workdir, "enter")
    yield from touches_in(call.script, call.workdir or directory, budget)
    if not call.script.doubts.isdisjoint(("syntax", "length", "depth")):
        # Programs cannot be told from their arguments, so any word may be a path.
        for named in call.paths(Path(directory)):
            yield directory, Touch(named.path, "write" if named.redirected else "name")


class _LinkItself(Resolver):
    """For removing and renaming, which leave alone what a link leads to."""

    def place(self, path: str) -> Place:
        place = super().place(path)
        return place._replace(real=place.name)


class _Judge:
    def __init__(self, policy: Policy, confined: bool) -> None:
        self.budget = Budget()
        self._policy = policy
        self._confined = confined
        self._following, self._itself = Resolver(), _LinkItself()
        self._seen: set[tuple[str, Touch]] = set()
        self._removed: set[str] = set()

    def touch(self, start: str, touch: Touch) -> Iterator[tuple[str, Decision]]:
        changes = touch.kind in CHANGES
        if not (self._policy.config.in_use or changes or touch.kind == "name"):
            return
        if touch.kind == "compare" and not self._confined:  # git then finds every file
            return
        path = os.path.join(start, touch.path)
        if touch.path.startswith(UNKNOWN):  # it may be anywhere, so only its name tells
            path = f"/{touch.path}"
        if (path, touch) in self._seen or touch.path in ("", "-") or not _may_be_a_file(path):
            return
        self._seen.add((path, touch))
        self.budget.spend(max(path.count("/") - USUAL_DEPTH, 0))
        resolver = self._itself if touch.kind in ("remove", "move") else self._following
        place = resolver.place(path)
        descent = touch.descent if touch.descent and _is_folder(place.real) else None
        if decision := self._operand(path, place, touch, descent, resolver):
            yield path, self._advised(decision, place, touch)
        if touch.kind in ("remove", "move"):
            self._removed.add(place.spelled)
            if refusal := self._unlisting(place, touch, descent):
                yield path, refusal
        if descent and (not self._confined or touch.kind in ("move", *PAST_MOUNTS)):
            yield from self._below(place, touch, descent)
        if touch.source:
            yield from self._arriving(os.path.join(start, touch.source), place.real)

    def _advised(self, decision: Decision, place: Place, touch: Touch) -> Decision:
        """With the next step for a command that may be harmless, though the check cannot tell."""
        if decision.outcome != "refused":
            return decision
        if touch.kind == "name" and not decision.entry:
            advice = "To read it, use `cat` or the read tool."
        elif place.real != place.spelled and not self._removed.isdisjoint(upwards(place.spelled)):
            advice = (
                "If this command first removes the link, run that part as a command of its own."
            )
        else:
            return decision
        return decision._replace(reason=f"{decision.reason} {advice}")

    def _operand(
        self, path: str, place: Place, touch: Touch, descent: Descent | None, resolver: Resolver
    ) -> Decision | None:
        changes = touch.kind in CHANGES
        if path.startswith(f"/{UNKNOWN}"):
            return self._policy.guard(place) if changes or touch.kind == "name" else None
        if descent and not any(descent.sieve(Item(touch.path, (), place.real, "d"))):
            return None
        decision = self._policy.guard(place) if touch.kind == "name" else None
        decision = decision or self._policy.judge(path, "edit" if changes else "enter", resolver)
        if decision.outcome == "leads out":
            reads_it = touch.kind == "read" and not os.path.isdir(place.real)
            opens_it = reads_it or touch.kind == "enter" or descent is not None
            return decision if changes or (opens_it and not self._confined) else None
        if decision.outcome == "refused" and self._left_to_kernel(touch, place.real):
            return None
        # The name of a denied directory is no secret: `grep x *`, `test -d secrets`.
        is_top = decision.entry is not None and decision.entry.real == place.real
        if decision.outcome == "refused" and is_top and touch.kind in ("look", "read"):
            return None
        return decision

    def _left_to_kernel(self, touch: Touch, real: str) -> bool:
        """Whether a mount stops this. None can cover what does not exist."""
        if not self._confined or touch.kind in PAST_MOUNTS:
            return False
        entry = self._policy.governing(real)
        if entry and entry.access is not Access.ALLOWED and os.path.exists(entry.real):
            return True
        return any(map(os.path.exists, self._policy.guarded.intersection(upwards(real))))

    def _protected_below(self, real: str, changes: bool) -> list[str]:
        listing = self._policy.listing
        paths = [entry.real for entry in listing.below(real, Access.DENIED)]
        if changes:
            paths += [entry.real for entry in listing.below(real, Access.READ_ONLY)]
            paths += self._policy.guarded_below(real)
        return paths

    def _below(
        self, place: Place, touch: Touch, descent: Descent
    ) -> Iterator[tuple[str, Decision]]:
        changes = touch.kind in CHANGES
        if self._left_to_kernel(touch, place.real):
            return
        tops = self._protected_below(place.real, changes)
        if not tops and not (descent.follows_links and self._protected_below("/", changes)):
            return
        for item in reached(touch.path, place.real, descent, tops, self.budget):
            entry = self._policy.governing(item.real)
            denied = entry is not None and entry.access is Access.DENIED
            if changes and entry and entry.access is not Access.ALLOWED:
                top, what = entry.real, f"change the {'denied' if denied else 'read-only'} {entry}"
            elif changes and (own := self._policy.guarded.intersection(upwards(item.real))):
                top = min(own)
                what = f"change {top}, which only the person may change"
            elif entry and denied and item.real != entry.real:
                top, what = entry.real, f"reach into the denied {entry}"
                if touch.kind == "compare":
                    what += ", whose files git would take for deleted"
            else:
                continue
            reason = f"Below {place.spelled}, the command would {what}."
            yield item.real, Decision("refused", f"{reason} {_way_round(touch, item, top)}", entry)
            return

    def _arriving(self, source: str, destination: str) -> Iterator[tuple[str, Decision]]:
        """What a folder's contents would create or overwrite."""
        if not _may_be_a_file(source) or not os.path.isdir(source):
            return
        entries = (e.real for e in self._policy.listing.entries if e.access is not Access.ALLOWED)
        for path in (*entries, *self._policy.guarded):
            inside = path.removeprefix(destination.rstrip("/") + "/")
            if inside != path and os.path.lexists(f"{source}/{inside}"):
                yield from self.touch("/", Touch(path, "write"))
        for link in links_in_the_way(source, destination, self.budget):
            yield from self.touch("/", Touch(link, "write"))

    def _unlisting(self, place: Place, touch: Touch, descent: Descent | None) -> Decision | None:
        """The refusal to take away a link by which something protected is listed."""
        if not descent and not os.path.islink(place.name):
            return None
        entries = (e for e in self._policy.listing.entries if e.access is not Access.ALLOWED)
        linked = [entry.directory for entry in entries if entry.directory != entry.real]
        for listed in (*linked, *filter(os.path.lexists, self._policy.config.places)):
            for link in self._links_to(listed):
                if link == place.name or (
                    descent and _takes(descent, touch.path, place.name, link)
                ):
                    reason = f"The allowlist protects {listed} by way of the link {link}."
                    return Decision("refused", f"{reason} Leave that link, or ask the person.")
        return None

    def _links_to(self, path: str) -> set[str]:
        """Every link that is followed on the way to `path`."""
        links: set[str] = set()
        pending = [path]
        while pending and len(links) < MOST_LINKS:
            for step in upwards(pending.pop()):
                name = self._following.place(step).name
                if name not in links and os.path.islink(name):
                    links.add(name)
                    pending.append(os.path.join(os.path.dirname(name), os.readlink(name)))
        return links


def _may_be_a_file(path: str) -> bool:
    try:
        encoded = os.fsencode(path)
    except UnicodeEncodeError:
        return False
    return len(encoded) <= 2 * MAX_PATH and b"\0" not in encoded and not STREAMS.fullmatch(path)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _takes(descent: Descent, shown: str, folder: str, link: str) -> bool:
    """Whether a program that descends from `folder` acts on this link."""
    if folder not in upwards(link):
        return False
    items = reached(shown, folder, descent._replace(follows_links=False), [link], Budget())
    return any(item.real == link for item in items)


def _way_round(touch: Touch, item: Item, top: str) -> str:
    """How to do the same without `top`, which holds `item`."""
    inside = item.real.removeprefix(top).count("/")
    # Through a link, the program may have come straight to the inside of `top`.
    shown = item.shown.rsplit("/", min(inside, max(len(item.below) - 1, 0)))[0]
    advice = "Name only the files and folders beside it"
    if touch.descent and touch.descent.leave_out and shown.rstrip("/") != touch.path.rstrip("/"):
        option = touch.descent.leave_out.format(
            name=shlex.quote(os.path.basename(shown)), shown=shlex.quote(shown)
        )
        advice = f"Leave it out by adding {option}, or name only the folders beside it"
    if touch.kind in (*CHANGES, *PAST_MOUNTS):
        return f"{advice}."
    return f"{advice}. The grep and glob tools leave it out by themselves."
