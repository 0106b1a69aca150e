"""The webhook's grants, questions and notices over real sockets, without OpenCode."""

import os
import subprocess
import sys
import time

import pytest
import standardwebhooks

from opencode_hook_protocol import Allow, PermissionRequest, Question, TurnEnded
from rig.asker import Asker
from rig.venvs import CHECKOUT
from rig.webhook import ALLOW, SECRET, Webhook, post

pytestmark = pytest.mark.usefixtures("own_home")
EVERYTHING = {"webhookEvents": ["permission", "question", "finished", "failed"]}
COLOUR = Question(question="Which colour?", options=({"label": "Red"}, {"label": "Blue"}))
NAME = Question(question="Which name?")
MAKE = PermissionRequest(
    session="ses_123456",
    permission="shell",
    patterns=["make"],
    metadata={"command": "make", "workdir": "/work/api"},
)


def answered(*answers):
    return {"handled": True, "answers": answers}


@pytest.mark.parametrize(("scope", "next_time"), [("once", None), ("session", Allow())])
def test_an_allow_has_a_scope(scope, next_time):
    with Webhook() as hook, Asker(hook.options) as asker:
        verdict = asker.ask("make")
        [request] = hook.requests(1)
        assert request["sessionScope"] == "this command in this folder"
        assert post(request["callbackUrl"], ALLOW | {"scope": "always"}) == 400
        assert post(request["callbackUrl"], answered(["Red"])) == 400
        assert post(request["callbackUrl"], ALLOW | {"scope": scope}) == 200
        assert verdict.result() == Allow()
        assert asker.driver.decide(MAKE) == next_time


def test_a_request_says_why_it_is_asked_with_secrets_masked():
    why = dict.fromkeys(["last_prompt", "agent_text", "started_text"], f"Use {SECRET} now")
    why |= {"id": "a", "root_session": "ses_root", "started_by": "peers"}
    with Webhook(lambda _: (200, {"handled": False})) as hook, Asker(hook.options) as asker:
        asker.driver.remote(MAKE.model_copy(update=why | {"asked_at": time.time()}))
    [body] = hook.requests()
    assert (body["rootSessionID"], body["startedBy"]) == ("ses_root", "peers")
    for field in ("lastPrompt", "agentText", "startedText"):
        assert body[field].startswith("Use [masked")


def test_an_answer_that_does_not_fit_is_told_so_and_can_be_sent_again():
    with (
        Webhook(lambda _: (200, answered(["Red"]))) as hook,
        Asker(hook.options | EVERYTHING) as asker,
    ):
        answers = asker.question(COLOUR, NAME)
        assert asker.told("a list for each question: 2, not 1")
        [body] = hook.requests()
        assert body["type"] == "question"
        assert body["questions"][0]["options"][0] == {"label": "Red", "description": ""}
        for unfit in (
            ALLOW,
            answered("Red", "Ada"),
            answered(["Red", "Blue"], ["Ada"]),
            answered(["Red"], []),
            answered(["Red"], [" "]),
            answered([1], ["Ada"]),
        ):
            assert post(body["callbackUrl"], unfit) == 400
        assert post(body["callbackUrl"], answered(["Red"], ["free text"])) == 200
        assert answers.result() == [["Red"], ["free text"]]
        assert asker.question(COLOUR).result() == [["Red"]]


def test_a_notice_is_signed_and_keeps_its_id_on_a_retry():
    statuses = iter([503, 204])
    with (
        Webhook(lambda _: (next(statuses), b"")) as hook,
        Asker(hook.options | EVERYTHING) as asker,
    ):
        asker.driver.emit(TurnEnded(session="ses_1", outcome="failed", error=f"Bad {SECRET}"))
        first, second = hook.requests(2)
    assert first == second
    assert (first["type"], first["rootSessionID"]) == ("failed", "ses_1")
    assert first["error"].startswith("Bad [masked")
    for _, headers, body in hook.received:
        assert standardwebhooks.Webhook(SECRET).verify(body, headers)["id"] == headers["webhook-id"]


def test_by_default_a_receiver_gets_only_permissions():
    with Webhook(lambda _: (200, ALLOW)) as hook, Asker(hook.options) as asker:
        assert asker.question(COLOUR).result() is None
        asker.driver.emit(TurnEnded(session="ses_1", outcome="failed"))
        assert asker.ask().result() == Allow()
    assert [body["type"] for body in hook.requests()] == ["permission"]


def test_the_documented_receiver_takes_every_kind_of_body():
    command = [sys.executable, CHECKOUT / "packages/remote-permission/examples/receiver.py", "0"]
    env = os.environ | {"OPENCODE_PERMISSION_WEBHOOK_SECRET": SECRET}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as receiver:
        try:
            url = receiver.stdout.readline().split()[-1]
            os.write(receiver.stdin.fileno(), b"s\n2\nAda\n")
            with Asker({"webhookUrl": url, "webhookSecret": SECRET} | EVERYTHING) as asker:
                assert asker.ask("make").result() == asker.driver.decide(MAKE) == Allow()
                assert asker.question(COLOUR, NAME).result() == [["Blue"], ["Ada"]]
                asker.driver.emit(TurnEnded(session="ses_1", text="All done."))
                assert '"All done."\n' in receiver.stdout
        finally:
            receiver.kill()
