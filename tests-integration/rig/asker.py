"""remote-permission without OpenCode: this plays the bridge's part for each request."""

import json
import secrets
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

from opencode_hook_protocol import (
    Allow,
    PermissionEnded,
    PermissionRequest,
    Question,
    Questions,
    QuestionsEnded,
)
from opencode_hook_protocol.testing import Driver
from opencode_remote_permission import audit
from opencode_remote_permission.plugin import RemotePermission

from .waiting import wait


class Asker:
    def __init__(self, options: Any = None) -> None:
        self.driver = Driver(RemotePermission, options, Path("/work/api"))
        self._threads = ThreadPoolExecutor(300)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.plugin.stop()
        self._threads.shutdown()

    def ask(self, command: str = "make", request_id: str = "", token: str = "") -> Future[Any]:
        request = PermissionRequest(
            id=request_id or secrets.token_hex(8),
            token=token,
            session="ses_123456",
            session_title="Fix the build",
            asked_at=time.time(),
            permission="shell",
            patterns=[command],
            tool="shell",
            metadata={"command": command, "workdir": "/work/api"},
        )

        def carry() -> Any:
            if verdict := self.driver.remote(request):
                self.end(request.id, verdict == Allow(), "you")
            return verdict

        return self._threads.submit(carry)

    def question(self, *questions: Question) -> Future[Any]:
        """Its result is the answers, as lists."""
        asked = Questions(
            id=secrets.token_hex(8), session="ses_123456", asked_at=time.time(), questions=questions
        )

        def carry() -> Any:
            if given := self.driver.answer(asked):
                self.driver.emit(QuestionsEnded(id=asked.id, answered=True, by="you"))
            return given and list(map(list, given.answers))

        return self._threads.submit(carry)

    def told(self, words: str) -> str:
        """The first toast with these words, once there is one."""
        toasts = self.driver.toasts
        if not (found := wait(lambda: [toast for toast in toasts if words in toast])):
            raise TimeoutError(f"no toast says {words!r}: {toasts}")
        return found[0]

    def end(self, request_id: str, allowed: bool, by: Any = "person") -> None:
        self.driver.emit(PermissionEnded(id=request_id, allowed=allowed, by=by))


def audited(file: Path | None = None) -> list[tuple[str, str | None]]:
    """Each record's event, and by whom."""
    file = file or audit.path()
    records = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    return [(record["event"], record.get("by")) for record in records]
