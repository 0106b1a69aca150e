"""remote-permission's rules in the real hosts."""

from rig.webhook import Webhook, deny

RULES = [
    {"action": "allow", "permission": "bash", "patterns": ["pytest *", "git status*"]},
    {"action": "allow", "permission": "bash", "patterns": "CI=true pytest *"},
    {"action": "deny", "permission": "bash", "patterns": "git commit *"},
]
ALLOWED = [
    "pytest -q 2>&1",
    "cd sub && pytest",
    "CI=true pytest",
    "(cd sub) 2>/dev/null\npytest",
]
FOR_A_PERSON = [
    "PATH=evil:$PATH; pytest",
    "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.fsmonitor GIT_CONFIG_VALUE_0=x; git status",
    "pytest ${x:-`touch ran`}",
    "pytest <<E\n`touch ran`\nE",
]


def prepare(box, options):
    box.write("bin/pytest", "#!/bin/sh\necho tests ran\n")
    (box.home / "bin/pytest").chmod(0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    (box.project / "sub").mkdir()
    box.configure(permission={"bash": "ask", "external_directory": "ask"})
    box.install("remote-permission", {"rules": RULES, **options})


def test_rules_judge_the_whole_command(box):
    denied = ["CI=true git commit", f"cd {box.home}/bin && git commit"]
    with Webhook() as hook:
        hook.respond = lambda request: (200, deny("A person said no."))
        prepare(box, hook.options)
        commands = [*ALLOWED, *FOR_A_PERSON, *denied]
        results = dict(zip(commands, box.serve().turn(*map(box.shell, commands)), strict=True))
        assert [request["metadata"]["command"] for request in hook.requests()] == FOR_A_PERSON
    assert all("tests ran" in results[command] for command in ALLOWED)
    assert all("rule 3" in results[command] for command in denied)
    assert not (box.project / "ran").exists()


def test_rules_need_no_channel(box):
    prepare(box, {})
    allowed, denied = box.serve().turn(box.shell("pytest"), box.shell("git commit"))
    assert "tests ran" in allowed
    assert "rule 3" in denied
