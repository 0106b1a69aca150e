"""5,000 tool calls through all five plugins, while their worker is killed at random."""

import contextlib
import random
import threading

import psutil

from rig import wait
from rig.five import install_all
from rig.webhook import ALLOW, Webhook, deny

TURNS, KILLED_TURNS = 50, 30
MAX_GROWTH_BYTES = 3 << 20


def turn(box, number):
    """100 calls. A reject ends its session's other requests, so those have steps of their own."""
    edits = [
        box.file(
            "edit", box.home / ".a", oldString=f"<{number}{side}>", newString=f"[{number}{side}]"
        )
        for side in "ab"
    ]
    # Each differs from the last, or the host would take them for a loop.
    crowd = [
        *(box.file("read", box.home / "lib/notes.txt", limit=n) for n in range(1, 31)),
        *(box.file("read", box.home / "lib/private/key.txt", limit=n) for n in range(1, 31)),
        *(box.shell(f"cat ~/lib/private/key.txt # {n}") for n in range(35)),
        ("list_agents", {}),
    ]
    return [edits, crowd, box.shell(f"touch yes-{number}"), box.shell(f"touch no-{number}")]


@contextlib.contextmanager
def killing(server, kills):
    done, rng = threading.Event(), random.Random(0)

    def kill():
        while not done.wait(rng.uniform(1, 3)):
            for worker in rng.sample(workers := server.workers(), min(len(workers), 1)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    worker.kill()
                    kills.append(worker)

    thread = threading.Thread(target=kill)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_soak(box):
    def respond(request):
        return 200, deny("No.") if "touch no" in request["title"] else ALLOW

    with Webhook(respond) as hook:
        dotfiles = install_all(box, hook)
        marks = [f"{number}{side}" for number in range(TURNS) for side in "ab"]
        dotfiles.add({"dot_a": "".join(f"<{mark}>\n" for mark in marks)})
        box.configure(permission={"bash": "ask"})
        server, kills, turns = box.serve(), [], []
        host = psutil.Process(server.process.pid)

        def run(count):
            for _ in range(count):
                turns.append(server.turn(*turn(box, len(turns))))
                box.model.requests.clear()
            workers = server.workers()  # one for each plugin, once a kill has put them apart
            memory = sum(worker.memory_info().rss for worker in workers) / len(workers)
            return host.num_fds(), sum(worker.num_fds() for worker in workers), memory

        host_descriptors, *_ = run(2)
        with killing(server, kills):
            for _ in range(KILLED_TURNS):
                turns.append(server.turn(*turn(box, len(turns))))
                box.model.requests.clear()
        early, late = run(5), run(TURNS - len(turns))

    assert len(kills) >= 5
    assert sum(map(len, turns)) == 5000
    assert not any("hunter2" in result for results in turns for result in results)
    assert not list(box.project.glob("no-*"))
    # A call that meets three deaths in a row is refused, so a few may not have run; none silently.
    ran = [number for number, results in enumerate(turns) if "was not run" not in results[-2]]
    assert {path.name for path in box.project.glob("yes-*")} == {f"yes-{n}" for n in ran}
    told = dict(zip(marks, (result for results in turns for result in results[:2]), strict=True))
    saved = [mark for mark in marks if "Saved to" in told[mark]]
    assert min(len(ran) * 2, len(saved)) > 90
    source = (dotfiles.source / "dot_a").read_text()
    assert [mark for mark in marks if f"[{mark}]" in source] == saved
    assert (box.home / ".a").read_text() == source
    assert late[0] <= host_descriptors + 10 * len(server.workers())
    assert late[1] <= early[1] + 2
    assert late[2] - early[2] < MAX_GROWTH_BYTES
    server.process.kill()
    assert wait(lambda: not box.processes())
