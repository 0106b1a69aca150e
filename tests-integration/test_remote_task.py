"""A whole task in the real hosts, seen through from ntfy alone."""

import re

from rig import script
from rig.ntfy import Ntfy

REPEATED = "git status"
DISTINCT = ["ls", "git log --oneline --all", "wc -l app.py", "cat app.py", "git diff"]
DISTINCT += ["mkdir build", "cp app.py build", "ls build"]
EDITS = 5
PREFERRED = ["2. Blue", "Allow for this session", "Allow"]


def test_twenty_steps_take_one_tap_for_each_distinct_request(box):
    box.configure(permission={"*": "ask"})
    box.install("remote-permission")
    box.write("project/app.py", "version = 0\n")
    status = box.shell(REPEATED)
    commands = list(map(box.shell, DISTINCT))
    steps = [status, *commands[:3], box.question(("Which colour?", ["Red", "Blue"]))]
    for n in range(EDITS):
        edit = box.file("edit", "app.py", oldString=f"= {n}", newString=f"= {n + 1}")
        steps += [edit, status, commands[3 + n]]
    assert (len(steps), steps.count(status)) == (20, 6)

    with Ntfy(box.root) as ntfy:
        setup = box.cli("opencode-remote-permission", "setup", "ntfy", "--server", ntfy.url)
        topic = re.search(rf"{ntfy.url}/\S+", setup.stdout)[0]
        server = box.serve()
        session = server.session()
        server.prompt(session, script(*steps))
        taps = 0
        for message in ntfy.watch(topic):
            if "actions" not in message:
                break
            labels = [action["label"] for action in message["actions"]]
            assert ntfy.tap(message, next(each for each in PREFERRED if each in labels)) == 200
            taps += 1
        results = server.results(session)
        assert message["title"].startswith("OpenCode finished")
        assert (len(results), "Blue" in results[4]) == (20, True)
        assert (box.project / "build/app.py").read_text() == "version = 4\n"
        assert (box.project / "app.py").read_text() == f"version = {EDITS}\n"
        distinct = [*DISTINCT, REPEATED, "the file", "the question"]
        distinct += ["the permission to ask a question"] * (box.major == 2)
        assert taps == len(distinct) == 10 + box.major
        assert len(ntfy.messages(topic)) == taps + 1
        assert ntfy.spent() == 2 * taps + 1
