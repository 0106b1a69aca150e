"""Grants, reasons, questions and notices on a real ntfy server, without OpenCode."""

import re
import subprocess

import pytest

from opencode_hook_protocol import Allow, Block, PermissionRequest, Question, TurnEnded
from opencode_remote_permission import store
from rig import wait
from rig.asker import Asker
from rig.ntfy import Ntfy
from rig.programs import conda_program
from rig.webhook import post

OPTIONS = tuple({"label": label} for label in ("Red", "Green", "Blue"))
ONE = Question(question="Which colour?", options=OPTIONS)
SEVERAL = Question(question="Which colours?", options=OPTIONS, multiple=True)


def denied(reason):
    return Block(f"Denied by the person on ntfy, who says: {reason}")


def code(card):
    """As the person reads it on the card."""
    return re.search(r"the code (\w{4}) ", card["message"])[1]


class Phone:
    def __init__(self, server, token=None):
        settings = {"server": server.url, "topic": "cards", "replyTopic": "taps", "token": token}
        store.save(store.Store.parse({"ntfy": settings}))
        self.server, self.topic, self.tap = server, f"{server.url}/cards", server.tap
        self._messages = server.watch(self.topic)

    def next(self):
        """The next message from the plugin."""
        return next(message for message in self._messages if "tags" in message)

    def write(self, text):
        assert self.server.write(self.topic, text) == 200


@pytest.fixture
def phone(own_home):
    with Ntfy(own_home) as server:
        yield Phone(server)


def test_a_session_allow_covers_the_next_request_and_the_turn_ends_in_a_notice(phone):
    with Asker() as asker:
        verdict, card = asker.ask("make"), phone.next()
        labels = [action["label"] for action in card["actions"]]
        assert labels == ["Allow", "Deny", "Allow for this session"]
        phone.tap(card, labels[2])
        assert verdict.result() == Allow()
        metadata = {"command": "make", "workdir": "/work/api"}
        again = PermissionRequest(
            session="ses_123456", permission="shell", patterns=["make"], metadata=metadata
        )
        assert asker.driver.decide(again) == Allow()
        asker.driver.emit(TurnEnded(session="ses_123456", text="Built with --token abc123xyz."))
        notice = phone.next()
    assert (notice["title"], "actions" in notice) == ("OpenCode finished after 0 s", False)
    assert notice.get("priority", 3) == 3
    assert "> Built with --token [masked" in notice["message"]
    assert phone.server.spent() == 3


def test_a_message_denies_with_its_reason_and_never_allows(phone):
    with Asker() as asker:
        verdict, card = asker.ask(), phone.next()
        allow = card["actions"][0]["body"]
        phone.write(allow)
        assert verdict.result() == denied(allow)
        closed = phone.next()
    assert closed["title"] == "Denied by the person on ntfy"
    assert closed["sequence_id"] == card["sequence_id"]
    assert phone.server.spent() == 3


def test_questions_are_answered_by_a_button_by_numbers_and_in_words(phone):
    with Asker() as asker:
        answers = asker.question(ONE)
        phone.tap(phone.next(), "2. Green")
        assert answers.result() == [["Green"]]

        answers, card = asker.question(SEVERAL), phone.next()
        assert (card["priority"], "actions" in card) == (4, False)
        phone.write("1, 3")
        assert answers.result() == [["Red", "Blue"]]
        assert phone.next()["title"] == "Answered by the person on ntfy"

        answers = asker.question(ONE, ONE)
        phone.tap(phone.next(), "1. Red")
        assert "Now answer question 2" in phone.next()["message"]
        phone.write("1,2")
        assert "Send one number, or your own words" in phone.next()["message"]
        phone.write("Mauve, bitte schön")
        assert answers.result() == [["Red"], ["Mauve, bitte schön"]]


def test_only_a_persons_new_plain_message_is_read(phone):
    phone.write("an old message")
    with Asker() as asker, Asker({"timeoutMs": 50_000}) as other:
        verdict = other.ask("first")
        late = phone.next()
        phone.tap(late, "Allow")
        verdict.result()
        verdict = asker.ask("echo 1\n" * 600)
        assert ["actions" in phone.next() for _ in range(3)] == [False, False, True]
        other.driver.emit(TurnEnded(outcome="failed", text="No."))
        assert "failed" in phone.next()["title"]
        phone.tap(late, "Deny")
        assert "changed nothing" in phone.next()["message"]
        post(phone.server.url, {"topic": "cards", "title": "Test", "message": "A test"}, None)
        assert "Send it again as plain text" in phone.next()["message"]
        phone.write("Too long.")
        assert verdict.result() == denied("Too long.")


@pytest.mark.parametrize("machines", [1, 2])
def test_with_two_processes_a_message_needs_its_code(phone, own_home, monkeypatch, machines):
    with Asker() as one, Asker({"timeoutMs": 50_000}) as two:
        first, older = one.ask("first"), phone.next()
        if machines == 2:
            monkeypatch.setenv("XDG_STATE_HOME", str(own_home / "another"))
        second, _ = two.ask("second"), phone.next()
        phone.write("For whom?")
        assert all("the card's code first" in phone.next()["message"] for _ in range(2))
        phone.write(f"{code(older).upper()} For the first.")
        assert first.result() == denied("For the first.")
        assert phone.next()["sequence_id"] == older["sequence_id"]
        assert wait(lambda: len(list(own_home.glob("**/open-cards/*/*.json"))) == 1)
        phone.write("For the only one.")
        assert second.result() == denied("For the only one.")


def test_a_message_is_read_once_although_the_line_drops(phone):
    with Asker() as asker:
        answers, _ = asker.question(ONE, ONE), phone.next()
        phone.write("1")
        phone.next()
        phone.server.__exit__()
        phone.server.__enter__()
        phone.write("3")
        assert answers.result() == [["Red"], ["Blue"]]


def test_a_token_that_cannot_read_the_cards_is_told_what_it_needs(own_home):
    settings = {"auth-file": str(own_home / "auth.db"), "auth-default-access": "deny-all"}
    with Ntfy(own_home, settings) as server:

        def admin(command, *arguments):
            line = [conda_program("ntfy") / "ntfy", command, "--config", own_home / "ntfy.yml"]
            env = {"NTFY_PASSWORD": "for-this-test"}
            done = subprocess.run([*line, *arguments], env=env, capture_output=True, check=True)
            return (done.stdout + done.stderr).decode()

        admin("user", "add", "me")
        admin("access", "me", "taps", "read-write")
        admin("access", "me", "cards", "write-only")
        admin("access", "everyone", "cards", "read-only")
        admin("access", "everyone", "taps", "write-only")
        token = re.search(r"tk_\w+", admin("token", "add", "me"))[0]
        phone = Phone(server, token)
        with Asker() as asker:
            asker.ask()
            assert asker.told("read and write both topics")
        admin("access", "me", "cards", "read-write")
        server.__exit__()
        server.__enter__()
        with Asker() as asker:
            verdict = asker.ask()
            phone.tap(phone.next(), "Allow")
            assert verdict.result() == Allow()
