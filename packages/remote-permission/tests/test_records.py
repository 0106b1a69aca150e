"""The audit log's files, and the record of open cards."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from opencode_remote_permission import audit
from opencode_remote_permission.cli import main
from opencode_remote_permission.open_cards import OpenCard, OpenCards
from opencode_remote_permission.store import NtfySettings

RELEASED = '{"v": 1, "time": "2027-01-01T09:00:00.000+00:00", "event": "denied", "id": "old", "by": "ntfy"}\n'  # noqa: E501
CARD = OpenCard("7", "make")


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


def logged():
    return [json.loads(line)["id"] for line in audit.latest(10_000)]


def test_log_reads_on_into_a_file_of_the_first_release(monkeypatch):
    audit.path().parent.mkdir()
    audit.path().write_text(RELEASED * 3)
    monkeypatch.setattr(audit, "MAX_FILE_BYTES", 200)
    audit.record("allowed", "new", by="Slack")
    assert audit.path().with_name("audit.1.jsonl").read_text() == RELEASED * 3
    output = CliRunner().invoke(main, ["log", "-n", "3"]).output
    assert [line.split()[-1] for line in output.splitlines()] == ["ntfy", "ntfy", "Slack"]


def test_only_the_newest_files_are_kept(monkeypatch):
    monkeypatch.setattr(audit, "MAX_FILE_BYTES", 1)
    for number in range(25):
        audit.record("late", str(number), by="ntfy")
    assert logged() == [str(number) for number in range(15, 25)]
    assert {file.stat().st_mode & 0o777 for file in audit.path().parent.iterdir()} == {0o600}


def test_processes_that_rotate_together_lose_nothing():
    code = (
        "import sys; from opencode_remote_permission import audit;"
        "audit.MAX_FILE_BYTES, audit.OLD_FILES = 2000, 1000; print(flush=True); sys.stdin.read();"
        "[audit.record('late', f'{sys.argv[1]}{n:03}') for n in range(500)]"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", code, name], **pipes) for name in "abc"]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 3
    by_writer = sorted(logged(), key=lambda each: each[0])
    assert by_writer == [f"{name}{n:03}" for name in "abc" for n in range(500)]


def process(topic="cards"):
    return OpenCards(NtfySettings.parse({"server": "s", "topic": topic, "replyTopic": "taps"}))


def test_a_card_is_adopted_once_and_only_from_the_dead():
    first, second, third = process(), process(), process()
    first.keep("key", CARD)
    assert (first.abandoned(), second.abandoned(), second.adopt("key")) == ([], [], None)
    first.release()
    assert (second.abandoned(), process("other").abandoned()) == (["key"], [])
    assert (second.adopt("key"), third.adopt("key")) == (CARD, None)
    second.forget("key")
    second.release()
    assert third.abandoned() == []


@pytest.mark.parametrize(("content", "stays"), [("", False), ("[]", False), ('{"v": 2}', True)])
def test_a_damaged_record_is_dropped_and_a_newer_one_left(content, stays):
    first = process()
    first.keep("key", CARD)
    first.release()
    [file] = audit.path().parent.glob("open-cards/*/*.json")
    file.write_text(content)
    assert (process().adopt("key"), file.exists()) == (None, stays)


def test_an_unwritable_folder_raises_nothing():
    audit.path().parent.touch()
    cards = process()
    cards.keep("key", CARD)
    cards.forget("key")
    assert cards.abandoned() == []
