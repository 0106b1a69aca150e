"""The plugin from its hooks to a channel, with a bot that keeps its messages in memory."""

import asyncio
import json
import queue
import re
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from opencode_hook_protocol import (
    Allow,
    Answers,
    PermissionEnded,
    PermissionRequest,
    Questions,
    QuestionsEnded,
    TurnEnded,
)
from opencode_hook_protocol.testing import Driver
from opencode_remote_permission import audit, store
from opencode_remote_permission.channels import telegram
from opencode_remote_permission.channels.cards import WHICH_CARD
from opencode_remote_permission.channels.chat import ChatChannel
from opencode_remote_permission.channels.codes import code_of
from opencode_remote_permission.channels.pages import Room
from opencode_remote_permission.plugin import RemotePermission

KEY = "ghp_" + "a1B2c3D4e5F6" * 3
PATIENCE = 20
COLOUR = {"question": "Which colour?", "options": [{"label": "Red"}, {"label": "Blue"}]}


class Bot(ChatChannel):
    name = "Bot"
    room = Room(2000, len)
    how_to_write = "Start with {code}."

    def __init__(self, settings, tickets, sent):
        super().__init__(settings, settings.token.get_secret_value(), tickets)
        self.sent = sent

    async def hold_line(self):
        await self.switchboard.opened()
        await asyncio.Event().wait()

    async def post(self, key, page, buttons):
        self.sent.put(Message(self, key, page, buttons))
        return key

    async def edit(self, message, page, buttons=()):
        self.sent.put(Message(self, message, page, buttons, edited=True))

    async def upload(self, key, name, content):
        raise AssertionError("nothing here is long")


class Message:
    def __init__(self, bot, key, page, buttons, edited=False):
        self.edited = edited
        self.bot, self.key, self.title, self.text = bot, key, page.title, page.text
        self.buttons = {button.label: button.value for button in buttons}
        self.loop = asyncio.get_running_loop()

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(PATIENCE)

    def press(self, label):
        return self.run(self.bot.deal_with(self.buttons[label], "1"))

    def reply(self, text, user="1"):
        return self.run(self.bot.deal_with_reply(self.key, user, text))

    def post_beside(self, text):
        codes = {code_of(shown.key) for shown in list(self.bot._shown.values())}
        return self.run(self.bot.written(text, "Bot", codes))


class Host:
    def __init__(self, options, directory, sent):
        self.driver = Driver(RemotePermission, options, directory)
        self.threads, self.sent = ThreadPoolExecutor(), sent

    def next(self):
        return self.sent.get(timeout=PATIENCE)

    def ask(self, request, winner="you"):
        def carry():
            verdict = self.driver.remote(request)
            self.driver.emit(PermissionEnded(id=request.id, allowed=verdict == Allow(), by=winner))
            return verdict

        return self.threads.submit(carry), self.next()

    def question(self, *questions, **fields):
        asked = Questions(id="q", session="s", asked_at=time.time(), questions=questions, **fields)

        def carry():
            if verdict := self.driver.answer(asked):
                self.driver.emit(QuestionsEnded(id="q", answered=True, by="you"))
            return verdict

        return self.threads.submit(carry)


@pytest.fixture
def start(tmp_path, monkeypatch):
    for kind in ("STATE", "CONFIG"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / kind))
    settings = store.TelegramSettings(token=secrets.token_hex(8), chat="5", approvers=["1"])
    store.save(store.Store(telegram=settings))
    sent, hosts = queue.Queue(), []
    monkeypatch.setattr(telegram, "create", lambda *given: Bot(*given, sent))

    def start(**options):
        hosts.append(Host(options, tmp_path, sent))
        return hosts[-1]

    yield start
    for host in hosts:
        host.driver.stop()
        host.threads.shutdown()


def shell(command="make"):
    return PermissionRequest(
        id=secrets.token_hex(4),
        session="s",
        asked_at=time.time(),
        permission="shell",
        patterns=[command],
        metadata={"command": command},
    )


def records(event):
    return [each for each in map(json.loads, audit.latest(100)) if each["event"] == event]


def test_a_session_grant_covers_later_requests_and_those_that_are_open(start):
    host = start()
    (first, card), (twin, _), (other, _) = map(host.ask, [shell(), shell(), shell("ls")])
    assert card.press("Allow for this session") == ""
    assert first.result(PATIENCE) == twin.result(PATIENCE) == Allow()
    assert not other.done()
    assert host.driver.decide(shell()) == Allow()
    titles = {host.next().title, host.next().title}
    assert "Allowed for this session by Bot user 1" in titles
    assert [each["by"] for each in records("allowed") if "scope" in each] == ["Bot user 1"]


def test_a_grant_that_lost_to_the_local_prompt_is_not_kept(start):
    host = start()
    _, card = host.ask(shell(), winner="person")
    assert "already ended" in card.press("Allow for this session")
    assert host.driver.decide(shell()) is None


def test_only_an_approvers_reason_counts_and_the_log_masks_it(start):
    verdict, card = start().ask(shell())
    assert "not one of" in card.reply("No.", user="2")
    assert card.reply(f"Use {KEY}\n" + "x" * 9000) == ""
    reason = verdict.result(PATIENCE).reason
    assert reason.startswith(f"Denied by Bot user 1, who says: Use {KEY}\n")
    assert len(reason) < 4200
    assert "Use [masked:" in records("denied")[0]["reason"]


def test_a_message_is_never_guessed_to_a_card(start):
    host = start()
    (first, card), (second, _) = host.ask(shell()), host.ask(shell("ls"))
    code = re.search(r"Start with (\w+)", card.text)[1]
    assert card.post_beside("No.") == WHICH_CARD
    assert card.post_beside(f"{code} No.") == ""
    assert first.result(PATIENCE).reason.endswith("says: No.")
    assert host.next().title == "Denied by Bot"
    assert card.post_beside(f"{code} Again.") == WHICH_CARD
    assert card.post_beside("Nor this.") == ""
    assert second.result(PATIENCE).reason.endswith("says: Nor this.")


def test_questions_outlast_the_permissions_timeout_and_the_card_follows_them(start):
    host = start(timeoutMs=1)
    verdict = host.question(COLOUR, {"question": "Why?"}, last_prompt="Paint it")
    card = host.next()
    assert "Your last prompt: “Paint it”" in card.text
    card.press("2. Blue")
    assert "Now answer question 2 of 2." in host.next().text
    card.reply("It is calm")
    assert verdict.result(PATIENCE) == Answers([["Blue"], ["It is calm"]])
    assert host.next().title == "Answered by Bot user 1"


def test_the_local_dialog_closes_the_card(start):
    host = start()
    verdict, card = host.question(COLOUR), host.next()
    host.driver.emit(QuestionsEnded(id="q", answered=False, by="person"))
    assert verdict.result(PATIENCE) is None
    assert host.next().title == "Dismissed by the local prompt"
    assert "already ended" in card.press("1. Red")


def test_a_question_times_out_if_that_is_asked_for(start):
    [[words]] = start(questionTimeoutMs=50).question(COLOUR).result(PATIENCE).answers
    assert words.startswith("Nobody answered within 0.05 s.")


def test_a_restarted_worker_takes_over_a_questions_card(start):
    first, token = start(), "7" * 48
    first.question(COLOUR, COLOUR, token=token)
    card = first.next()
    card.press("2. Blue")
    assert "Now answer question 2 of 2." in first.next().text
    first.driver.plugin._lease.release()  # as a kill does, this leaves the card open
    second = start()
    verdict = second.question(COLOUR, COLOUR, token=token)
    redrawn = second.next()
    assert (redrawn.key, redrawn.edited) == (card.key, True)
    assert "Now answer question 1 of 2." in redrawn.text
    redrawn.reply("1; 2")
    assert verdict.result(PATIENCE) == Answers([["Red"], ["Blue"]])
    assert second.next().title == "Answered by Bot user 1"


@pytest.mark.parametrize(
    ("turn", "options", "count"),
    [
        ({"outcome": "failed"}, {}, 1),
        ({"seconds": 61}, {}, 1),
        ({"seconds": 59}, {}, 0),
        ({"seconds": 61, "outcome": "interrupted"}, {}, 0),
        ({"outcome": "failed", "parent": "s"}, {}, 0),
        ({"seconds": 61}, {"events": ["permission", "failed"]}, 0),
    ],
)
def test_which_turns_send_a_notice(start, turn, options, count):
    host = start(**options)
    host.driver.emit(TurnEnded(**turn))
    assert host.sent.qsize() == count


def test_a_short_turn_sends_one_notice_after_a_remote_answer(start):
    host = start()
    host.ask(shell())[1].press("Allow")
    host.next()
    for _ in range(2):
        host.driver.emit(TurnEnded(session="s", text="Built."))
    assert host.next().text.endswith("> Built.")
    assert host.sent.empty()
