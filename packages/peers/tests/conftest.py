import itertools
import re
import secrets
import time

import pytest

from opencode_hook_protocol import Presence
from opencode_hook_protocol.testing import Driver
from opencode_peers.plugin import Peers

SERIALS = itertools.count()


def until(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


class Window:
    """The plugin in one window, with a list in place of the host's sessions."""

    until = staticmethod(until)

    def __init__(self, options, directory):
        self.driver = Driver(Peers, options, directory)
        self.id, self.received = f"win_{secrets.token_hex(4)}", []
        self.driver.host["send"] = lambda session, text, **_: self.received.append((session, text))
        self.enter(f"ses_{secrets.token_hex(4)}")

    def enter(self, session, typed_at=0, pid=None):
        self.session = session
        sessions = [{"id": session, "typed_at": typed_at}] if session else []
        windows = [{"id": self.id, "session": session, "pid": pid}]
        self.driver.emit(Presence(serial=next(SERIALS), windows=windows, sessions=sessions))

    def tool(self, name, **arguments):
        call = {"id": secrets.token_hex(8), "session": self.session}
        return self.driver.tool(name, **call | arguments)

    def send(self, to, message="hello", **call):
        return self.tool("send_message", to=to, message=message, **call)

    def status(self, result):
        return self.tool("peer_message_status", message_id=result.split()[1])

    def command(self, name, arguments=""):
        return self.driver.command(name, arguments, session=self.session, window=self.id)

    def texts(self, count=0):
        until(lambda: len(self.received) >= count)
        return [re.search("^> (.*)", text, re.M)[1] for _, text in self.received]


@pytest.fixture
def window(tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    opened = []

    def open_window(name=None, directory="api", **options):
        opened.append(Window({"name": name, **options}, tmp_path / directory))
        return opened[-1]

    yield open_window
    for each in opened:
        each.driver.plugin.stop()
