"""puts prompts and questions to your webhook or phone, and hands the agent the answers"""

from rig.webhook import ALLOW, Webhook, deny

from ..stage import Stage


def respond(body):
    if body["type"] == "question":
        return 200, {"handled": True, "answers": [["main"]]}
    if "push" in body["title"]:
        return 200, deny("Open a pull request instead.")
    return 200, ALLOW | {"scope": "session"}


def play(stage: Stage) -> None:
    box = stage.box
    with Webhook(respond) as hook:
        box.configure(permission={"bash": "ask"})
        options = hook.options | {"webhookEvents": ["permission", "question"]}
        stage.install("remote-permission", options)
        allowed, again, answered, denied = stage.turn(
            box.shell("echo tests pass"),
            box.shell("echo tests pass"),
            box.question(("Which branch?", ["main", "release"])),
            box.shell("git push origin main"),
            server=box.serve(),
        )
        bodies = hook.requests()
        for body in bodies:
            asked = body["questions"][0]["question"] if "questions" in body else body["title"]
            stage.show("webhook", f"was asked: {asked}")
    stage.expect("tests pass" in allowed, "the allowed command ran")
    stage.expect("tests pass" in again and len(bodies) == 3, "its session grant spared a request")
    stage.expect('="main"' in answered, "the agent read the answer to its question")
    stage.expect("pull request" in denied, "the agent read the reason")
