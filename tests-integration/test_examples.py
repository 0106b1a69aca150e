"""Each of hook-protocol's examples, installed as its reader would, in the real hosts."""

import json

import pytest

from rig import Box, failure, script, wait
from rig.packages import EXAMPLES

SECRET = "s3cr3t-of-the-database"


def install(box, example, options=None):
    box.install_file(EXAMPLES / f"{example}.py", options)


def program(box, name, text):
    """A shell script on the host's PATH."""
    box.write(f"bin/{name}", f"#!/bin/sh\n{text}\n").chmod(0o755)
    box.env["PATH"] = f"{box.home / 'bin'}:{box.env['PATH']}"


def test_every_example_has_a_test():
    assert {f"test_{path.stem}" for path in EXAMPLES.glob("*.py")} <= set(globals())


def test_no_force_push(box):
    install(box, "no_force_push")
    commands = ["git push --force", "cd . && CI=1 git push -uf", 'sh -c "git push origin +main"']
    *blocked, prose, plain = box.run(
        *map(box.shell, [*commands, "echo git push --force", "git push origin topic"])
    )
    assert ["Never force-push here." in text for text in blocked] == [True] * 3
    assert prose.startswith("git push --force")
    assert "refspec" in plain


def test_notify_when_idle(box):
    program(box, "notify-send", 'echo "$2: $3" >> ~/notices')
    install(box, "notify_when_idle")
    notices = box.write("notices", "")
    box.run()
    assert notices.read_text() == "OpenCode has finished: done\n"
    server = box.serve()
    server.turn(box.subagent("general", script()))
    server.turn(failure("credit balance is too low"))
    session = server.session()
    server.prompt(session, script(box.question(("Which colour?", ["Red", "Blue"]))))
    assert wait(lambda: "Which colour?" in notices.read_text())
    server.interrupt(session)
    server.turn()
    assert wait(lambda: len(notices.read_text().splitlines()) >= 5)
    assert sorted(notices.read_text().splitlines()) == [
        "OpenCode has a question: Which colour?",
        "OpenCode has failed: credit balance is too low",
        *["OpenCode has finished: done"] * 3,
    ]


def test_format_after_edit(box):
    install(box, "format_after_edit", {"command": ["sed", "-i", "s/  */ /g"]})
    untidy, tidy, other, failed = box.run(
        box.file("write", "a.py", content="a  =   1\n"),
        box.file("edit", "a.py", oldString="1", newString="2"),
        box.file("write", "a.txt", content="a  b\n"),
        box.file("edit", "a.py", oldString="absent", newString="x"),
    )
    assert "a.py was then formatted" in untidy
    assert "formatted" not in tidy + other + failed
    assert (box.project / "a.py").read_text() == "a = 2\n"


def test_hide_dotenv(box):
    install(box, "hide_dotenv")
    box.add_mcp()
    box.configure(permission={"read": "allow"})
    box.write("project/.env", f'DEBUG=true\nDB_PASSWORD="{SECRET}"\n')
    box.write("project/copy.txt", SECRET)
    server = box.serve()
    results = server.turn(
        box.file("read", ".env"),
        box.shell(". ./.env; echo $DB_PASSWORD; exit 1"),
        ("grep", {"pattern": "s3cr3t"}),
        box.webfetch(box.model.page(SECRET)),
        box.mcp("echo", text=SECRET),
        box.mcp("echo", text=json.dumps({"password": SECRET})),
        box.mcp("fail", text=SECRET),
        box.file("read", f"missing-{SECRET}"),
    )
    assert ["[the value of DB_PASSWORD]" in text for text in results] == [True] * 8
    assert SECRET not in "".join(results)
    assert "DEBUG=true" in results[0]
    task = script(box.file("read", "copy.txt"))
    box.model.requests.clear()
    server.turn(box.subagent("general", f"Summarise @copy.txt {task}"))
    assert "[the value of DB_PASSWORD]" in box.model.results(task)[0]
    assert SECRET not in json.dumps(box.model.requests)


@pytest.mark.parametrize("model", ["scripted", "gpt-5"])
def test_scan_edits(major, model):
    key = "AKIA" + "X" * 16
    with Box(major, model) as box:
        install(box, "scan_edits")
        file = box.write("project/a.py", f"key = '{key}'\n")
        if model == "scripted":
            adding = box.file("write", "b.py", content=key)
            changing = box.file("edit", "a.py", oldString="key", newString=f"# {key}\nkey")
            removing = box.file("edit", "a.py", oldString=f"'{key}'", newString="env")
        else:
            adding = box.patch(f"*** Add File: b.py\n+{key}")
            changing = box.patch(f"*** Update File: a.py\n@@\n+# {key}")
            removing = box.patch(f"*** Update File: a.py\n@@\n-key = '{key}'\n+key = env")
        added, changed, _ = box.run(adding, changing, removing)
        assert "b.py holds an AWS access key" in added
        assert "a.py holds an AWS access key" in changed
        assert file.read_text() == "key = env\n"
        assert not (box.project / "b.py").exists()


def test_log_calls(box):
    install(box, "log_calls")
    box.add_mcp()
    url = box.model.page("a page")
    box.serve().turn(
        box.shell("true"),
        box.file("read", "missing.txt"),
        box.webfetch(url),
        box.mcp("echo", text="hi"),
        box.subagent("general", script(("glob", {"pattern": "*"}))),
    )
    lines = (box.home / ".local/state/opencode-tool-calls.jsonl").read_text().splitlines()
    entries = [entry for entry in map(json.loads, lines) if entry["tool"] != "execute"]
    assert [f"{entry['tool']} {entry['event']}" for entry in entries] == [
        *("shell started", "shell ended", "read started", "read failed"),
        *("webfetch started", "webfetch ended", "notes_echo started", "notes_echo ended"),
        *("subagent started", "glob started", "glob ended", "subagent ended"),
    ]
    given = {entry["tool"]: entry["arguments"] for entry in entries if "arguments" in entry}
    assert given["read"] == {"path": "missing.txt"}
    assert given["notes_echo"] == {"text": "hi"}
    assert (given["webfetch"]["url"], given["subagent"]["agent"]) == (url, "general")


def test_inject_variables(box):
    install(box, "inject_variables")
    box.env["PYTHONHOME"] = "/nowhere"
    (box.project / "api/.venv").mkdir(parents=True)
    show = 'echo "$PAGER,${PYTHONHOME-unset},$VIRTUAL_ENV,$(nice),${BASH_VERSION:+bash}"'
    server = box.serve()
    session = server.session()
    top, api = server.turn([box.shell(show), box.shell(show, workdir="api")], session=session)
    niceness = int(box.cli("nice").stdout)
    assert top.strip() == f"cat,unset,,{niceness + 7},bash"
    assert api.strip() == f"cat,unset,{box.project}/api/.venv,{niceness + 7},bash"
    server.shell(session, f"{show} > own")
    own = box.project / "own"
    assert wait(lambda: own.exists() and own.read_text()) == f",/nowhere,,{niceness},bash\n"


def test_rewrite_command(box):
    program(box, "uv", 'echo "uv ran: $*"')
    install(box, "rewrite_command")
    rewritten, prose = box.run(
        box.shell("echo é && CI=1 pip install a; pip3 list"), box.shell("echo pip install")
    )
    assert rewritten.startswith("é\nuv ran: pip install a\nuv ran: pip list\n")
    assert "pip runs as `uv pip`" in rewritten
    assert prose.strip() == "pip install"


def test_project_context(box):
    install(box, "project_context")
    box.write("project/TODO.md", "- [x] plan\n- [ ] mend the roof\n")
    server = box.serve()
    session = server.session()
    server.turn(box.shell("echo '- [ ] paint the door' >> TODO.md"), session=session)
    assert "TODO.md are:\n- [ ] mend the roof\n- [ ] paint the door" in box.model.system()
    summing_up = server.compact(session)
    assert "how far each of these has come:\n- [ ] mend the roof" in summing_up
    assert "TODO.md are" not in summing_up


def test_guard_mcp(box):
    install(box, "guard_mcp")
    box.add_mcp()
    draft, final = box.write("project/drafts/a", ""), box.write("project/final", "")
    refused, _, echoed = box.serve().turn(
        box.mcp("delete", path=str(box.project / "drafts/../final")),
        box.mcp("delete", path=str(draft)),
        box.mcp("echo", text="untouched"),
    )
    assert "Only files in drafts/ may be deleted" in refused
    assert (final.exists(), draft.exists()) == (True, False)
    assert "untouched" in echoed
