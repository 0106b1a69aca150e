"""remote-permission's webhook and ntfy channels over real sockets, without OpenCode."""

import os
import random
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import standardwebhooks
from click.testing import CliRunner

from opencode_hook_protocol import Allow, Block
from opencode_remote_permission import audit, store
from opencode_remote_permission.cli import main
from rig import wait
from rig.asker import Asker, audited
from rig.ntfy import Ntfy
from rig.processes import free_port
from rig.venvs import CHECKOUT
from rig.webhook import ALLOW, SECRET, Webhook, deny, post

pytestmark = pytest.mark.usefixtures("own_home")
CLI = os.path.join(os.path.dirname(sys.executable), "opencode-remote-permission")
HOOK = "the webhook"


def test_a_signed_request_is_retried_under_one_id():
    statuses = iter([503, 429, 200])
    with (
        Webhook(lambda _: (next(statuses), deny("Not now."))) as hook,
        Asker(hook.options) as asker,
    ):
        assert asker.ask(f"deploy --token abc123 {SECRET}").result() == Block("Not now.")
    assert len({each.body for each in hook.received}) == 1
    _, headers, body = hook.received[-1]
    assert standardwebhooks.Webhook(SECRET).verify(body, headers)["id"] == headers["webhook-id"]
    assert headers["Authorization"] == f"Bearer {SECRET}"
    assert re.fullmatch(r"shell: deploy --token( \[masked:\w{6}\]){2}", hook.requests()[0]["title"])
    assert audited() == [("asked", None), ("denied", HOOK)]
    assert audit.path().stat().st_mode & 0o777 == 0o600
    assert "denied     by the webhook" in CliRunner().invoke(main, ["log"]).output


def test_a_callback_needs_the_secret_and_counts_once():
    with Webhook() as hook, Asker(hook.options) as asker:
        verdict = asker.ask()
        url = hook.requests(1)[0]["callbackUrl"]
        assert post(url, ALLOW, "wrong") == post(url, ALLOW, None) == 401
        assert post(url[:-1] + "x", ALLOW) == 404
        assert post(url, {"handled": "yes", "decision": "allow"}) == 400
        assert post(url, b" " * 100_000) == 413
        assert not verdict.done()
        assert [post(url, ALLOW), post(url, deny("no"))] == [200, 410]
        assert verdict.result() == Allow()


@pytest.mark.parametrize(
    ("status", "body", "verdict"),
    [
        (202, {}, Allow()),
        (500, ALLOW, None),
        (307, ALLOW, None),
        (401, ALLOW, None),
        (201, ALLOW, None),
        (200, b"OK", None),
        (200, {"handled": True}, None),
        (200, {"handled": True, "decision": "ALLOW"}, None),
        (200, b" " * 70_000 + b'{"handled": true, "decision": "allow"}', None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_timeout_allows_only_what_was_delivered(status, body, verdict):
    options = {"timeoutMs": 1500, "timeoutAction": "allow"}
    with Webhook(lambda _: (status, body)) as hook, Asker(hook.options | options) as asker:
        assert asker.ask().result() == verdict
        assert verdict or wait(lambda: asker.driver.toasts)


def test_silence_and_an_unreachable_webhook():
    nowhere = {"webhookUrl": f"http://127.0.0.1:{free_port()}/hunter2", "timeoutMs": 600}
    # Long enough for a first try on a busy machine, and between two of the later ones.
    with Asker(nowhere | {"timeoutMs": 2500}) as asker:
        assert asker.ask().result() == Block("Nobody approved this within 2.5 s.")
        assert asker.told("Connection refused")
    assert "hunter2" not in audit.path().read_text() + "".join(asker.driver.toasts)
    release = threading.Event()
    with Webhook(lambda _: (release.wait(), (200, ALLOW))[1]) as hook:
        for options in (nowhere, hook.options | {"timeoutMs": 600}):
            with Asker(options | {"timeoutAction": "allow"}) as asker:
                assert asker.ask().result() is None
        release.set()


def test_not_handled_has_no_timeout_and_the_keyboard_has_its_head_start():
    with Webhook(lambda _: (200, {"handled": False})) as hook:
        with Asker(hook.options) as asker:
            assert asker.ask(request_id="a").result() is None
            asker.end("a", allowed=True)
        with Asker(hook.options | {"delayMs": 60_000}) as asker:
            verdict = asker.ask(request_id="b")
            assert wait(lambda: len(audited()) == 4)
            asker.end("b", allowed=False)
            assert verdict.result() is None
    assert len(hook.received) == 1
    assert audited()[1:3] == [("left", HOOK), ("allowed", "the local prompt")]


def test_two_hundred_requests_answered_twice_each_in_random_order():
    with Webhook() as hook, Asker(hook.options) as asker, ThreadPoolExecutor(16) as threads:
        verdicts = {f"job {n}": asker.ask(f"job {n}") for n in range(200)}
        answers = [(r["callbackUrl"], deny(r["patterns"][0])) for r in hook.requests(200)] * 2
        random.Random(0).shuffle(answers)
        statuses = list(threads.map(lambda answer: post(*answer), answers))
        assert sorted(statuses) == [200] * 200 + [410] * 200
        assert all(verdict.result() == Block(command) for command, verdict in verdicts.items())


def test_several_processes_take_the_next_callback_port():
    public = {
        "callbackPort": free_port() % 30_000 + 20_000,
        "callbackUrl": "https://example.com/{port}",
    }
    with (
        Webhook() as hook,
        Asker(hook.options | public) as one,
        Asker(hook.options | public | {"timeoutMs": 50_000}) as two,
    ):
        verdicts = [one.ask(), two.ask()]
        paths = [request["callbackUrl"].split("/")[3:] for request in hook.requests(2)]
        assert [post(f"http://127.0.0.1:{port}/{token}", ALLOW) for port, token in paths] == [
            200
        ] * 2
        assert [verdict.result() for verdict in verdicts] == [Allow()] * 2


def test_the_documented_receiver_answers_the_test_command(monkeypatch):
    monkeypatch.setenv("OPENCODE_PERMISSION_WEBHOOK_SECRET", SECRET)
    command = [sys.executable, CHECKOUT / "packages/remote-permission/examples/receiver.py", "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as receiver:
        try:
            url = receiver.stdout.readline().split()[-1].decode()
            os.write(receiver.stdin.fileno(), b"y\n")
            env = os.environ | {"OPENCODE_PERMISSION_WEBHOOK_URL": url}
            done = subprocess.run([CLI, "test"], env=env, capture_output=True, text=True)
        finally:
            receiver.kill()
    assert (done.stdout.splitlines()[-1], done.stderr) == ("Allowed by the webhook. It works.", "")


@pytest.fixture
def ntfy(own_home):
    with Ntfy(own_home) as server:
        typed = f"http://example.com\n{server.url}\n"
        server.setup_output = CliRunner().invoke(main, ["setup", "ntfy"], input=typed).output
        server.topic = re.search(rf"{server.url}/\S+", server.setup_output)[0]
        yield server


def test_setup_and_test_with_ntfy(ntfy):
    assert "plain http beyond this machine" in ntfy.setup_output
    assert "█" in ntfy.setup_output
    assert store.path().stat().st_mode & 0o777 == 0o600
    with subprocess.Popen([CLI, "test"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as test:
        ntfy.tap(ntfy.messages(ntfy.topic, 1)[0], "Deny")
        assert test.communicate()[0].endswith(b"Denied by ntfy. It works.\n")
    host, topic = ntfy.topic.split("/")[2:]
    assert f"ntfy://{host}/{topic}?secure=false" in ntfy.setup_output
    assert f"iOS: tap + in the app, and enter the topic {topic}" in ntfy.setup_output


def test_an_ntfy_card_is_replaced_when_it_is_answered_elsewhere(ntfy):
    with Asker() as asker:
        asker.ask(request_id="a")
        [card] = ntfy.messages(ntfy.topic, 1)
        assert card["message"].startswith("Project: /work/api\nSession: Fix the build (123456)")
        asker.end("a", allowed=True)
        closed = ntfy.messages(ntfy.topic, 2)[1]
        assert closed["title"] == "Allowed by the local prompt"
        assert closed["sequence_id"] == card["sequence_id"]
        assert "actions" not in closed
        ntfy.tap(card, "Deny")
        assert "changed nothing" in ntfy.messages(ntfy.topic, 3)[2]["message"]


def test_ntfy_survives_a_dropped_connection_and_does_not_allow_while_deaf(ntfy):
    with Asker({"timeoutMs": 3000, "timeoutAction": "allow"}) as impatient, Asker() as asker:
        verdict = asker.ask()
        [card] = ntfy.messages(ntfy.topic, 1)
        unheard = impatient.ask()
        ntfy.messages(ntfy.topic, 2)
        ntfy.__exit__()
        assert "could not be heard" in impatient.told("did not allow")
        assert not unheard.done()
        ntfy.__enter__()
        ntfy.tap(card, "Deny")
        assert verdict.result() == Block("Denied by ntfy.")


def test_a_timeout_does_not_allow_while_one_of_two_channels_is_deaf(ntfy):
    options = {"timeoutMs": 3000, "timeoutAction": "allow"}
    with Webhook() as hook, Asker(hook.options | options) as asker:
        verdict = asker.ask()
        ntfy.messages(ntfy.topic, 1)
        ntfy.__exit__()
        assert "ntfy could not be heard" in asker.told("did not allow")
        assert post(hook.requests(1)[0]["callbackUrl"], deny("No.")) == 200
        assert verdict.result() == Block("No.")


def test_setup_explains_a_bad_token():
    command = ["setup", "ntfy", "--login", "--server", "http://127.0.0.1:9"]
    assert "that is not a token" in CliRunner().invoke(main, command, input="a b\n").output


def test_the_first_channel_to_answer_closes_the_other(ntfy):
    with Webhook() as hook, Asker(hook.options) as asker:
        asker.ask()
        ntfy.messages(ntfy.topic, 1)
        assert post(hook.requests(1)[0]["callbackUrl"], ALLOW) == 200
        assert ntfy.messages(ntfy.topic, 2)[1]["title"] == "Allowed by the webhook"
