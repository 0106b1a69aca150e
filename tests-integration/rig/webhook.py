"""A webhook receiver on loopback, whose answers the test chooses."""

import json
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

from .server import DIRECT
from .waiting import PATIENCE, wait

SECRET = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0LXdlYmhvb2s="
ALLOW = {"handled": True, "decision": "allow"}


def deny(message: str) -> dict[str, Any]:
    return {"handled": True, "decision": "deny", "message": message}


def post(url: str, body: Any, secret: str | None = SECRET) -> int:
    """The status of a POST."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(
        url, data, {"Authorization": f"Bearer {secret}"} if secret else {}
    )
    try:
        with DIRECT.open(request, timeout=PATIENCE) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


class Received(NamedTuple):
    at: float
    headers: dict[str, str]
    body: bytes


class Webhook(ThreadingHTTPServer):
    """`respond(payload)` gives the status and the body of each response."""

    request_queue_size = 512

    def __init__(self, respond: Callable[[Any], tuple[int, Any]] = lambda _: (202, {})) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.received: list[Received] = []
        url = f"http://127.0.0.1:{self.server_port}/hook"
        self.options = {"webhookUrl": url, "webhookSecret": SECRET}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """The plugin hangs up on a request that has ended."""

    def requests(self, count: int = 0) -> list[Any]:
        """The payloads, once there are so many."""
        if not wait(lambda: len(self.received) >= count):
            raise TimeoutError(f"{len(self.received)} of {count} requests came")
        return [json.loads(each.body) for each in self.received]


class _Handler(BaseHTTPRequestHandler):
    server: Webhook
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append(Received(time.time(), dict(self.headers), body))
        status, answer = self.server.respond(json.loads(body))
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Location", self.path)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
