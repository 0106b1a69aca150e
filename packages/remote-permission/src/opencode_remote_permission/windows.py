"""Whether a window is showing a request's prompt."""

import os
import threading

from opencode_hook_protocol import PermissionRequest, Presence


def _is_open(pid: int | None) -> bool:
    """A window that is killed stays in the reports for half a minute. One on another machine
    has no `pid`."""
    if pid is None:
        return True
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


class Windows:
    """The latest report of one project's windows."""

    def __init__(self) -> None:
        self._presence = Presence()
        self._lock = threading.Lock()

    def note(self, presence: Presence) -> None:
        with self._lock:
            if presence.serial >= self._presence.serial:
                self._presence = presence

    def show(self, request: PermissionRequest) -> bool:
        """A window that sends no reports is taken to show it, since waiting grants nothing."""
        presence, session = self._presence, request.root_session or request.session
        if request.held:
            return False
        return presence.unreported or any(
            window.session == session and _is_open(window.pid) for window in presence.windows
        )
