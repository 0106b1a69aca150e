import json
import re

from rig import Box, script, wait


def refusal(result):
    """2.x wraps an error's text in JSON."""
    return json.loads(result)["error"]["message"] if result.startswith('{"error"') else result


def suggestion(result):
    tool, arguments = re.search(r"(\w+) (\{.*\})", refusal(result)).groups()
    return tool, json.loads(arguments)


def test_each_suggested_call_works_as_spelled(box):
    box.install("bash-guard")
    notes = box.write("project/api/notes.txt", "one\ntwo\nthree\n")
    server = box.serve()
    expected = {
        "cat api/notes.txt": "3: three",
        "sed -n 2,2p api/notes.txt": "2: two",
        "grep -rni 'TW\\(o\\|x\\)' api | head": "two",
        "find . -name '*.txt' | sort": "notes.txt",
        "cd api && pwd": str(notes.parent),
        "sed -i s/three/3/ api/notes.txt": "",
    }
    refusals = server.turn(*map(box.shell, expected))
    assert all("# confirm" in text for text in refusals)
    assert "three" in notes.read_text()
    results = server.turn(*map(suggestion, refusals))
    for wanted, result in zip(expected.values(), results, strict=True):
        assert wanted in result
    assert notes.read_text() == "one\ntwo\n3\n"
    forced, piped = server.turn(
        box.shell("cat api/notes.txt  # Confirm"), box.shell("echo hay | grep hay")
    )
    assert forced.startswith("one\ntwo")
    assert piped.startswith("hay")


def test_only_tools_that_the_agent_has_are_suggested(major):
    with Box(major, "gpt-5") as box:
        box.install("bash-guard")
        box.configure(agent={"build": {"permission": {"grep": "deny"}}})
        notes = box.write("project/notes.txt", "one\n")
        edited, searched, read = box.run(
            *map(box.shell, ["sed -i s/one/two/ notes.txt", "grep two notes.txt", "cat notes.txt"])
        )
        assert "# confirm" not in edited
        assert notes.read_text() == "two\n"
        assert searched.startswith("two")
        assert suggestion(read)[0] == "read"


def test_a_subagent_is_guarded(box):
    box.install("bash-guard")
    task = script(box.shell("cat notes.txt"))
    box.run(box.subagent("general", task))
    assert "# confirm" in box.model.results(task)[0]


def test_warn_runs_the_command_and_appends_the_advice(box):
    box.install("bash-guard", {"mode": "warn", "rules": {"whoami": "Use id.", "cd": False}})
    box.write("project/notes.txt", "the notes\n")
    warned, custom, off = box.run(*map(box.shell, ["cat notes.txt", "whoami", "cd .git && true"]))
    assert warned.startswith("the notes")
    assert suggestion(warned)[0] == "read"
    assert "Use id." in custom
    assert "workdir" not in off


def test_in_the_window(box):
    box.install("bash-guard")
    window = box.tui()
    window.submit(script(box.shell("cat notes.txt")))
    window.wait_for("cat notes.txt")
    assert "# confirm" in wait(box.model.results)[0]
