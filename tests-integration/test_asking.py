"""What a plugin that asks elsewhere is told, and when its answer counts, in the real hosts."""

import json
from pathlib import Path

import pytest

from rig import say, script, wait


@pytest.fixture(autouse=True)
def asking(box):
    box.configure(permission={"bash": {"*": "ask", "rm *": "deny"}})
    box.install_file(Path(__file__).parent / "plugins" / "asking.py")


def told(box, hook, count=0):
    """What this hook was given, once that is at least `count` things."""

    def read():
        file = box.project / "told.jsonl"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [entry for entry in map(json.loads, lines) if entry["hook"] == hook]

    assert wait(lambda: len(read()) >= count)
    return read()


def echo(box, *words):
    return [box.shell(f"echo {word}") for word in words]


def run(box, *arguments, steps):
    prompt = script(*steps)
    box.spawn("run", *arguments, "--title", "t", prompt).wait(60)
    return box.model.results(prompt)


def test_requests_and_questions_say_why_they_are_asked(box):
    server = box.serve()
    session = server.session()
    task = script([say("In the subagent."), *echo(box, "yes")])
    prompt = script(
        [say("x" * 5000 + " First, a check."), *echo(box, "yes")],
        *echo(box, "yes again"),
        [say("Which one?"), box.question(("Colour?", ["Red", "Blue"]))],
        box.subagent("general", task),
    )
    prompt = "p" * 3999 + "\N{ROCKET} " + prompt
    server.prompt(session, prompt)
    server.results(session)
    first, second, inner = told(box, "remote")
    [question] = told(box, "answer")
    assert first["agent_text"] == "First, a check."  # without the long word that the limit cuts
    words = [each["agent_text"] for each in (second, question, inner)]
    assert words == ["", "Which one?", "In the subagent."]
    for each in first, question, inner:
        assert (each["root_session"], each["started_by"], each["started_text"]) == (session, "", "")
        assert each["last_prompt"] == prompt[:3999] + "\N{REPLACEMENT CHARACTER}"
        assert all(each[key] for key in ("token", "asked_at", "session_title"))
    decided = told(box, "decide")[-1]
    assert decided["session"] == inner["session"] != session
    assert (decided["root_session"], decided["last_prompt"], decided["agent_text"]) == (
        session,
        "",
        "",
    )
    subagent, whole = told(box, "ended", 2)
    assert subagent["root_session"] == whole["root_session"] == session
    assert whole["seconds"] > subagent["seconds"] > 0

    box.stop()  # the person's prompt is now only in the history
    message = script(*echo(box, "yes"))
    box.serve().command(session, "send", message)
    sent = told(box, "remote", 4)[-1]
    assert (sent["started_by"], sent["started_text"]) == ("asking", message)
    assert sent["last_prompt"] == first["last_prompt"]


def test_a_run_waits_for_the_plugins_and_for_nothing_else(box):
    """On 2.x this run goes through the shared service."""
    task = script(*echo(box, "yes inside"))
    steps = [*echo(box, "ruled-in", "ruled-out", "yes", "no"), box.shell("rm x")]
    steps += [echo(box, "ruled-out", "slow"), box.subagent("general", task), *echo(box, "nobody")]
    results = run(box, steps=[*steps, *echo(box, "crash")])
    expected = ["ruled-in\n", "Ruled out.", "yes\n", "Not that.", "", "Ruled out.", "slow\n"]
    assert [
        text for text, result in zip(expected, results, strict=False) if text in result
    ] == expected
    assert "yes inside" in box.model.results(task)[0]
    assert all(request["held"] for request in told(box, "remote"))
    assert "rm x" not in str(told(box, "decide"))
    if box.major == 1:  # its own reject ends the turn
        assert len(results) == 8
        assert told(box, "ended")[-1]["outcome"] == "finished"
    else:
        assert ["cannot ask the user" in result for result in results[8:]] == [True, True]


@pytest.mark.parametrize("major", [2])
def test_a_run_is_known_by_its_directory_and_its_questions_go_to_nobody(box):
    prompt = box.write("prompt", script(box.question(("Colour?", ["Red"])), *echo(box, "yes")))
    box.cli("sh", "-c", '"$0" run --title t < "$1"', box.binary, prompt)
    question, allowed = box.model.results()
    assert "cannot ask the user" in question
    assert told(box, "answer") == []
    assert allowed.startswith("yes")


def test_a_run_in_auto_mode_approves_only_what_nobody_answers(box):
    denied, ruled, approved = run(box, "--auto", steps=echo(box, "no", "ruled-out", "nobody"))
    assert "Not that." in denied
    assert "Ruled out." in ruled
    assert approved.startswith("nobody")


@pytest.mark.parametrize("major", [1])
def test_a_run_ends_after_a_failure_and_says_when_denies_end_it(box):
    assert run(box, steps=echo(box, "crash", "yes")) == []
    assert run(box, steps=[echo(box, "no", "no more"), *echo(box, "yes")]) == []
    failure, cut = told(box, "ended", 2)
    assert (failure["outcome"], cut["outcome"]) == ("finished", "failed")
    assert "parallel calls" in cut["error"]


@pytest.mark.parametrize("major", [1])
def test_a_run_that_cannot_be_held_rejects_as_it_would_alone(box):
    """A JavaScript plugin stands in for a host whose `Request` cannot be replaced."""
    fixed = """export default { id: "fixed", server: async () => {
      const real = Request
      Object.defineProperty(globalThis, "Request", { get: () => real, set() {} })
      return {}
    } }"""
    box.configure(plugin=[str(box.write("fixed/index.js", fixed)), *box.config()["plugin"]])
    assert run(box, steps=echo(box, "yes")) == []
    assert told(box, "remote") == []
    assert "could not be made to wait" in box.log()


def test_a_deny_among_parallel_calls_lets_the_turn_go_on(box):
    server = box.serve()
    parallel = [*echo(box, "no"), box.shell("touch sibling")]
    server.prompt(server.session(), script(parallel, *echo(box, "yes")))
    told(box, "ended", 1)
    denied, _, after = box.model.results()
    assert "Not that." in denied
    assert after.startswith("yes")
    assert not (box.project / "sibling").exists()
    assert [turn["outcome"] for turn in told(box, "ended")] == ["finished"]

    session = server.session()  # the person's own reject still ends it
    server.prompt(session, script(echo(box, "one", "two"), *echo(box, "yes")))
    told(box, "remote", 5)
    server.reply(session, server.pending(session)[0]["id"], "reject")
    assert told(box, "ended", 2)[-1]["outcome"] != "failed"
    assert len(told(box, "remote")) == 5


def test_a_window_in_auto_mode_is_held_or_nobody_is_asked(box):
    window = box.tui("--auto")
    window.submit(script())
    assert wait(lambda: any(w["session"] for p in told(box, "presence") for w in p["windows"]))
    told(box, "ended", 1)
    prompt = script(*echo(box, "no"))
    window.submit(prompt)
    told(box, "ended", 2)
    [result] = box.model.results(prompt)
    if box.major == 1:
        assert (result.strip(), told(box, "remote")) == ("no", [])
        assert "Turn auto-approve off" in box.plugin_log()
    else:
        assert "Not that." in result


@pytest.mark.parametrize("major", [2])
def test_auto_mode_from_the_settings_is_learned_and_the_person_told(box):
    (box.config_dir / "cli.json").write_text('{"session": {"permissions": "autoaccept"}}')
    box.tui().submit(script(*echo(box, "one", "two", "three")))
    told(box, "ended", 1)
    assert not [each for each in told(box, "remote") if each["patterns"] != ["echo one"]]
    assert '"localPrompt": false' in box.plugin_log()
