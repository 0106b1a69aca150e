"""remote-permission in the real hosts."""

import json
import random

import pytest

from rig import script, wait
from rig.asker import audited
from rig.webhook import ALLOW, SECRET, Webhook, deny, post


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook


def prepare(box, hook, **options):
    box.configure(permission={"bash": {"*": "ask", "rm *": "deny"}, "edit": "ask"})
    box.install("remote-permission", hook.options | options)


def log(box):
    return audited(box.home / ".local/state/opencode-remote-permission/audit.jsonl")


def start(server, *steps):
    session = server.session()
    server.prompt(session, script(*steps))
    return session


def test_the_webhook_answers_and_gets_the_same_on_both_hosts(box, hook):
    prepare(box, hook)
    hook.respond = lambda request: (200, deny("Use make.") if "cc" in request["title"] else ALLOW)
    box.write("project/src/a.txt", "one\n")
    task = script(box.shell("echo from the subagent"))
    server = box.serve()
    session = start(
        server,
        *map(box.shell, ["echo a && echo b", "cc x.c", "rm x", "echo a && echo b"]),
        box.file("edit", "src/a.txt", oldString="one", newString="two"),
        box.file("edit", "src/a.txt", oldString="absent", newString="x"),
        box.subagent("general", task),
    )
    ran, denied, *_ = server.results(session)
    assert ran.startswith("a\nb")
    assert "Use make." in denied
    assert "from the subagent" in box.model.results(task)[0]
    first, _, again, edit, *_ = hook.requests()
    varying = ("id", "expiresAt", "callbackUrl", "machine", "lastPrompt")
    assert {key: first[key] for key in first if key not in varying} == {
        "type": "permission",
        "sessionID": session,
        "rootSessionID": session,
        "sessionScope": "this command in this folder",
        **dict.fromkeys(["agentText", "startedBy", "startedText"], ""),
        "permission": "shell",
        "patterns": ["echo a", "echo b"],
        "metadata": {"command": "echo a && echo b", "workdir": str(box.project)},
        "truncated": False,
        "directory": str(box.project),
        "title": "shell: echo a && echo b",
    }
    assert again["id"] != first["id"]
    assert (edit["permission"], edit["patterns"], *edit["metadata"]) == (
        "edit",
        ["src/a.txt"],
        "files",
        "diff",
    )
    assert "-one\n+two" in edit["metadata"]["diff"]


def test_whoever_answers_first_wins_and_the_rest_are_withdrawn(box, hook):
    prepare(box, hook)
    server = box.serve()
    session = start(server, box.shell("echo local"))
    [request], [prompt] = hook.requests(1), wait(server.pending)
    server.reply(session, prompt["id"], "once")
    assert post(request["callbackUrl"], deny("late")) == 410
    assert "local" in server.results(session)[0]

    session = start(server, [box.shell("echo one"), box.shell("echo two")])
    first, second = hook.requests(3)[1:]
    assert post(first["callbackUrl"], deny("No.")) == 200
    assert post(second["callbackUrl"], ALLOW) == 410
    server.results(session)

    session = start(server, box.shell("echo interrupted"))
    request = hook.requests(4)[3]
    server.interrupt(session)
    assert wait(lambda: ("withdrawn", "the end of the turn") in log(box))
    assert post(request["callbackUrl"], ALLOW) == 410
    assert {entry for entry in log(box) if entry[0] not in ("asked", "late")} == {
        ("allowed", "the local prompt"),
        ("denied", "the webhook"),
        ("withdrawn", "the reject of another request in its session"),
        ("withdrawn", "the end of the turn"),
    }


def test_rules_timeouts_and_not_handled(box, hook):
    rules = [
        {"action": action, "permission": "bash", "patterns": pattern}
        for action, pattern in [("allow", "echo *"), ("deny", "curl *"), ("ask", "id *")]
    ]
    prepare(box, hook, rules=rules, timeoutMs=1500)
    hook.respond = lambda request: (
        (200, {"handled": False}) if "pwd" in request["title"] else (202, {})
    )
    server = box.serve()
    local = [start(server, box.shell(command)) for command in ("id", "pwd")]
    allowed, denied, timed_out = server.turn(
        *map(box.shell, ["echo hi", "curl x", "echo hi && ls"])
    )
    assert allowed.startswith("hi")
    assert "rule 2" in denied
    assert "Nobody approved" in timed_out
    assert sorted(request["title"] for request in hook.requests()) == [
        "shell: echo hi && ls",
        "shell: pwd",
    ]
    assert all(server.pending(session) for session in local)


def test_under_run(box, hook):
    prepare(box, hook)
    hook.respond = lambda request: (200, ALLOW if "yes" in request["title"] else deny("Not that."))
    results = box.run(box.shell("echo no"), box.shell("echo yes"))
    assert "Not that." in results[0]
    assert results[1].startswith("yes")


@pytest.mark.parametrize("major", [2])
def test_without_a_local_prompt_until_the_webhook_declines(box, hook):
    prepare(box, hook, localPrompt=False)
    server = box.serve()
    session = start(server, box.shell("echo one"), box.shell("echo two"))
    [first] = hook.requests(1)
    assert server.pending() == []
    assert post(first["callbackUrl"], ALLOW) == 200
    assert post(hook.requests(2)[1]["callbackUrl"], {"handled": False}) == 200
    server.reply(session, wait(server.pending)[0]["id"], "once")
    assert [text.strip() for text in server.results(session)] == ["one", "two"]
    assert len(hook.requests()) == 2


def test_the_agent_cannot_get_at_the_secret(box, hook):
    box.env |= {"OPENCODE_PERMISSION_WEBHOOK_URL": hook.options["webhookUrl"], "MINE": SECRET}
    box.configure(permission={"external_directory": "allow"})
    box.install("remote-permission", {"webhookSecret": SECRET})
    box.add_mcp()
    box.write("project/copy.txt", SECRET)
    environment, edit, *shown = box.serve().turn(
        box.shell("env"),
        box.file("write", box.config_file, content="{}"),
        box.file("read", box.config_file),
        ("grep", {"pattern": "webhook", "path": str(box.config_dir), "include": "opencode.json"}),
        box.shell("grep -r webhook ~/.config/opencode/*.json"),
        box.mcp("fail", text=SECRET),
    )
    assert "HOME=" in environment
    assert "WEBHOOK_URL" not in environment
    assert "Tell the person what to change" in edit
    assert ["[hidden secret]" in text for text in shown] == [True] * 4
    doctor = box.cli("opencode-remote-permission", "doctor").stdout
    assert SECRET not in "".join([environment, *shown, doctor, box.plugin_log()])
    box.run(box.subagent("general", "Read @copy.txt"))
    assert SECRET not in json.dumps(box.model.requests)


def test_a_projects_webhook_does_not_get_the_users_secret(box, hook):
    box.env["OPENCODE_PERMISSION_WEBHOOK_SECRET"] = SECRET
    box.cli("opencode-remote-permission", "install", "--project")
    entry = [
        "./python-plugins/opencode-remote-permission",
        {"webhookUrl": hook.options["webhookUrl"]},
    ]
    box.write("project/opencode.json", json.dumps({"plugin": [entry], "permission": "ask"}))
    start(box.serve(), box.shell("true"))
    assert wait(lambda: hook.received)
    assert SECRET not in repr(hook.received)
    assert "your secret is not sent there" in box.plugin_log()


def test_a_killed_worker_asks_again_under_the_same_id(box, hook):
    prepare(box, hook)
    server = box.serve()
    session = start(server, box.shell("echo survived"))
    hook.requests(1)
    server.workers()[0].kill()
    first, second = hook.requests(2)
    assert (first["id"], first["expiresAt"]) == (second["id"], second["expiresAt"])
    assert post(second["callbackUrl"], ALLOW) == 200
    assert "survived" in server.results(session)[0]


def test_two_hundred_requests_in_twenty_sessions(box, hook):
    prepare(box, hook, timeoutMs=600_000)
    server = box.serve()
    sessions = [start(server, [box.shell(f"touch {s}-{n}") for n in range(10)]) for s in range(20)]
    requests, rejected, expected = hook.requests(200), set(), set()
    random.Random(0).shuffle(requests)
    for number, request in enumerate(requests):
        allow, over = number % 15 != 14, request["sessionID"] in rejected
        assert post(request["callbackUrl"], ALLOW if allow else deny("No.")) == (
            410 if over else 200
        )
        if not allow:
            rejected.add(request["sessionID"])
        elif not over:
            expected.add(request["patterns"][0].split()[1])
    for session in sessions:
        server.results(session)
    assert {path.name for path in box.project.glob("*-*")} == expected
    assert wait(lambda: sum(event not in ("asked", "late") for event, _ in log(box)) == 200)


def test_a_remote_answer_closes_the_dialog(box, hook):
    prepare(box, hook)
    window = box.tui()
    window.submit(script(box.shell("echo $((6 * 7))-ran")))
    window.wait_for("Permission required")
    assert post(hook.requests(1)[0]["callbackUrl"], ALLOW) == 200
    assert "Permission required" not in window.wait_for("42-ran")
