"""The worker's end of the pipe: JSON-RPC, a line per message."""

import json
import os
import threading
from collections.abc import Iterator
from typing import Any

WIRE = 1


class Pipe:
    def __init__(self) -> None:
        """Take stdin and stdout for the wire, out of reach of what plugins read or print."""
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        # The standard library's parser, because it accepts the lone surrogates of JavaScript.
        return (json.loads(line) for line in self._input if line.endswith(b"\n"))

    def send(self, **message: object) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        with self._lock:
            self._output.write(line)
            self._output.flush()
