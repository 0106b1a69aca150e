"""The rig's own stand-ins, in hosts that have no plugin."""

import pytest

from rig import failure, script, wait
from rig.model import SUMMARY, text_of


def test_the_mcp_server_echoes_deletes_and_fails(box):
    box.add_mcp()
    doomed = box.write("project/doomed.txt", "")
    results = box.run(
        box.mcp("echo", text='say "hi"'),
        box.mcp("delete", path=str(doomed)),
        box.mcp("fail", text="out of ink"),
    )
    assert results == ['say "hi"', f"Deleted {doomed}", "out of ink"]
    assert not doomed.exists()


def test_a_page_is_fetched_and_the_system_prompt_is_kept(box):
    box.write("project/AGENTS.md", "Indent with tabs.")
    assert box.run(box.webfetch(box.model.page("A page."))) == ["A page."]
    assert "Indent with tabs." in box.model.system()


@pytest.mark.parametrize("multiple", [False, True])
def test_a_question_is_answered_or_dismissed(box, multiple):
    server = box.serve()
    session = server.session()
    call = box.question(("Colour?", ["Red", "Blue"]), ("Why?", ["Taste"]), multiple=multiple)
    colours = ["Red", "Blue"] if multiple else ["Red"]

    server.prompt(session, script(call))
    [asked] = wait(lambda: server.questions(session))
    server.answer(asked, colours, ["my own words"])
    [result] = server.results(session)
    assert f'"Colour?"="{", ".join(colours)}", "Why?"="my own words"' in result

    server.prompt(session, script(call, box.shell("echo next")))
    [asked] = wait(server.questions)
    server.dismiss(asked)
    assert server.results(session) == []
    assert server.questions() == []


def test_a_failure_ends_the_turn_without_a_retry(box):
    steps = box.shell("echo first"), failure("credit balance is too low"), box.shell("echo never")
    assert box.run(*steps) == ["first\n"]
    assert len(box.model.requests) == 2
    assert "credit balance is too low" in box.log()


def test_a_compaction_puts_the_summary_before_the_next_turn(box):
    server = box.serve()
    session = server.session()
    for word in ("first", "second"):
        server.turn(box.shell(f"echo {word}-output"), session=session)
        assert f"{word}-output" in server.compact(session)
    assert server.turn(box.shell("echo after"), session=session) == ["after\n"]
    _, request = box.model.requests[-1]
    assert any(SUMMARY in text_of(message) for message in request["messages"])


def test_the_person_runs_a_command(box):
    server = box.serve()
    server.shell(server.session(), "touch made")
    assert wait((box.project / "made").exists)
