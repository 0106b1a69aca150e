"""remote-permission's timeouts in the real hosts."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from rig import script, wait
from rig.processes import free_port
from rig.webhook import ALLOW, Webhook, post

PROMPT = "Permission required"


@pytest.fixture
def hook(box):
    box.configure(permission={"bash": "ask"})
    with Webhook() as hook:
        yield hook


def begin(server, command):
    session = server.session()
    server.prompt(session, script(server.box.shell(command)))
    return session


def undo_the_install_of_presence(box):
    """What `pip install -U` leaves: no entry in tui.json, and the last release's manifest."""
    (box.config_dir / "tui.json").unlink()
    file = box.config_dir / "python-plugins/opencode-remote-permission/manifest.json"
    manifest = json.loads(file.read_text())
    manifest["topics"].remove("event.presence")
    file.write_text(json.dumps(manifest | {"wire": 0}))


def test_by_default_only_a_prompt_that_no_window_shows_times_out(box, hook):
    box.install("remote-permission", hook.options)
    listed = (box.config_dir / "tui.json").read_text()
    undo_the_install_of_presence(box)
    upgraded = box.tui()
    upgraded.submit(script(box.shell("touch first"), box.shell("touch second")))
    upgraded.wait_for(PROMPT)

    box.write(box.config_dir / "tui.json", listed)
    window = box.tui()
    window.submit(script(box.subagent("general", script(box.shell("touch delegated")))))
    window.wait_for(PROMPT)

    # This prompt is the last to open, so once it has timed out, the others' 60 s have passed too.
    hook.requests(2)
    server = box.serve()
    assert "Nobody approved this within 60 s" in server.results(begin(server, "true"), 120)[0]

    upgraded.keys("Enter")
    assert wait((box.project / "first").exists)
    assert not (box.project / "second").exists()
    _, delegated, unseen, *_ = hook.requests()
    assert post(delegated["callbackUrl"], ALLOW) == 200
    assert wait((box.project / "delegated").exists)
    soon = datetime.now(UTC) + timedelta(hours=1)
    expiries = [datetime.fromisoformat(each["expiresAt"]) for each in (unseen, delegated)]
    assert expiries[0] < soon < expiries[1]


def test_a_configured_timeout_warns_and_says_what_it_did(box, hook):
    box.install("remote-permission", hook.options | {"timeoutMs": 8000})
    window = box.tui()
    window.submit(script(box.shell("touch first"), box.shell("touch second")))
    assert PROMPT in window.wait_for('Timeout in 4 s: "shell: touch first"')
    window.wait_for('The timeout denied "shell: touch first"')
    assert not (box.project / "first").exists()


@pytest.mark.parametrize("major", [2])
def test_a_held_requests_card_still_answers_its_prompt(box, hook):
    options = {"localPrompt": False, "timeoutAction": "ask", "timeoutMs": 500}
    box.install("remote-permission", hook.options | options)
    server = box.serve()
    session = begin(server, "echo remote")
    assert wait(server.pending)
    assert post(hook.requests(1)[0]["callbackUrl"], ALLOW) == 200
    assert "remote" in server.results(session)[0]

    session = begin(server, "echo local")
    server.reply(session, wait(server.pending)[0]["id"], "once")
    assert "local" in server.results(session)[0]
    _, second = hook.requests(2)
    assert post(second["callbackUrl"], ALLOW) == 410


def test_a_timeout_does_not_allow_after_a_stop_or_a_restart(box, hook):
    box.install("remote-permission", hook.options | {"timeoutAction": "allow", "timeoutMs": 3000})
    server = box.serve()
    assert "quiet" in server.turn(box.shell("echo quiet"))[0]

    session = begin(server, "echo stopped")
    request = hook.requests(2)[1]
    [worker] = server.workers()
    worker.suspend()
    wait(lambda: False, 4)
    worker.resume()
    assert wait(lambda: "was paused during the wait" in box.plugin_log())
    assert post(request["callbackUrl"], ALLOW) == 200
    assert "stopped" in server.results(session)[0]

    session = begin(server, "echo restarted")
    hook.requests(3)
    worker.kill()
    assert wait(lambda: "was restarted during the wait" in box.plugin_log())
    server.reply(session, server.pending()[0]["id"], "once")
    assert "restarted" in server.results(session)[0]


def test_the_desktop_app_counts_as_a_window(box, hook):
    box.env["OPENCODE_CLIENT"] = "desktop"
    box.install("remote-permission", hook.options)
    begin(box.serve(), "true")
    expiry = datetime.fromisoformat(hook.requests(1)[0]["expiresAt"])
    assert expiry > datetime.now(UTC) + timedelta(hours=1)


@pytest.mark.parametrize("major", [2])
def test_a_reload_hands_the_callback_port_over(box, hook):
    port = free_port() % 30_000 + 20_000
    options = hook.options | {"callbackPort": port, "callbackUrl": f"http://127.0.0.1:{port}"}
    box.install("bash-guard")  # which keeps the worker alive
    box.install("remote-permission", options)
    server = box.serve()
    hook.respond = lambda _: (200, ALLOW)
    server.turn(box.shell("true"))
    with Webhook() as other:
        box.install("remote-permission", options | other.options)
        assert wait(lambda: begin(server, "true") and wait(lambda: other.received, 1))
        assert post(other.requests()[0]["callbackUrl"], ALLOW) == 200
