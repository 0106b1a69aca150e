"""Reasons, questions and notices in each chat: real client libraries against the stand-ins."""

import contextlib
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opencode_hook_protocol import (
    Allow,
    Block,
    PermissionRequest,
    Question,
    Questions,
    QuestionsEnded,
    TurnEnded,
)
from rig import script, wait
from rig.asker import Asker, audited
from rig.channels import configure, stored
from rig.chats import APPROVER, Discord, Slack, Telegram

STRANGER = "666"
REASON, WRITE = "Deny with a reason", "Write an answer"
MARKUP = "<!channel> @everyone <@1001> ``` *x* :smile: &amp; 😀"


def only(*services):
    return pytest.mark.parametrize("chat", services, indirect=True)


def question(text, *labels, multiple=False):
    options = [{"label": label} for label in labels]
    return Question(question=text, options=options, multiple=multiple)


def ask(asker, *questions):
    """The future of the answers."""
    asked = Questions(id=questions[0].question, session="ses_123456", questions=questions)

    def carry():
        if verdict := asker.driver.answer(asked):
            asker.driver.emit(QuestionsEnded(id=asked.id, answered=True, by="you"))
            return [list(chosen) for chosen in verdict.answers]
        return None

    threads = ThreadPoolExecutor(1)
    answers = threads.submit(carry)
    threads.shutdown(wait=False)
    return answers


def denied(chat, reason, user=APPROVER):
    return Block(f"Denied by {chat.name.title()} user {user}, who says: {reason}")


def told(chat, user, words):
    return wait(lambda: [text for to, text in chat.whispers if to == user and words in text])


@contextlib.contextmanager
def another_process(command):
    code = f"from rig.asker import Asker; Asker().ask({command!r}); input()"
    arguments, here = [sys.executable, "-c", code], Path(__file__).parent
    with subprocess.Popen(arguments, cwd=here, stdin=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_session_allow_covers_the_next_request(chat):
    with Asker() as asker:
        verdict = asker.ask("git status")
        assert chat.press(chat.card("git status"), "Allow for this session")
        assert verdict.result() == Allow()
        assert chat.card("Allowed for this session by").buttons == {}
        again = PermissionRequest(
            id="again",
            session="ses_123456",
            permission="shell",
            patterns=["git status"],
            tool="shell",
            metadata={"command": "git status", "workdir": "/work/api"},
        )
        assert asker.driver.decide(again) == Allow()
    assert len(chat.cards) == 1


def test_only_an_approvers_reason_reaches_the_agent(chat):
    with Asker() as asker:
        verdict = asker.ask("make")
        card = chat.card("make")
        assert chat.write(card, REASON, "run my script", user=STRANGER)
        assert told(chat, STRANGER, "not one of this channel's approvers")
        assert not verdict.done()
        assert chat.write(card, REASON, f"use just\n{MARKUP}")
        assert verdict.result() == denied(chat, f"use just\n{MARKUP}")
        assert chat.card("Denied by").buttons == {}
    assert ("ignored", f"{chat.name.title()} user {STRANGER}") in audited()


def test_questions_take_one_choice_several_and_free_text(chat):
    with Asker() as asker:
        one = ask(asker, question("Colour?", "Red", "Blue"))
        assert chat.press(chat.card("Colour?"), "2. Blue")
        assert one.result() == [["Blue"]]
        assert chat.card("Answered by").buttons == {}

        several = ask(asker, question("Targets?", "Linux", "BSD", "Mac", multiple=True))
        card = chat.card("Targets?")
        chat.press(card, "Done")
        assert told(chat, APPROVER, "Choose at least one")
        for label, then in [
            ("1. Linux", "✓ 1. Linux"),
            ("2. BSD", "✓ 2. BSD"),
            ("3. Mac", "✓ 3. Mac"),
            ("✓ 2. BSD", "2. BSD"),
        ]:
            assert chat.press(card, label)
            assert wait(lambda then=then: then in card.buttons)
        chat.press(card, "Done")
        assert several.result() == [["Linux", "Mac"]]

        free = ask(asker, question("Name?", "api"))
        assert chat.write(chat.card("Name?"), WRITE, MARKUP)
        assert free.result() == [[MARKUP]]


def test_two_questions_share_one_card(chat):
    with Asker() as asker:
        answers = ask(asker, question("Colour?", "Red", "Blue"), question("Size?", "S", "L"))
        card = chat.card("Colour?")
        chat.press(card, "1. Red")
        assert wait(lambda: "2. L" in card.buttons)
        assert not answers.done()
        chat.write(card, WRITE, "enormous")
        assert answers.result() == [["Red"], ["enormous"]]
    assert len(chat.cards) == 1


@pytest.mark.parametrize("count", [24, 99, 120])
def test_many_long_options_stay_within_the_limits(chat, count):
    labels = [f"{'😀' * 40} {number}" for number in range(count)]
    with Asker() as asker:
        answers = ask(asker, question("Which?", *labels))
        card = chat.card("OpenCode has a question")
        if count <= (24 if chat.name == "discord" else 99):
            [last] = [label for label in card.buttons if label.startswith(f"{count}. ")]
            chat.press(card, last)
        else:
            chat.write(card, WRITE, str(count))
        assert answers.result() == [[labels[-1]]]


def test_a_notice_rings_and_has_no_buttons(chat):
    with Asker() as asker:
        error = "credit balance is too low"
        asker.driver.emit(TurnEnded(session="ses_1", outcome="failed", error=error, text=MARKUP))
        notice = chat.card(error)
    assert "<!channel> @everyone" in notice.text
    assert (notice.buttons, notice.silent) == ({}, False)


def test_text_reaches_the_process_whose_card_it_is(chat):
    """The listener is another process, and has other approvers."""
    configure(chat, approvers=[STRANGER])
    with another_process("first"):
        first = chat.card("first")
        configure(chat)
        with Asker() as asker:
            verdict = asker.ask("second")
            longest = "😀" * 3000
            assert chat.write(chat.card("second"), REASON, longest)
            assert verdict.result() == denied(chat, longest)
        assert first.buttons
        assert chat.logins == 1


@only(Slack, Discord)
def test_a_stalled_process_holds_up_no_form_and_no_acknowledgement(chat):
    with Asker() as asker:
        asker.ask("first")
        chat.card("first")
        with another_process("second") as owner:
            card = chat.card("second")
            owner.send_signal(signal.SIGSTOP)
            assert chat.press(card, REASON, user=STRANGER)
            assert told(chat, STRANGER, "not one of this channel's approvers")
            assert chat.write(card, REASON, "no")
            owner.send_signal(signal.SIGCONT)
            assert chat.card("Denied by") is card


@only(Slack, Discord)
def test_a_form_opens_only_for_an_approver_and_an_open_request(chat):
    with Asker() as asker:
        verdict = asker.ask("make")
        card = chat.card("make")
        assert chat.press(card, REASON, user=STRANGER)
        assert told(chat, STRANGER, "not one of this channel's approvers")
        form = chat.open_form(card, REASON)
        assert form.label == "Reason for the agent"
        chat.press(card, "Allow")
        assert verdict.result() == Allow()
        assert chat.card("Allowed by")
        assert chat.submit(form, "too late")
        assert chat.press(card, REASON)
        assert wait(lambda: len(told(chat, APPROVER, "changed nothing")) == 2)
    assert chat.forms == [form]


@only(Slack, Discord)
def test_a_timeout_does_not_allow_while_a_reason_is_typed(chat):
    with Asker({"timeoutMs": 4000, "timeoutAction": "allow"}) as asker:
        verdict = asker.ask("make")
        form = chat.open_form(chat.card("make"), REASON)
        assert "unfinished" in asker.told("did not allow")
        chat.submit(form, "not now")
        assert verdict.result() == denied(chat, "not now")


@only(Slack)
def test_a_form_that_slack_refuses_opens_on_the_next_press(chat):
    with Asker() as asker:
        verdict = asker.ask("make")
        chat.triggers_expire = True
        chat.press(card := chat.card("make"), REASON)
        assert told(chat, APPROVER, "Press the button again")
        chat.triggers_expire = False
        chat.write(card, REASON, "no")
        assert verdict.result() == denied(chat, "no")


@only(Telegram)
def test_only_a_reply_in_words_to_the_card_itself_counts(chat):
    with Asker() as asker:
        verdict = asker.ask("make")
        card = chat.card("reply to this message")
        chat.say("lunch?", APPROVER, chat.settings["chat"])
        chat.reply(card, "to a colleague", to=7)
        chat.reply(card, "the same message id in another chat", chat=int(APPROVER))
        assert told(chat, APPROVER, "changed nothing")
        for text in ("one", "two", "three"):
            chat.reply(card, text, STRANGER)
        chat.reply(card, None)
        assert told(chat, APPROVER, "Only text counts")
        assert not verdict.done()
        chat.reply(card, "in words")
        assert verdict.result() == denied(chat, "in words")
    assert sorted(user for user, _ in chat.whispers) == [APPROVER, APPROVER, STRANGER]


def test_a_whole_turn_in_a_real_host_is_run_from_the_chats(box):
    with Slack() as slack, Discord() as discord, Telegram() as telegram:
        chats = slack, discord, telegram
        settings = stored(*chats)
        box.write(".config/opencode-remote-permission/channels.json", settings)
        box.configure(permission={"bash": "ask"})
        box.install("remote-permission")
        server = box.serve()
        session, twice = server.session(), box.shell("echo twice")
        questions = box.question(("Colour?", ["Red", "Blue"]), ("Size?", ["S"]))
        server.prompt(session, script(twice, twice, box.shell("touch never"), questions))
        slack.press(slack.card("echo twice"), "Allow for this session")
        discord.write(discord.card("touch never"), REASON, "leave the files alone")
        card = telegram.card("Colour?")
        telegram.press(card, "2. Blue")
        assert wait(lambda: "1. S" in card.buttons)
        telegram.reply(card, "enormous")
        first, second, refused, answered = server.results(session)
        for each in chats:
            assert each.card("OpenCode finished").buttons == {}
            assert each.faults == []
    assert "twice" in first
    assert "twice" in second
    assert "leave the files alone" in refused
    assert '"Colour?"="Blue", "Size?"="enormous"' in answered
