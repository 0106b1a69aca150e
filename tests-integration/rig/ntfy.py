"""A real ntfy server on loopback, and what a phone would do with it."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from .processes import free_port
from .programs import conda_program
from .server import DIRECT
from .waiting import PATIENCE, wait
from .webhook import post

TYPING_SECONDS = 0.25


class Ntfy:
    def __init__(self, folder: Path, settings: dict[str, Any] | None = None) -> None:
        """The server has its default limits, unless `settings` change them."""
        self._settings = settings or {}
        self._folder, self._port = folder, free_port()
        self.url = f"http://127.0.0.1:{self._port}"

    def __enter__(self) -> Self:
        config = self._folder / "ntfy.yml"
        settings = {
            "listen-http": f"127.0.0.1:{self._port}",
            "base-url": self.url,
            "cache-file": str(self._folder / "ntfy.db"),
        }
        config.write_text(json.dumps(settings | self._settings))
        command = [conda_program("ntfy") / "ntfy", "serve", "--config", config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        if not wait(self._ready):
            raise TimeoutError("ntfy did not start")
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def _ready(self) -> bool:
        try:
            DIRECT.open(f"{self.url}/v1/health").close()
        except OSError:
            return False
        return True

    def messages(self, topic_url: str, count: int = 0) -> list[Any]:
        """A topic's messages, once there are so many. Each poll spends one of the 60 requests."""
        pause = 0.1
        while True:
            with DIRECT.open(f"{topic_url}/json?poll=1") as reply:
                messages = list(map(json.loads, reply))
            if len(messages) >= count or pause > PATIENCE / 2:
                return messages
            time.sleep(pause)
            pause *= 2

    def spent(self) -> int:
        """The messages that the server has counted against this address's daily quota."""
        with DIRECT.open(f"{self.url}/v1/account") as reply:
            return json.load(reply)["stats"]["messages"]

    @staticmethod
    def watch(topic_url: str) -> Iterator[Any]:
        """A topic's messages from its first, as they come. All of them cost one request."""
        with DIRECT.open(f"{topic_url}/json?since=all", timeout=PATIENCE) as stream:
            yield from (event for event in map(json.loads, stream) if event["event"] == "message")

    @staticmethod
    def write(topic_url: str, text: str) -> int:
        """Post as the app's message bar does: a text, with no title."""
        # Nobody types at once, and the server may swap messages that are a millisecond apart.
        time.sleep(TYPING_SECONDS)
        return post(topic_url, text.encode(), secret=None)

    @staticmethod
    def tap(card: Any, label: str) -> int:
        [action] = [action for action in card["actions"] if action["label"] == label]
        return post(action["url"], action["body"].encode(), secret=None)
