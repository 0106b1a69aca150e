"""`opencode serve`, behind one interface for both hosts."""

from __future__ import annotations

import base64
import contextlib
import json
import urllib.error
import urllib.request
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import psutil

from . import processes
from .model import Step, script, text_of
from .waiting import PATIENCE, wait

if TYPE_CHECKING:
    from .box import Box

# The user's proxy settings must not divert loopback requests.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    """A long-lived host on loopback: permission prompts wait here, as they do in the TUI."""

    def __init__(self, box: Box, cwd: Path) -> None:
        self.box, self.major, self.cwd = box, box.major, cwd
        self.port = processes.free_port()
        self._directories: dict[str, Path] = {}
        self._prompts: dict[str, str] = {}
        address = ["--hostname", "127.0.0.1", "--port", str(self.port)]
        self.process = box.spawn("serve", *address, cwd=cwd)
        if not wait(self._ready):
            raise TimeoutError("the server did not start")

    def _ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server ended:\n{self.box.log()}")
        try:
            self.api("GET", "/global/health" if self.major == 1 else "/info", seconds=1)
        except OSError:
            return False
        return True

    def api(
        self,
        method: str,
        path: str,
        body: Any = None,
        seconds: float = PATIENCE,
        directory: Path | None = None,
    ) -> Any:
        """One request to the host's HTTP API, without 2.x's `/api` prefix and `data` wrapper."""
        login = f"opencode:{self.box.env['OPENCODE_SERVER_PASSWORD']}"
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{'/api' * (self.major == 2)}{path}",
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={
                "Content-Type": "application/json",
                "Authorization": f"Basic {base64.b64encode(login.encode()).decode()}",
                "X-Opencode-Directory": quote(str(directory or self.cwd)),
            },
        )
        with DIRECT.open(request, timeout=seconds) as reply:
            data = json.loads(reply.read() or "null")
        return data.get("data", data) if self.major == 2 and isinstance(data, dict) else data

    def _about(self, session: str, method: str, path: str, body: Any = None) -> Any:
        return self.api(method, path, body, directory=self._directories.get(session))

    def session(self, directory: Path | None = None) -> str:
        """A new session, in this project or else the server's own."""
        directory = directory or self.cwd
        place = {"location": {"directory": str(directory)}} if self.major == 2 else {}
        session = self.api("POST", "/session", {"title": "t"} | place, directory=directory)["id"]
        self._directories[session] = directory
        return session

    def prompt(self, session: str, text: str, **fields: Any) -> None:
        """Start a turn and return at once. `fields` are added to the request."""
        self.expect(session, text)
        if self.major == 1:
            verb, body = "prompt_async", {"parts": [{"type": "text", "text": text}]}
        else:
            verb, body = "prompt", {"text": text}
        self._about(session, "POST", f"/session/{session}/{verb}", body | fields)

    def expect(self, session: str, text: str) -> None:
        """Have `results` wait for the turn whose prompt holds `text`."""
        self._prompts[session] = text

    def busy(self, session: str) -> bool:
        path = "/session/status" if self.major == 1 else "/session/active"
        return session in self._about(session, "GET", path)

    def results(self, session: str, seconds: float = PATIENCE) -> list[str]:
        """Wait for the end of the session's last prompt; the tool results that the model saw."""
        prompt, model = self._prompts[session], self.box.model
        # A session is also idle before its turn starts.
        if not wait(lambda: model.saw(prompt) and not self.busy(session), seconds):
            raise TimeoutError(f"the turn did not end; pending prompts: {self.pending(session)}")
        return model.results(prompt)

    def turn(
        self,
        *steps: Step,
        session: str | None = None,
        directory: Path | None = None,
        seconds: float = PATIENCE,
    ) -> list[str]:
        """A whole turn with these tool calls, in a new session unless one is given."""
        session = session or self.session(directory)
        self.prompt(session, script(*steps))
        return self.results(session, seconds)

    def interrupt(self, session: str) -> None:
        verb = "abort" if self.major == 1 else "interrupt"
        self._about(session, "POST", f"/session/{session}/{verb}")

    def compact(self, session: str) -> str:
        """Compact an idle session to the end; the text of the request that the model got for it."""
        requests = self.box.model.side_requests
        before = len(requests)
        if self.major == 1:
            provider, model = self.box.config()["model"].split("/", 1)
            verb, body = "summarize", {"providerID": provider, "modelID": model}
        else:
            verb, body = "compact", {}
        self._about(session, "POST", f"/session/{session}/{verb}", body)
        if not wait(lambda: requests[before:] and not self.busy(session)):
            raise TimeoutError("the compaction did not end")
        return "\n".join(map(text_of, requests[-1]["messages"]))

    def shell(self, session: str, command: str) -> None:
        """Run a command as the person does with `!command`."""
        agent = {"agent": "build"} if self.major == 1 else {}
        self._about(session, "POST", f"/session/{session}/shell", {"command": command} | agent)

    def command(self, session: str, name: str, arguments: str = "") -> None:
        """Run a slash command."""
        keys = ("command", "arguments") if self.major == 1 else ("name", "text")
        body = dict(zip(keys, (name, arguments), strict=True))
        # On 1.x a command can keep itself from the model only by failing the request.
        with contextlib.suppress(*[urllib.error.HTTPError] * (self.major == 1)):
            self._about(session, "POST", f"/session/{session}/command", body)

    def pending(self, session: str = "") -> list[dict[str, Any]]:
        """The prompts that a person would be looking at: one session's, or the whole project's."""
        path = "/permission" if self.major == 1 else "/permission/request"
        return [p for p in self._about(session, "GET", path) if session in ("", p["sessionID"])]

    def reply(self, session: str, request: str, decision: str) -> None:
        """Answer a prompt as a person would: once, always or reject."""
        scope, key = ("", "reply") if self.major == 1 else (f"/session/{session}", "decision")
        self._about(session, "POST", f"{scope}/permission/{request}/reply", {key: decision})

    def questions(self, session: str = "") -> list[dict[str, Any]]:
        """The agent's open question calls, in the host's shape: one session's, or the project's."""
        path = "/question" if self.major == 1 else "/form"
        return [q for q in self._about(session, "GET", path) if session in ("", q["sessionID"])]

    def answer(self, asked: dict[str, Any], *answers: list[str]) -> None:
        """Answer one of `questions()` as a person would: choices or free text for each question."""
        session, request = asked["sessionID"], asked["id"]
        if self.major == 1:
            self._about(session, "POST", f"/question/{request}/reply", {"answers": answers})
            return
        answer = {
            field["key"]: chosen if field["type"] == "multiselect" else chosen[0]
            for field, chosen in zip(asked["fields"], answers, strict=True)
            if chosen
        }
        self._about(session, "POST", f"/session/{session}/form/{request}/reply", {"answer": answer})

    def dismiss(self, asked: dict[str, Any]) -> None:
        """Reject one of `questions()` as a person would, which ends the turn."""
        session, request = asked["sessionID"], asked["id"]
        if self.major == 1:
            self._about(session, "POST", f"/question/{request}/reject")
        else:
            self._about(session, "DELETE", f"/session/{session}/form/{request}")

    def workers(self) -> list[psutil.Process]:
        """This host's live Python workers."""
        return processes.workers(psutil.Process(self.process.pid).children(recursive=True))
