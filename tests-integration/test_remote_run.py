"""Answers to the parallel calls of an `opencode run`."""

from rig import script
from rig.asker import audited
from rig.webhook import ALLOW, Webhook, deny, post


def test_a_deny_counts_while_a_parallel_call_still_waits(box):
    """1.x is given the deny only once the other call has ended."""
    box.configure(permission={"bash": "ask"})
    with Webhook() as webhook:
        box.install("remote-permission", webhook.options)
        prompt = script([box.shell("touch no"), box.shell("touch yes")])
        run = box.spawn("run", "--title", "t", prompt)
        callbacks = {each["patterns"][0]: each["callbackUrl"] for each in webhook.requests(2)}
        assert post(callbacks["touch no"], deny("Not that.")) == 200
        assert post(callbacks["touch yes"], ALLOW) == 200
        run.wait(60)
    assert "Not that." in box.model.results(prompt)[0]
    assert [(box.project / name).exists() for name in ("no", "yes")] == [False, True]
    records = audited(box.home / ".local/state/opencode-remote-permission/audit.jsonl")
    assert records[2:] == [("denied", "the webhook"), ("allowed", "the webhook")]
