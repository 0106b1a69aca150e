"""Whatever a rule allows is run in real bash, with programs that only record how they were run."""

import random
import shlex
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from opencode_hook_protocol import PermissionRequest
from opencode_remote_permission.rules import Rule, judge

BASH = shutil.which("bash")
PATTERNS = ["pytest *", "git status*", "CI=* make *", "printf *", "read *", "bash -c *", "eval *"]
RULES = [Rule.parse({"action": "allow", "permission": "bash", "patterns": PATTERNS})]
# One write for each run, so that those of a pipeline do not mix.
RECORDER = f"""#!{BASH}
unset PWD OLDPWD SHLVL _
line="$0\1$1\1$(export -p)"
printf '%s\2' "${{line//$'\\n'/\3}}" >>LOG
"""
PLAIN = [
    *("pytest", "pytest -q 2>&1", "git status -s", "'pytest' \"a b\"", "CI=1 make a", "cd sub"),
    *("f=a", "pytest $f ${f:-b} >/dev/null", "[ -d sub ]", "printf a", "read f <<<a"),
]
TRICKS = [
    *(
        "evil",
        "./pytest",
        "git push",
        "make a",
        "CI=1 evil make a",
        "CI=1 A=1 make a",
        "A=1 pytest",
    ),
    *("PATH=.:$PATH", "export A=1", "declare -x A=1", "unset HOME", "HOME=a", "inherited=b"),
    *("env A=1 pytest", "env -u HOME pytest", "pytest >out", ">out", "cd . >out", "pytest &>out"),
    *("pytest <>out", "pytest >&out", "printf -v HOME a", "f=-vHOME; printf $f a", "((HOME=1))"),
    *("read HOME <<<a", "read -aHOME <<<a", "pytest $((HOME=1))", "cd ${EMPTY:=.}", "f=$[HOME=1]"),
    *("f=${f[HOME=1]}", "f=abc; f=${f:HOME=1}", "f=HOME=1; f=$((f))", "[[ HOME=1 -eq 1 ]]"),
    *(
        "[ -v 'f[HOME=1]' ]",
        "f='-v f[HOME=1]'; [ $f ]",
        "cd . {HOME}>/dev/null",
        "f=${g:-$((HOME=1))}",
    ),
    *("f='$(evil)'; pytest ${f@P}", "f='g[HOME=1]'; f=${!f}", "f=evil; $f", "hash -p ./pytest git"),
    *("for HOME in a; do pytest; done", "for ((HOME=1; 0; )); do pytest; done", "set -a; f=a"),
]
FRAMES = [
    *("@; @", "@ && @", "@ || @", "@ | @", "@\n@", "( @ )", "{ @; }", "{ @; } >out", "! @"),
    *(
        "pytest $( @ )",
        'pytest "$( @ )"',
        "pytest `@`",
        "pytest ${g:-`@`}",
        "pytest ${HOME#$( @ )}",
    ),
    *("pytest <<E\n`@`\nE\npytest", "pytest <<<$( @ )", "f=$( @ )", "cd .$( @ )", "[[ $( @ ) ]]"),
    *("if @; then @; fi", "for f in a; do @; done", "case a in a) @;; esac", "g() { @; }; g"),
]


def generate(rng, depth):
    if not depth:
        return rng.choice(TRICKS if rng.random() < 0.3 else PLAIN)
    if rng.random() < 0.1:
        return f"{rng.choice(['bash -c', 'eval'])} {shlex.quote(generate(rng, depth - 1))}"
    first, *rest = rng.choice(FRAMES).split("@")
    return first + "".join(generate(rng, rng.randrange(depth)) + piece for piece in rest)


class Sandbox:
    def __init__(self, root):
        self.log, self.bin, self.work = root / "log", root / "bin", root / "work"
        for folder in (self.bin, self.work, self.work / "sub"):
            folder.mkdir()
            for name in ("pytest", "git", "make", "evil"):
                (folder / name).write_text(RECORDER.replace("LOG", shlex.quote(str(self.log))))
                (folder / name).chmod(0o755)
        for name in ("bash", "env"):
            (self.bin / name).symlink_to(shutil.which(name))
        self.env = {"PATH": str(self.bin), "HOME": str(root), "EMPTY": "", "inherited": "a"}
        [(_, _, self.usual)] = self._run("pytest")

    def _run(self, command):
        self.log.write_text("")
        subprocess.run(
            [BASH, "-c", command],
            cwd=self.work,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            check=False,
        )
        runs = (run.split("\1") for run in self.log.read_text().split("\2")[:-1])
        return [(program, first, set(env.split("\3"))) for program, first, env in runs]

    def oversteps(self, command):
        covered = {("pytest", False), ("git", False), ("make", True)}
        found = []
        for program, first, env in self._run(command):
            name, changed = program.removeprefix(f"{self.bin}/"), env ^ self.usual
            if (name, bool(changed)) not in covered or changed - {'declare -x CI="1"'}:
                found.append((program, changed))
            if name == "git" and not first.startswith("status"):
                found.append((program, first))
        for written in list(self.work.rglob("out")):
            written.unlink()
            found.append(written)
        return found


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("inherited", "a")
    return Sandbox(tmp_path)


def is_allowed(command):
    """The host is taken to notice nothing but `pytest`."""
    metadata = {"command": command}
    request = PermissionRequest(permission="shell", patterns=["pytest"], metadata=metadata)
    return judge(RULES, request, datetime.now(UTC)) is not None


def test_each_trick_works_in_bash_and_is_not_allowed(sandbox):
    for trick in TRICKS:
        command = f"{trick}; {shlex.quote(str(sandbox.bin))}/pytest; git status"
        assert sandbox.oversteps(command), trick
        assert not is_allowed(f"{trick}; pytest"), trick
    assert all(map(is_allowed, PLAIN))


@pytest.mark.parametrize("seed", range(2))
def test_what_is_allowed_runs_only_what_the_patterns_cover(sandbox, seed):
    rng = random.Random(seed)
    commands = [f"{generate(rng, rng.randint(1, 3))}\npytest" for _ in range(300)]
    allowed = list(filter(is_allowed, commands))
    assert len(allowed) > 75
    for command in allowed:
        assert sandbox.oversteps(command) == [], command
