"""What the agent and the person are told."""

import os
from shlex import quote
from typing import NamedTuple

from .catalog import Dotfile, Fate
from .names import Kind
from .state import State


class Note(NamedTuple):
    """The first line of `text` is also the toast."""

    text: str
    warning: bool = True


def _do(verb: str, dotfile: Dotfile) -> str:
    return f"`chezmoi {verb} {quote(dotfile.target)}`"


def _keep(dotfile: Dotfile) -> str:
    """How a change to the target gets into the source."""
    if dotfile.kind in (Kind.PLAIN, Kind.ENCRYPTED) and ".tmpl" not in dotfile.source.path:
        return f"{_do('re-add', dotfile)} keeps the target's version"
    if dotfile.kind is Kind.ENCRYPTED:
        return f"the person can make the same change with {_do('edit', dotfile)}"
    if dotfile.kind is Kind.SYMLINK:
        return f"{_do('add', dotfile)} keeps the target's version"
    return f"to keep the target's version, make the same change in {dotfile.source.path}"


def drift(dotfile: Dotfile, state: State) -> str:
    lead = f"Nothing was changed: {dotfile.target} {state.value}."
    source = f"Its chezmoi source is {dotfile.source.path}."
    if state is State.MISSING:
        ways = (
            f"{_do('apply --parent-dirs', dotfile)} creates it; {_do('forget', dotfile)} drops it."
        )
    else:
        ways = (
            f"{_do('diff', dotfile)} shows the difference. Ask the person which side is right: "
            f"{_keep(dotfile)}; {_do('apply', dotfile)} takes the source's; "
            f"{_do('merge', dotfile)} combines them."
        )
    return f"{lead}\n{source} {ways} Then make the change again."


def encrypted(dotfile: Dotfile) -> str:
    return (
        f"Nothing was changed: the chezmoi source of {dotfile.target} is encrypted.\n"
        f"Ask the person to make the change with {_do('edit', dotfile)}. "
        f"Never write to {dotfile.source.path}."
    )


def whole_template(dotfile: Dotfile) -> str:
    return (
        f"Nothing was changed: {dotfile.target} is generated from a chezmoi template.\n"
        "Writing all of it would be undone, or would flatten the template. Edit a part of it, or "
        f"change {dotfile.source.path} and run {_do('apply', dotfile)}."
    )


def not_in_template(dotfile: Dotfile) -> str:
    return (
        f"Nothing was changed: that text is not in the chezmoi template of {dotfile.target}.\n"
        f"The template may generate it. Read and edit {dotfile.source.path}, then run "
        f"{_do('apply', dotfile)}."
    )


def removal(dotfile: Dotfile) -> str:
    return (
        f"Nothing was changed: chezmoi manages {dotfile.target}; it cannot be deleted or moved.\n"
        f"{_do('destroy', dotfile)} deletes it with its source. To move it, run "
        f"{_do('forget', dotfile)}, move the file, and `chezmoi add` the new path."
    )


def moved_onto(dotfile: Dotfile) -> str:
    return (
        f"Nothing was changed: chezmoi manages {dotfile.target}, so no file can move onto it.\n"
        f"Edit it instead, or run {_do('forget', dotfile)} first."
    )


def loop(path: str) -> str:
    return f"Nothing was changed: {path} is a loop of symlinks.\nMend the links' chezmoi sources."


def failing(dotfile: Dotfile, error: str) -> str:
    return (
        f"Nothing was changed: {dotfile.target} has a chezmoi source, but chezmoi fails.\n"
        f"{error}\nThe source is {dotfile.source.path}."
    )


def inaccessible(target: str, error: str) -> str:
    return f"Nothing was changed: {target} cannot be checked against its chezmoi source.\n{error}"


def busy(target: str) -> str:
    return (
        f"Nothing was changed: another edit of {target} is waiting.\nTry again once it has ended."
    )


def applied(dotfile: Dotfile, emptied: bool) -> Note:
    text = f"Saved to {dotfile.source.path} and applied to {dotfile.target}."
    if emptied:
        text += "\nThe source was renamed with empty_, so that chezmoi keeps the empty file."
    if dotfile.kind is Kind.TEMPLATE:
        text += "\nThe source is a template: keep its {{ }} actions, and read the target to check."
    return Note(text, warning=False)


def not_applied(dotfile: Dotfile, cause: str) -> Note:
    return Note(
        f"Saved to {dotfile.source.path}, but NOT applied to {dotfile.target}.\n"
        f"Cause: {cause}\nOnce that is dealt with, run {_do('apply', dotfile)}."
    )


def without_effect(dotfile: Dotfile) -> Note:
    return Note(
        f"Saved to {dotfile.source.path}, but {dotfile.target} is as it was.\n"
        "The edit is in a part of the template that has no effect on this machine. Read the source."
    )


def unconfirmed(dotfile: Dotfile, cause: str) -> Note:
    return Note(
        f"NOT applied to {dotfile.target}, and {dotfile.source.path} may lack the edit too.\n"
        f"Cause: {cause}"
    )


def changed_by_failed_call(dotfile: Dotfile) -> Note:
    return Note(
        f"The call failed, but {dotfile.source.path} has changed.\n"
        f"That is NOT applied to {dotfile.target}; {_do('diff', dotfile)} shows the change."
    )


def changed_meanwhile(dotfile: Dotfile) -> Note:
    return Note(
        f"Saved to {dotfile.source.path}, but NOT applied to {dotfile.target}.\n"
        f"Something else changed the target meanwhile. {_do('merge', dotfile)} combines the two."
    )


def edited_in_place(dotfile: Dotfile) -> Note:
    target, source = dotfile.target, dotfile.source.path
    return Note(
        {
            Kind.MODIFY: f"`chezmoi apply` may undo this change to {target}.\n"
            f"It passes the file through {source}; change what that script sets there.",
            Kind.CREATE: f"Changed {target} itself: chezmoi creates it, and never updates it.\n"
            f"For other machines to get the change, also make it in {source}.",
            Kind.REMOVE: f"`chezmoi apply` deletes {target}.\nTo keep it, delete {source}.",
        }[dotfile.kind]
    )


def fate(path: str, found: Fate) -> Note:
    ignore = "to keep it, list it in .chezmoiignore, or change the external's upstream"
    return Note(
        {
            Fate.EXTERNAL: f"`chezmoi apply` will undo this change to {path}.\n"
            f"An external supplies it (see .chezmoiexternal); {ignore}.",
            Fate.REPOSITORY: f"{path} is in a git repository that chezmoi keeps as an external.\n"
            "An apply that refreshes it runs `git pull`, which this change may stop, and other "
            "machines will lack the change. To keep it, commit and push it there.",
            Fate.STRAY: f"The next `chezmoi apply` deletes {path}.\n"
            f"It is inside an exact_ directory; `chezmoi add {quote(path)}` keeps it.",
        }[found]
    )


def unknown(path: str, error: str) -> Note:
    return Note(
        f"chezmoi fails, so it is unknown whether it will undo this change to {path}.\n{error}"
    )


def reverted(dotfile: Dotfile) -> Note:
    gone = not os.path.lexists(dotfile.target)
    keep = f"{_do('forget', dotfile)} keeps it deleted" if gone else _keep(dotfile)
    return Note(
        f"This command changed {dotfile.target}, and `chezmoi apply` will revert that.\n"
        f"{keep[0].upper()}{keep[1:]}."
    )


def advisory(dotfile: Dotfile) -> str | None:
    source = dotfile.source.path
    return {
        Kind.TEMPLATE: f"This file is made from the chezmoi template {source}, where edits go.",
        Kind.MODIFY: f"chezmoi rewrites this file with {source}, where lasting changes go.",
        Kind.ENCRYPTED: f"This file's chezmoi source, {source}, is encrypted. "
        f"Only the person can change it, with {_do('edit', dotfile)}.",
    }.get(dotfile.kind)
