"""The worker's end of the pipe: JSON-RPC, a line per message."""

import contextlib
import itertools
import json
import os
import threading
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

from ..errors import PluginError

WIRE = 2


class Pipe:
    def __init__(self) -> None:
        """Take stdin and stdout for the wire, out of reach of what plugins read or print."""
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()
        self._serial = itertools.count()
        self._replies: dict[int, SimpleQueue[dict[str, Any]]] = {}
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The bridge's requests. Its replies go to the threads that wait for them."""
        for line in self._input:
            if not line.endswith(b"\n"):
                return
            # The standard library's parser, because it accepts the lone surrogates of JavaScript.
            message = json.loads(line)
            if "method" in message:
                yield message
            elif waiting := self._replies.pop(message["id"], None):
                waiting.put(message)

    def request(self, method: str, params: dict[str, object]) -> Any:
        """Ask the bridge, which answers every request, if only to say that the host is late."""
        serial = next(self._serial)
        waiting = self._replies[serial] = SimpleQueue()
        self.send(id=serial, method=method, params=params)
        reply = waiting.get()
        if "error" in reply:
            raise PluginError(f"OpenCode failed at {method}: {reply['error']['message']}")
        return reply.get("result")

    def send(self, **message: object) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        with self._lock, contextlib.suppress(ConnectionError):  # the reader sees the end too
            self._output.write(line)
            self._output.flush()
