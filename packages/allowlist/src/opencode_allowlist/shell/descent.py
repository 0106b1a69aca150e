"""Walks a tree as a descending program would, but only where something protected may be."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from opencode_hook_protocol.paths import upwards

from .touches import Budget, Descent, Item, everything


def reached(
    shown: str, real: str, descent: Descent, protected: Sequence[str], budget: Budget
) -> Iterator[Item]:
    """What the program acts on in, or on the way to, a protected path, and the links it follows."""
    ways: dict[str, set[str]] = defaultdict(set)
    tops = set(protected)
    for top in tops:
        for path in upwards(top):
            ways[os.path.dirname(path)].add(os.path.basename(path))
    pending = [(Item(shown, (), real, "d", real if real in tops else ""), descent.sieve, False)]
    entered = set()
    while pending:
        item, sieve, by_link = pending.pop()
        choice = sieve(item)
        if choice.acts and (item.top or by_link or item.real in ways):
            yield item
        if choice.acts and descent.whole:
            sieve = everything
        elif not choice.enters:
            continue
        # A sieve may treat the same folder differently under another name, so only circles end.
        if item.type != "d" or any((item.real, above) in entered for above in _above(item)):
            continue
        entered.add((item.real, item.below))
        if item.top or descent.follows_links:
            children = _listed(item.real)
        else:
            children = [_found(item.real, name) for name in sorted(ways.get(item.real, ()))]
        budget.spend(len(children))
        for name, is_folder, is_link in children:
            path, follows = os.path.join(item.real, name), is_link and descent.follows_links
            if follows:
                path = os.path.realpath(path)
                is_folder, is_link = os.path.isdir(path), False
            elif not (is_folder or item.top or by_link or path in tops):
                continue
            top = item.top or (path if path in tops else "")
            child = Item(
                os.path.join(item.shown, name),
                (*item.below, name),
                path,
                "l" if is_link else "d" if is_folder else "f",
                top,
            )
            pending.append((child, sieve, by_link or follows))


def links_in_the_way(source: str, destination: str, budget: Budget) -> Iterator[str]:
    """The links under `destination` through which a copy of the folder `source` would write."""
    pending = [(source, destination)] if os.path.isdir(destination) else []
    while pending:
        source, destination = pending.pop()
        arriving = {name for name, _, _ in _listed(source)}
        children = _listed(destination) if arriving else []
        budget.spend(len(children))
        for name, is_folder, is_link in children:
            if name in arriving and is_link:
                yield f"{destination}/{name}"
            elif name in arriving and is_folder:
                pending.append((f"{source}/{name}", f"{destination}/{name}"))


def _above(item: Item) -> Iterator[tuple[str, ...]]:
    return (item.below[:depth] for depth in range(len(item.below)))


def _listed(folder: str) -> list[tuple[str, bool, bool]]:
    """Each name, whether it is a folder, and whether it is a link."""
    try:
        with os.scandir(folder) as entries:
            return [(e.name, e.is_dir(follow_symlinks=False), e.is_symlink()) for e in entries]
    except (OSError, ValueError):  # the command runs as the same user, and fails there too
        return []


def _found(folder: str, name: str) -> tuple[str, bool, bool]:
    path = os.path.join(folder, name)
    is_link = os.path.islink(path)
    return name, os.path.isdir(path) and not is_link, is_link
