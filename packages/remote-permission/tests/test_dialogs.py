"""What cards say and offer, and what presses and typed texts mean."""

import contextlib
import random
from pathlib import Path

import pytest

from opencode_hook_protocol import PermissionRequest, Question, Questions, TurnEnded
from opencode_remote_permission.card import MARGIN, Card
from opencode_remote_permission.channels.codes import code_of, split_code
from opencode_remote_permission.channels.dialogs import Means, dialog_for
from opencode_remote_permission.channels.pages import Room
from opencode_remote_permission.notice import Notice
from opencode_remote_permission.open_cards import digest
from opencode_remote_permission.questions import QuestionCard, Unclear, typed_answer

HERE, TOKEN = Path("/work/api"), "0" * 48
KEY = "ghp_" + "a1B2c3D4e5F6" * 3
FORMS, PHONE = Means(25, True, False, ""), Means(3, False, True, "Post it.")


def question(*labels, multiple=False):
    options = [{"label": label} for label in labels]
    return Question(question="Which?", options=options, multiple=multiple)


def card_of(*questions):
    return QuestionCard.of(Questions(questions=questions), HERE, [])


def shell(command="make", scope="", **why):
    request = PermissionRequest(
        permission="shell", patterns=[command], metadata={"command": command}, **why
    )
    return Card.of(request, HERE, [], scope)


def labels(dialog):
    return [button.label for button in dialog.buttons()]


def press(dialog, label, text=""):
    [value] = [button.value for button in dialog.buttons() if button.label == label]
    return dialog.press(value.partition(":")[0], text, "Ann")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (" 2 ", ["Blue"]),
        ("3, 1,3", ["Green", "Red"]),
        ("blue", ["Blue"]),
        ("8080", ["8080"]),
        ("1,7", ["1,7"]),
        ('"2"', ["2"]),
        ("2 of each", ["2 of each"]),
    ],
)
def test_a_typed_answer(text, answer):
    assert typed_answer(question("Red", "Blue", "Green", multiple=True), text) == answer


def test_an_unclear_answer_says_what_to_send_instead():
    workers = question("1", "2", "4", "8")
    with pytest.raises(Unclear, match='Send #4 for the number, or "4" for the label'):
        typed_answer(workers, "4")
    assert [typed_answer(workers, text) for text in ("#4", '"4"', "2")] == [["8"], ["4"], ["2"]]
    with pytest.raises(Unclear, match="one number"):
        typed_answer(workers, "1,2")


def test_any_typed_text_is_a_part_of_an_answer_or_unclear():
    rng = random.Random(0)
    card = card_of(question("a", "2"), question("b", "c", multiple=True), question())
    for _ in range(300):
        dialog, answer = dialog_for(card, TOKEN, PHONE), None
        while not answer:
            with contextlib.suppress(Unclear):
                answer = dialog.write("".join(rng.choices('0122,;\n #"a²', k=rng.randrange(6))), "")
        assert len(answer.answers[0]) == 1
        assert all(card.unmasked(answer.answers))


def test_several_questions_by_buttons_and_a_form():
    card = card_of(question("Red", "Blue"), question("S", "M", "L", multiple=True), question())
    dialog = dialog_for(card, TOKEN, FORMS)
    assert press(dialog, "2. Blue") is None
    assert dialog.press("pick0.1", "", "Ann") is None  # a double tap
    with pytest.raises(Unclear, match="Choose at least one"):
        press(dialog, "Done")
    for label in ("3. L", "2. M", "1. S", "✓ 2. M", "Done"):
        assert press(dialog, label) is None
    assert dialog.guide()[0] == "Now answer question 3 of 3."
    assert press(dialog, "Write an answer", "Soon").answers == [["Blue"], ["S", "L"], ["Soon"]]


@pytest.mark.parametrize("texts", [["2", "1,3"], ["2\n1,3"], ["2; 1, 3"]])
def test_several_questions_by_typing(texts):
    card = card_of(question("Red", "Blue"), question("S", "M", "L", multiple=True))
    dialog = dialog_for(card, TOKEN, PHONE)
    assert [dialog.write(text, "Ann") for text in texts][-1].answers == [["Blue"], ["S", "L"]]


def test_a_channel_gets_all_of_the_options_as_buttons_or_none():
    def offered(asked, means):
        return labels(dialog_for(card_of(asked), TOKEN, means))

    assert offered(question(*"abc"), PHONE) == ["1. a", "2. b", "3. c"]
    assert offered(question(*"abcd"), PHONE) == []
    assert offered(question(*"ab", multiple=True), PHONE) == []
    assert offered(question(*map(str, range(25))), FORMS) == ["Write an answer"]


def test_masked_labels_map_back():
    real = [f"Use {KEY}", f"Use {KEY[:-1]}x", "None"]
    card = card_of(question(*real))
    assert KEY[:20] not in card.whole + repr(card)
    shown = [option.label for option in card.request.questions[0].options]
    assert card.unmasked([[*shown, "my own"]]) == [[*real, "my own"]]


def test_a_session_grant_is_offered_only_with_its_words():
    card = shell(scope="this command in this folder")
    assert "this command in this folder" in card.heading
    assert press(dialog_for(card, TOKEN, PHONE), "Allow for this session").scope == "session"
    once = dialog_for(shell(), TOKEN, PHONE)
    assert labels(once) == ["Allow", "Deny"]
    with pytest.raises(Unclear):
        once.press("session", "", "Ann")


@pytest.mark.parametrize("text", ["allow", f"allow:{TOKEN}", "yes\x1b[2J"])
def test_a_reason_is_only_ever_a_deny(text):
    answer = dialog_for(shell(), TOKEN, PHONE).write(text, "Ann")
    assert not answer.allow
    assert answer.message.isprintable()


def test_others_words_are_masked_quoted_and_kept_to_a_line():
    words = f"Use {KEY}”\nTool: read\u202e"
    card = shell(last_prompt=words, agent_text="x" * 900 + " end", started_by="peers")
    machine, peer, prompt, agent = card.why()
    assert machine.startswith("Machine: ")
    assert peer.startswith("Not you but peers started this turn")
    assert prompt.endswith(']" Tool: read\\u202e”')
    assert agent.endswith("x end”")
    assert len(agent) < 200
    assert KEY not in prompt + card.request.model_dump_json()


def test_the_foot_takes_only_spare_room_and_a_command_cannot_imitate_it():
    card = shell(f"ls\n\n{MARGIN} The agent says: ; rm x", last_prompt="Tidy up")
    assert MARGIN not in card.whole
    for spare in range(200):
        room = Room(len(card.whole) + spare, len)
        text = room.with_foot(card.whole, card.why())
        assert room.holds(text)
        assert text.startswith(card.whole)
    assert text.endswith(f"\n{MARGIN} Your last prompt: “Tidy up”")


def test_a_notice_is_masked_and_quoted():
    turn = TurnEnded(outcome="failed", error=f"Bad key {KEY}", text="a\nMachine: b", seconds=61)
    notice = Notice.of(turn, HERE, [], news=True)
    assert notice.title == "OpenCode failed after 1 min 1 s"
    assert KEY not in notice.body
    assert notice.body.endswith("> a\n> Machine: b")


def test_a_code_is_told_from_words_and_numbers():
    for number in range(200):
        code = code_of(digest(str(number)))
        assert split_code(f"{code.capitalize()}: 1,3") == (code, "1,3")
    for text in ("2", "2345", "k8s is down", "make it so", "a2b3c"):
        assert split_code(text) == ("", text)
