import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from opencode_hook_protocol import PermissionRequest, PluginError
from opencode_remote_permission.options import RemoteOptions
from opencode_remote_permission.rules import DAYS, Rule, judge, with_destinations

PYTEST = {"action": "allow", "permission": "bash", "patterns": "pytest *"}


def action(rules, *patterns, at="2027-01-04T12:00Z", permission="shell"):
    metadata = {"command": " && ".join(patterns)}
    request = PermissionRequest(permission=permission, patterns=patterns, metadata=metadata)
    ruling = judge([Rule.parse(rule) for rule in rules], request, datetime.fromisoformat(at))
    return ruling and ruling.action


def test_an_allow_must_cover_every_pattern():
    assert action([PYTEST], "pytest") == action([PYTEST], "pytest -q 2>&1 >/dev/null") == "allow"
    for patterns in [("pytest", "rm -rf x"), ("pytestx",), ("pytest > ~/.profile",), ()]:
        assert action([PYTEST], *patterns) is None
    assert action([PYTEST], "pytest", permission="edit") is None
    assert action([PYTEST, PYTEST | {"patterns": ["ls [a]"]}], "pytest", "ls [a]") == "allow"


@pytest.mark.parametrize("rest", [">1", "> `echo a`", ">\\\nf", '"$(pytest >f)"', ">/dev/nullx"])
def test_an_allow_does_not_cover_writing_a_file(rest):
    assert action([PYTEST], f"pytest {rest}") is None
    assert action([PYTEST | {"patterns": "pytest * 2>&1"}], f"pytest {rest} 2>&1") is None
    writing = PYTEST | {"patterns": ["pytest *>*", "echo *"]}
    assert action([writing], f"pytest {rest}") == "allow"


def test_only_what_may_redirect_counts_as_writing():
    for harmless in ("pytest >'/dev/null'", "pytest 2>& 1", "pytest # a > b"):
        assert action([PYTEST], harmless) == "allow"
    for doubtful in ("pytest --run 'a > b'", "pytest >/dev/null 'a", "pytest >&f"):
        assert action([PYTEST], doubtful) is None


def test_an_allow_must_cover_where_a_file_is_moved_to():
    metadata = {"files": ["/p/docs/a", "/p/docs/../Makefile"]}
    move = PermissionRequest(
        permission="edit", tool="patch", patterns=["docs/a"], metadata=metadata
    )
    assert with_destinations(move, Path("/p")).patterns == ["docs/a", "Makefile"]


def test_deny_beats_ask_beats_allow():
    rules = [PYTEST | {"patterns": "*"}, PYTEST | {"action": "ask"}]
    rules.append({"action": "deny", "permission": "*", "patterns": "rm *"})
    assert [action(rules, *p) for p in (["ls"], ["ls", "pytest"], ["pytest", "rm x"])] == [
        "allow",
        "ask",
        "deny",
    ]


@pytest.mark.parametrize(
    ("weekdays", "hours", "at", "applies"),
    [
        ("mon-fri", "9-18", "2027-01-04T07:59Z", False),
        ("mon-fri", "9-18", "2027-01-04T08:00Z", True),
        ("mon-fri", "9-18", "2027-01-04T17:00Z", False),
        ("mon-fri", "9-18", "2027-01-03T12:00Z", False),
        ("mon-fri", "9-18", "2027-03-26T07:30Z", False),  # the Friday before the clocks change
        ("mon-fri", "9-18", "2027-03-29T07:30Z", True),
        ("mon", "0-24", "2027-01-03T23:00Z", True),  # already Monday in Berlin
        ("fri", "22:30-06:00", "2027-01-02T04:00Z", True),
        ("fri", "22:30-06:00", "2027-01-01T04:00Z", False),
        ("sun", "2-3", "2027-03-28T01:00Z", False),  # that hour is skipped
        ("sun", "2-3", "2027-10-31T00:30Z", True),  # and this one comes twice
        ("sun", "2-3", "2027-10-31T01:30Z", True),
        (["Saturday-Mon"], "0-24", "2027-01-03T12:00Z", True),
    ],
)
def test_times(weekdays, hours, at, applies):
    rule = PYTEST | {"weekdays": weekdays, "hours": hours, "timezone": "Europe/Berlin"}
    assert bool(action([rule], "pytest", at=at)) is applies


def test_a_window_is_the_hours_from_its_start_on_the_wall_clock():
    rng, zone = random.Random(0), ZoneInfo("America/New_York")
    for _ in range(2000):
        day, start, length = rng.randrange(7), rng.randrange(24), rng.randint(1, 23)
        when = {"weekdays": DAYS[day], "hours": f"{start}-{(start + length) % 24}"}
        now = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(minutes=rng.randrange(525_600))
        wall = now.astimezone(zone)
        expected = ((wall.weekday() - day) * 24 + wall.hour - start) % 168 < length
        assert Rule.parse(PYTEST | when | {"timezone": zone.key}).applies("shell", now) is expected


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"rules": [PYTEST | {"hours": "9-25"}]}, '"rules.0.hours": expected hours'),
        ({"rules": [PYTEST | {"weekdays": "m"}]}, "expected days"),
        ({"rules": [PYTEST | {"timezone": "Mars"}]}, "expected a time zone"),
        ({"rules": [PYTEST | {"weekday": "mon"}]}, 'did you mean "weekdays"'),
        ({"webhookUrl": "http://example.com/hunter2"}, "plain http beyond this machine"),
        ({"webhookUrl": "hunter2"}, "must be an http or https URL"),
        ({"webhookSecret": "hunter2\n"}, "no space or line end"),
        ({"callbackHost": "0.0.0.0"}, "needs callbackUrl"),
    ],
)
def test_bad_options(options, said):
    with pytest.raises(PluginError) as raised:
        RemoteOptions.parse(options)
    assert said in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_an_option_wins_over_its_variable(monkeypatch):
    monkeypatch.setenv("OPENCODE_PERMISSION_TIMEOUT_MS", "5")
    monkeypatch.setenv("OPENCODE_PERMISSION_TIMEOUT_ACTION", "allow")
    insecure = {"webhookUrl": "http://example.com", "allowInsecureHttp": True}
    options = RemoteOptions.parse({"timeoutAction": "ask", **insecure})
    assert (options.timeout_ms, options.timeout_action) == (5, "ask")
