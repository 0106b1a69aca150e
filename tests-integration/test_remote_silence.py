"""What remote-permission makes of silence, over real sockets and without OpenCode."""

import re
import socket
import threading

import psutil
import pytest
from click.testing import CliRunner

from opencode_hook_protocol import Allow, Block, Presence
from opencode_remote_permission.cli import main
from rig import wait
from rig.asker import Asker
from rig.ntfy import Ntfy
from rig.processes import free_port
from rig.webhook import ALLOW, Webhook, post

pytestmark = pytest.mark.usefixtures("own_home")
ALLOWING = {"timeoutMs": 3000, "timeoutAction": "allow"}


def subscribe(server):
    output = CliRunner().invoke(main, ["setup", "ntfy", "--server", server.url]).output
    return re.search(rf"{server.url}/\S+", output)[0]


def test_with_ask_the_card_outlasts_the_timeout(own_home):
    with Ntfy(own_home) as ntfy:
        topic = subscribe(ntfy)
        with Asker({"timeoutMs": 1, "timeoutAction": "ask"}) as asker:
            verdict = asker.ask()
            [card] = ntfy.messages(topic, 1)
            assert card["title"] == "OpenCode asks"
            ntfy.tap(card, "Allow")
            assert verdict.result() == Allow()


def test_a_card_shows_a_time_only_if_it_has_a_timeout(own_home):
    with Ntfy(own_home) as ntfy:
        topic = subscribe(ntfy)
        with Asker() as asker:
            asker.ask()
            assert re.fullmatch(r"OpenCode asks \(\d+ s\)", ntfy.messages(topic, 1)[0]["title"])
            asker.driver.emit(Presence(serial=1, windows=[{"id": "w", "session": "ses_123456"}]))
            asker.ask()
            assert ntfy.messages(topic, 2)[1]["title"] == "OpenCode asks"


def test_a_timeout_allows_on_a_server_with_no_daily_quota(own_home):
    with Ntfy(own_home) as ntfy:
        subscribe(ntfy)
        with Asker(ALLOWING) as asker:
            assert asker.ask().result(30) == Allow()
            assert '"shell: make"' in asker.told("The timeout allowed")
            assert "may be allowed" in asker.driver.toasts[0]


@pytest.mark.parametrize("quota", [1, 250])
def test_a_timeout_does_not_allow_under_a_daily_quota(own_home, quota):
    with Ntfy(own_home, {"visitor-message-daily-limit": quota}) as ntfy:
        topic = subscribe(ntfy)
        with Asker(ALLOWING) as asker:
            verdict = asker.ask()
            [card] = ntfy.messages(topic, 1)
            assert f"quota of {quota} messages" in asker.told("did not allow")
            if ntfy.tap(card, "Deny") == 429:
                assert quota == 1
                assert not verdict.done()
            else:
                assert verdict.result() == Block("Denied by ntfy.")


def test_a_timeout_does_not_allow_near_the_limit_on_requests(own_home):
    with Ntfy(own_home) as ntfy:
        subscribe(ntfy)
        with Asker(ALLOWING) as asker:
            verdicts = [asker.ask() for _ in range(25)]
            assert wait(lambda: sum("did not allow" in each for each in asker.driver.toasts) == 25)
            assert not any(verdict.done() and verdict.result() for verdict in verdicts)


def test_a_timeout_does_not_allow_if_the_server_hangs_with_the_line_open(own_home):
    with Ntfy(own_home) as ntfy:
        topic = subscribe(ntfy)
        with Asker(ALLOWING) as asker:
            verdict = asker.ask()
            [card] = ntfy.messages(topic, 1)
            server = psutil.Process(ntfy._process.pid)
            server.suspend()
            asker.told("did not allow")
            server.resume()
            ntfy.tap(card, "Deny")
            assert verdict.result() == Block("Denied by ntfy.")


def test_a_timeout_does_not_allow_what_was_delivered_at_the_last_moment():
    with Webhook() as hook, Asker(hook.options | ALLOWING | {"timeoutMs": 4000}) as asker:
        hook.respond = lambda _: (asker.told("Timeout in") and 202, {})
        verdict = asker.ask()
        assert "too late" in asker.told("did not allow")
        assert post(hook.requests()[0]["callbackUrl"], ALLOW) == 200
        assert verdict.result() == Allow()


def answered(asker, hook):
    count = len(hook.received) + 1
    verdict = asker.ask()
    return post(hook.requests(count)[-1]["callbackUrl"], ALLOW) == 200 and verdict.result()


def test_a_desk_closes_with_its_last_project_and_the_next_gets_its_port():
    port = free_port() % 30_000 + 20_000
    with Webhook() as hook:
        options = hook.options | {"callbackPort": port, "callbackUrl": f"http://127.0.0.1:{port}"}
        with Asker(options) as staying:
            with Asker(options) as leaving:
                assert answered(leaving, hook) == answered(staying, hook) == Allow()
                withdrawn = leaving.ask()
                hook.requests(3)
            assert withdrawn.result() is None
            assert answered(staying, hook) == Allow()
        staying.end("late", allowed=True)
        old_worker = socket.create_server(("127.0.0.1", port))
        threading.Timer(0.5, old_worker.close).start()
        with Asker(options | {"delayMs": 1}) as reloaded:
            assert answered(reloaded, hook) == Allow()
