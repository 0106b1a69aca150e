"""Rules judge all of a command, whatever the host lists of it."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from folding_disk import FoldingDisk
from opencode_hook_protocol import Allow, Block, PermissionRequest
from opencode_hook_protocol.testing import Driver
from opencode_remote_permission import audit
from opencode_remote_permission.plugin import RemotePermission
from opencode_remote_permission.rules import Rule, judge

MANUAL = (Path(__file__).parents[1] / "docs/rules.md").read_text()
STEPS = re.findall(r"^\| `(.*)` \| `([^`]*)` \|$", MANUAL.partition("Pattern to add")[2], re.M)


def rule(action, *patterns, permission="bash"):
    return {"action": action, "permission": permission, "patterns": patterns}


def shell(command, asked=("pytest",), permission="shell", **metadata):
    """By default the host has noticed nothing but `pytest`."""
    metadata["command"] = command
    return PermissionRequest(permission=permission, tool="shell", patterns=asked, metadata=metadata)


def action(request, *rules, directory=Path("/project")):
    ruling = judge(list(map(Rule.parse, rules)), request, datetime.now(UTC), directory)
    return ruling and ruling.action


def allows(command, *patterns):
    return action(shell(command), rule("allow", "pytest *", "git status*", *patterns)) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q 2>&1 >/dev/null <in",
        "cd sub && pytest -k 'a or b' tests/*.py",
        "(cd '/real/a b') 2>/dev/null\npytest",
        "! pytest \\\n -q; git status --short # why",
        'for f in a b; do pytest $f "${f%.py}" ${x:-1} $((2 * 3)); done',
        'f=a; if [ -f "$f" ] && [[ $? -eq 0 ]]; then pytest "$(git status)"; fi',
        "pytest <<'E'\n`evil`\nE",
    ],
)
def test_ordinary_commands_need_nobody(command):
    assert allows(command)


@pytest.mark.parametrize(
    "command",
    [
        "PATH=evil:$PATH; pytest",
        "export GIT_CONFIG_COUNT=1; git status",
        "unset HOME; pytest",
        "path=evil; pytest",
        "pytest ${x:-`evil`}",
        "pytest <<E\n`evil`\nE",
        "pytest() { pytest | pytest; }; pytest",
        "./pytest",
        "./cd; pytest",
        "'pytest x'",
        "{ pytest; } >f",
        "cd sub >f; pytest",
        ">f; pytest",
        "pytest </dev/tcp/example.com/80",
        "pytest $(<secret)",
        "((PATH=1)); pytest",
        "for ((PATH=1; 0; )); do pytest; done; pytest",
        "pytest `git status \\$a; git push`",
        "pytest 'a",
        "",
    ],
)
def test_the_rest_goes_to_a_person(command):
    assert not allows(command)


@pytest.mark.parametrize(("command", "pattern"), STEPS)
def test_the_manuals_pattern_allows_the_command(command, pattern):
    assert len(STEPS) == 11
    assert not allows(command)
    assert allows(command, pattern)


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("CI=* pytest *", "CI=1 LD_PRELOAD=x pytest a"),
        ("CI=* pytest *", "CI=1 rm pytest a"),
        ("export CI=*", "export CI=1 PATH=evil"),
        ("timeout * pytest *", "timeout 5 rm pytest a"),
        ("timeout * pytest *", "timeout 5 sudo pytest a"),
        ("export CI=*", "x='1 PATH=evil'; export 'CI'=$x"),
        ("read *", "read _JAVA_OPTIONS"),
        ("make*", "make=1 rm a"),
        ("make*", "make/x"),
        ("scripts/*", "scripts/../../x"),
        ("pytest * > out/*", "pytest a >.profile > out/x"),
        ("pytest * > out/*", "pytest a > out/../x"),
        ("pytest * > out/*", "x=../a; pytest a > out/$x"),
        ("pytest * >> log", "pytest a > log"),
        ("printf *", "printf -v PATH evil; pytest"),
        ("sh -c *", "sh -c 'rm a'"),
        ("*", "$x"),
    ],
)
def test_a_wildcard_swallows_no_other_part(pattern, command):
    assert not allows(command, pattern)


def test_patterns_with_quotes_and_the_pattern_for_everything():
    for pattern in ('git commit -m "*"', 'git commit -m "*', "git * -m *"):
        assert allows('git commit -m "a b"', pattern)
    assert allows("python - <<E\n1\nE", "python - <<*")
    assert allows("f() { A=1 make; }; { f; } >log", "*")


def test_what_the_host_lists_must_be_covered_too():
    line, allow = "(cd /real) 2>/dev/null\npytest", rule("allow", "pytest *")
    assert action(shell(line, ["2>/dev/null", "pytest"]), allow) == "allow"
    assert action(shell(line, ["make", "pytest"]), allow) is None


@pytest.mark.parametrize("verdict", ["deny", "ask"])
@pytest.mark.parametrize(
    "command",
    [
        "CI=true git commit",
        "sudo -u a env A=1 timeout 5 /usr/bin/git commit -m x",
        "\\git  'com'mit >log",
        "GIT commit",
        "pytest ${x:-`git commit`}",
        "sh -c 'cd a && git commit'",
        "$x; A=1 git commit",
        'time { /bin/git "commit"; }',
        "env -S 'git commit'",
        "echo git commit | sh",
        "git commit -m 'a",
        "nice " * 100 + "git commit",
    ],
)
def test_a_deny_or_ask_sees_past_the_spelling(command, verdict):
    assert action(shell(command), rule("allow", "*"), rule(verdict, "git commit *")) == verdict


def test_a_deny_sees_wrappers_and_redirections_but_not_prose():
    deny = rule("deny", "git commit *", "sudo *", "* > /etc/*", "git branch -D *")
    for command in ("A=1 nice /bin/sudo ls", "ls>'/etc/x'", "{ ls; } >/etc/x"):
        assert action(shell(command), deny) == "deny"
    for command in ("echo git commit", "git commit-tree", "cat <<E\nsudo x\nE", "git branch -d a"):
        assert action(shell(command), deny) is None


def test_a_prompt_about_a_directory_is_denied_but_not_allowed_by_its_command():
    request = shell("cd /out && git commit", ["/out/*"], "external_directory")
    outside = rule("allow", "/out/*", permission="external_directory")
    assert action(request, outside) == "allow"
    assert action(request, outside, rule("deny", "git commit *")) == "deny"
    assert action(request, rule("allow", "*")) is None


@pytest.mark.parametrize("folds", [True, False])
def test_a_deny_holds_for_other_spellings_where_the_disk_ignores_case(tmp_path, monkeypatch, folds):
    (tmp_path / "secrets").mkdir()
    if folds:
        FoldingDisk(tmp_path, monkeypatch)
    deny = rule("deny", "secrets/*", "*.env", "café", "rm secrets/*", "ls -R *", permission="*")
    edits = [
        PermissionRequest(permission="edit", patterns=[path])
        for path in ("SECRETS/Key", "a.env.ENV", "CAFE\u0301")
    ]
    for request in (*edits, shell("rm Secrets/key")):
        assert action(request, deny, directory=tmp_path) == ("deny" if folds else None)
    assert action(shell("ls -r"), deny, directory=tmp_path) is None


def test_rules_need_no_channel_and_only_a_deny_needs_no_log(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    rules = [rule("allow", "pytest *"), rule("deny", "rm *")]
    driver = Driver(RemotePermission, {"rules": rules}, tmp_path)
    audit.path().mkdir(parents=True)
    assert isinstance(driver.decide(shell("rm a")), Block)
    assert driver.decide(shell("pytest")) is None
    [toast] = driver.toasts
    assert str(audit.path()) in toast
    audit.path().rmdir()
    assert driver.decide(shell("pytest")) == Allow()
    assert '"by": "rule 1"' in audit.path().read_text()
