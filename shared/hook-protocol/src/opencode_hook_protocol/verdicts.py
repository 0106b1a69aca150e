"""What a handler may answer. `None` always means that it has nothing to say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Block:
    """Stop the call, or deny the request. The agent reads `reason` and its turn goes on."""

    reason: str


@dataclass(frozen=True)
class Redirect:
    """Make a change to other files: `paths` maps each path of the call to the one to use instead.

    The permissions of the original paths hold, and the `after` hook is called whatever happens.
    """

    paths: dict[str, str]


@dataclass(frozen=True)
class Allow:
    """Approve this one permission request."""


@dataclass(frozen=True)
class Open:
    """Make OpenCode ask about every outside directory but these."""

    directories: list[str]


@dataclass(frozen=True, kw_only=True)
class Amend:
    """Put text before or after what the tool returned."""

    prefix: str = ""
    suffix: str = ""
