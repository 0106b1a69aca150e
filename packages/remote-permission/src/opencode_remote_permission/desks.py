"""Projects with the same settings share a desk: its connections, and its callback port."""

import threading
from typing import TYPE_CHECKING

from .options import RemoteOptions
from .store import Store

if TYPE_CHECKING:
    from .desk import Desk

_leases: set["Lease"] = set()
# Also held while a desk closes, so that the next one finds its port free.
_lock = threading.Lock()


class Lease:
    """One loaded project's use of a desk. The last to release a desk closes it."""

    def __init__(self, options: RemoteOptions, store: Store) -> None:
        self.desk: Desk | None = None
        self._settings = options, store
        self._released = False

    def take(self) -> "Desk | None":
        """The desk, opened if need be; None once the project is unloaded."""
        if desk := self.desk:
            return desk
        from .desk import Desk  # aiohttp takes 0.2 s and 12 MiB, so not before the first request

        with _lock:
            if not self._released:
                shared = (other.desk for other in _leases if other._settings == self._settings)
                self.desk = next(shared, None) or Desk(*self._settings)
                _leases.add(self)
            return self.desk

    def release(self) -> None:
        with _lock:
            desk, self.desk, self._released = self.desk, None, True
            _leases.discard(self)
            if desk and not any(other.desk is desk for other in _leases):
                desk.close()
