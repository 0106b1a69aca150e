"""puts a permission prompt to your webhook or phone, and hands the agent the answer"""

from rig.webhook import ALLOW, Webhook, deny

from ..stage import Stage


def play(stage: Stage) -> None:
    box = stage.box

    def respond(request):
        return 200, deny("Open a pull request instead.") if "push" in request["title"] else ALLOW

    with Webhook(respond) as hook:
        box.configure(permission={"bash": "ask"})
        stage.install("remote-permission", hook.options)
        allowed, denied = stage.turn(
            box.shell("echo tests pass"), box.shell("git push origin main"), server=box.serve()
        )
        for request in hook.requests():
            stage.show("webhook", f"was asked: {request['title']}")
    stage.expect("tests pass" in allowed, "the allowed command ran")
    stage.expect("pull request" in denied, "the agent read the reason")
