"""remote-permission's questions and notices in the real hosts."""

from rig import failure, script, wait
from rig.webhook import Webhook

EVERYTHING = {"webhookEvents": ["permission", "question", "finished", "failed"]}
KEY = "ghp_" + "a1B2c3D4e5F6" * 3


def test_a_masked_option_answers_a_question_and_each_turns_end_is_told(box):
    def respond(body):
        if body["type"] != "question":
            return 200, {}
        masked = body["questions"][0]["options"][1]["label"]
        return 200, {"handled": True, "answers": [[masked], ["in my own words"]]}

    with Webhook(respond) as hook:
        box.install("remote-permission", hook.options | EVERYTHING)
        server = box.serve()
        questions = box.question(("Which key?", ["None", KEY]), ("Why?", ["So"]))
        answered, _ = server.turn(questions, box.subagent("general", script()))
        assert f'"Which key?"="{KEY}", "Why?"="in my own words"' in answered
        assert wait(lambda: not server.questions())
        hook.requests(2)
        server.prompt(server.session(), script(failure("credit balance is too low")))
        bodies = hook.requests(3)
    assert [body["type"] for body in bodies] == ["question", "finished", "failed"]
    assert KEY not in str(bodies[0]["questions"])
    assert "credit balance is too low" in bodies[2]["error"]


def test_a_notice_gets_out_before_opencode_run_ends(box):
    with Webhook() as hook:
        box.install("remote-permission", hook.options | EVERYTHING)
        box.run(failure("credit balance is too low"))
        assert [body["type"] for body in hook.requests()] == ["failed"]
