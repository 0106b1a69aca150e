"""All five at once: start-up, an agent step, and memory."""

from collections.abc import Iterator
from dataclasses import replace

from rig import Box
from rig.five import install_all
from rig.webhook import ALLOW, Webhook

from .. import costs
from ..probes import Probed
from ..rows import row
from ..sampling import Effort

FURTHER_PROJECTS = 10


def in_host(major: int, effort: Effort) -> Iterator[str]:
    thorough = replace(effort, starts=effort.starts * 3, turns=effort.turns * 4)
    with Box(major) as ours, Box(major) as bare, Webhook(lambda _: (200, ALLOW)) as hook:
        install_all(ours, hook)
        for box in (ours, bare):
            box.write("project/main.py", "print('hello')\n" * 100)
        yield costs.first_request(ours, bare, thorough, at_most=1.03)
        calls = ours.file("read", "main.py"), ours.shell("git status --short | grep py")
        for call in calls:
            yield costs.agent_step(ours, bare, call, thorough, at_most=1.05 if major == 1 else 1.02)

        probed = Probed(ours, effort)
        server = probed.server
        for call in calls:
            yield probed.time("before", call).rows(f"the one trip of a {call[0]} call")
        work = [
            ours.file("read", ours.home / "lib/notes.txt"),
            ours.file("write", ours.home / ".a", content="two\n"),
            ours.shell("cat main.py"),
            ("list_agents", {}),
        ]
        server.turn(*work)
        [worker] = server.workers()
        first = worker.memory_info().rss / 2**20
        yield row("Python's memory, all five having worked", first, "MiB", at_most=60)
        for number in range(FURTHER_PROJECTS):
            server.turn(*work, directory=ours.new_project(f"further{number}"))
        each = (worker.memory_info().rss / 2**20 - first) / FURTHER_PROJECTS
        yield row("for each further project", each, "MiB", at_most=2)
