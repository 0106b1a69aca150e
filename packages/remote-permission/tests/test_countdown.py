import os
import random
import subprocess

import pytest

from opencode_hook_protocol import PermissionRequest, Presence
from opencode_remote_permission.countdown import Countdown, Moment
from opencode_remote_permission.options import RemoteOptions
from opencode_remote_permission.windows import Windows


def steps(countdown, start, *, shown=lambda _: False, lag=0):
    """When it warns and when it acts, if it is looked at every second for an hour."""
    found = []
    for second in range(start, start + 3600):
        step = countdown.look(Moment(second, second - lag), shown=shown(second))
        found += [(step, second)] * (step != "wait")
        if step == "act":
            break
    return found


def fresh(seconds=60):
    return Countdown(seconds, 0, Moment(0, 0))


def test_it_warns_and_then_acts():
    assert steps(countdown := fresh(), 0) == [("warn", 50), ("act", 60)]
    assert not countdown.interrupted
    assert steps(fresh(4), 0) == [("warn", 2), ("act", 4)]


def test_a_window_stops_it_and_the_whole_wait_follows():
    assert steps(fresh(), 0, shown=lambda _: True) == []
    visit = steps(fresh(), 0, shown=lambda second: 55 <= second <= 200)
    assert visit == [("warn", 50), ("warn", 250), ("act", 260)]


@pytest.mark.parametrize("lag", [0, 500], ids=["stopped", "suspended"])
def test_after_a_pause_it_warns_again(lag):
    countdown = fresh()
    for second in range(55):
        countdown.look(Moment(second, second))
    assert steps(countdown, 555, lag=lag) == [("warn", 555), ("act", 565)]
    assert countdown.interrupted


def test_a_clock_that_is_set_back_does_not_hide_a_stop():
    countdown = fresh()
    countdown.look(Moment(1, 30))
    assert countdown.interrupted


def test_a_restarted_worker_warns_before_it_acts():
    assert steps(Countdown(60, 0, Moment(900, 900)), 900) == [("warn", 900), ("act", 910)]


def test_it_never_acts_unannounced_or_soon_after_a_window():
    for seed in range(200):
        chance, countdown = random.Random(seed), fresh()
        now, seen, warned, step = 0, 0, None, "wait"
        while step != "act":
            now += chance.choices([1, 100], [200, 1])[0]
            shown = chance.random() < 0.02
            step = countdown.look(Moment(now, now), shown=shown)
            seen, warned = (now, None) if shown else (seen, now if step == "warn" else warned)
        assert now - seen >= 60
        assert now - warned >= 10


def test_a_timeout_is_set_by_either_option_or_variable(monkeypatch):
    for name in ("MS", "ACTION"):
        monkeypatch.delenv(f"OPENCODE_PERMISSION_TIMEOUT_{name}", raising=False)
    assert not RemoteOptions.parse({"delayMs": 5}).timeout_is_set
    assert RemoteOptions.parse({"timeoutMs": 60_000}).timeout_is_set
    monkeypatch.setenv("OPENCODE_PERMISSION_TIMEOUT_ACTION", "deny")
    assert RemoteOptions.parse({}).timeout_is_set


def shows(*reports, **fields):
    windows = Windows()
    for report in reports:
        windows.note(Presence.model_validate(report))
    request = {"permission": "shell", "patterns": [], "session": "a"} | fields
    return windows.show(PermissionRequest(**request))


def test_which_windows_show_a_prompt():
    def on(session, pid=None):
        return {"serial": 2, "windows": [{"id": "w", "session": session, "pid": pid}]}

    with subprocess.Popen(["true"]) as killed:
        pass
    assert shows(on("a"))
    assert shows(on("a", os.getpid()))
    assert shows(on("a"), session="child", root_session="a")
    assert shows(on("a"), {"serial": 1})
    assert shows({"unreported": True})
    assert not shows()
    assert not shows(on("b"))
    assert not shows(on(None))
    assert not shows(on("a", killed.pid))
    assert not shows(on("a"), {"serial": 3})
    assert not shows(on("a") | {"unreported": True}, held=True)
