"""Sessions, windows and slash commands, as plugins see them: the same on every host version."""

from typing import ClassVar

from .calls import Event, Wire


class Window(Wire):
    id: str
    session: str | None = None
    """The session that the person is in; none on the home screen."""
    title: str = ""
    pid: int | None = None
    """Its process, if that is on this machine. A window that is killed says no goodbye."""


class Session(Wire):
    """A top-level session that has had a turn since the project was loaded."""

    id: str
    title: str = ""
    busy: bool = False
    active_at: float = 0
    typed_at: float = 0
    """When the person last prompted it, in seconds since the epoch."""


class Presence(Event):
    """All of the project's windows and sessions: sent after each start, and at each change."""

    kind: ClassVar[str] = "presence"
    serial: int = 0
    """Handlers run on threads of their own, so ignore one that is lower than the last."""
    serving: bool = False
    """The host is `opencode serve`, whose sessions may be in use without a window."""
    windows: tuple[Window, ...] = ()
    sessions: tuple[Session, ...] = ()


class Command(Wire):
    """The person ran a slash command."""

    arguments: str = ""
    session: str | None = None
    window: str | None = None
