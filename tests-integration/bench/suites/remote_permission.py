"""remote-permission: from a prompt to the webhook, from an answer to the host, and the guard."""

import time
from collections.abc import Iterator
from datetime import datetime
from statistics import median

from rig import HOSTS, Box, script
from rig.webhook import ALLOW, Webhook, post

from .. import costs
from ..probes import Probed
from ..rows import row
from ..sampling import Effort, timed

TIMEOUT_SECONDS = 600
COMMANDS = {"small": "echo ok", "10 kB": "echo " + "a word " * 1430}


def in_host(major: int, effort: Effort) -> Iterator[str]:
    with Box(major) as box, Webhook() as hook:
        box.configure(permission={"bash": "ask"})
        box.install("remote-permission", hook.options | {"timeoutMs": TIMEOUT_SECONDS * 1000})
        probed = Probed(box, effort)
        for size, command in COMMANDS.items():
            hook.received.clear()
            session = probed.server.session()
            probed.server.prompt(session, script(*[box.shell(command)] * effort.steps))
            outward, back = [], []
            for count in range(1, effort.steps + 1):
                request = hook.requests(count)[-1]
                # `expiresAt` counts from when the bridge saw the request.
                asked = datetime.fromisoformat(request["expiresAt"]).timestamp() - TIMEOUT_SECONDS
                outward.append((hook.received[-1].at - asked) * 1000)
                time.sleep(0.05)
                back.append(timed(lambda url=request["callbackUrl"]: post(url, ALLOW)))
            probed.server.results(session)
            yield row(f"prompt to webhook, {size}", median(outward), "ms", at_most=5)
            note = "until the host has confirmed, so with its own share"
            yield row(f"callback to host, {size}", median(back), "ms", note, at_most=5)
        file = box.write("project/main.py", "print('hello')\n" * 500)
        yield probed.time("before", box.file("read", file)).rows("guarded read")
        hook.respond = lambda _: (200, ALLOW)
        for size, command in COMMANDS.items():
            yield probed.time("before", box.shell(command)).rows(f"guarded shell, {size}")


def alone(effort: Effort) -> Iterator[str]:
    with Box(max(HOSTS)) as box, Webhook(lambda _: (200, ALLOW)) as hook:
        box.install("remote-permission", hook.options)
        for verb in ("test", "log"):
            took = costs.command_time(box, ["opencode-remote-permission", verb], effort)
            yield row(f"opencode-remote-permission {verb}", took, "ms")
