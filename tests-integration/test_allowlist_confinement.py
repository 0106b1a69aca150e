"""The confinement under real bubblewrap, as the user who runs the tests and as an ordinary one."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from opencode_allowlist.config import Config
from opencode_allowlist.confinement import SIGNS, canary, explain, probe, probing
from opencode_allowlist.listing import Access, Entry
from opencode_allowlist.policy import Policy
from opencode_hook_protocol import ShellCall
from rig import conda_program, script, wait

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")

ROOT = os.geteuid() == 0
ORDINARY = 54321
FOLDERS = ["project/secrets", "project/src", "code/client/deal", "sdk/cache", "sdk/keys", "own"]
LISTS = {
    "denied": ["project/secrets", "code/client/deal", "sdk/keys"],
    "read_only": ["sdk"],
    "allowed": ["code", "sdk/cache"],
}
PRETENDS = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'


@contextmanager
def acting_as(uid):
    """The saved id stays root, so the test can come back. Programs that it starts cannot."""
    if uid == os.geteuid():
        yield
        return
    os.setresgid(uid, uid, 0)
    os.setresuid(uid, uid, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)


class Tree:
    def __init__(self, path):
        self.path, self.project = path, path / "project"
        for folder in FOLDERS:
            (path / folder).mkdir(parents=True)
            (path / folder / "f").write_text(f"text of {folder}\n")
        (path / "sdk/f").write_text("text of sdk\n")
        self.config = path / "dotfiles/list.json"
        self.config.parent.mkdir()
        self.config.write_text("{}")
        (path / "link.json").symlink_to(self.config)
        self.restrict(**LISTS)

    def restrict(self, **lists):
        entries = [
            Entry(Access[kind.upper()], str(self.path / name), str(self.path / name), "list.json")
            for kind, names in lists.items()
            for name in names
        ]
        places = [str(self.path / "link.json"), str(self.path / "missing/list.json")]
        self.policy = Policy(Config(places, entries), str(self.project), [str(self.path / "own")])

    def start(self, command, cwd="project", confined=True):
        found = probe()
        assert found.works, found.describe()
        return subprocess.Popen(
            [*(found.wrapper(self.policy) if confined else []), "/bin/bash", "-c", command],
            cwd=self.path / cwd,
            env={"PATH": os.defpath, "HOME": str(self.path), "LANG": "C.UTF-8"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, command, **how):
        process = self.start(command, **how)
        output = process.communicate(timeout=60)[0]
        return process.returncode, output

    def does(self, command, **how):
        status, output = self.run(command, **how)
        assert status == 0, output
        return output

    def fails(self, command, **how):
        """The note that the agent gets."""
        status, output = self.run(command, **how)
        assert status, command
        assert "text of" not in output
        note = explain(self.policy, ShellCall(command=command, result=output))
        assert not note or any(sign in output for sign in SIGNS)
        return note or f"no note for: {output}"


@pytest.fixture(params=[0, ORDINARY] if ROOT else [os.geteuid()], ids="uid{}".format)
def tree(request, monkeypatch):
    """With a copy of bubblewrap, since another user may not be able to read the rig's cache."""
    prefix = conda_program("bubblewrap").parent
    with tempfile.TemporaryDirectory(prefix="confined-") as name:
        path = Path(name).resolve()
        for file in [prefix / "bin/bwrap", *prefix.glob("lib/libcap.so*")]:
            (path / file.parent.name).mkdir(exist_ok=True)
            shutil.copy(file, path / file.parent.name)
        for each in [path, *path.rglob("*")]:
            os.chown(each, request.param, -1)
        monkeypatch.setenv("PATH", str(path / "bin"))
        with acting_as(request.param):
            yield Tree(path)


def test_denied_is_unreadable_and_read_only_unchangeable(tree):
    for command in [
        "cat secrets/f",
        "ls secrets",
        "cd ../code/client && cat deal/f",
        "ln -s ../sdk/keys k; cat k/f",
        "echo x > secrets/new",
    ]:
        assert "cannot use the denied" in tree.fails(command), command
    for command in ["echo x > ../sdk/f", "cd ../sdk; rm f", "chmod 0 ../sdk/f", "ln ../sdk/f hard"]:
        assert f"read-only {tree.path}/sdk" in tree.fails(command), command
    for command in ["echo x > ../link.json", "rm ../dotfiles/list.json", "touch ../own/new"]:
        assert "only the person" in tree.fails(command), command
    tree.fails("rm ../bin/bwrap || echo x > ../bin/bwrap || mv ../bin ../other")
    assert tree.does("cat ../sdk/f") == "text of sdk\n"
    tree.does("echo x > ../sdk/cache/f && echo x > ../code/new && cp ../sdk/f . && echo x > f")
    tree.run("rm -rf ../code ../sdk secrets")
    for folder in ("code/client/deal", "sdk", "sdk/keys", "project/secrets"):
        assert (tree.path / folder / "f").read_text() == f"text of {folder}\n"


def test_a_parent_cannot_be_renamed_but_files_cross_it_as_before(tree):
    for command in ["mv ../code ../moved", "mv ../code/client ../code/c", "mv ../dotfiles ../d"]:
        assert "holds a protected path" in tree.fails(command), command
    inode = (tree.project / "src/f").stat().st_ino
    tree.does("ln src/f ../code/client/hard && mv src ../code/client/ && df >/dev/null")
    assert (tree.path / "code/client/src/f").stat().st_ino == inode


def test_plain_ways_round_the_mounts_are_closed(tree):
    outside = tree.start("exec sleep 60", confined=False)
    try:
        for command in [
            f"cat /proc/{outside.pid}/root$PWD/secrets/f",
            f"cat /proc/{outside.pid}/cwd/secrets/f",
            "cat /proc/$PPID/cwd/secrets/f",
            f"nsenter -t {outside.pid} -m cat $PWD/secrets/f",
            "umount secrets; cat secrets/f",
            "mount -o remount,rw,bind ../sdk; echo x > ../sdk/f",
            "unshare -Urm sh -c 'umount -l secrets; cat secrets/f'",
            "unshare -Urm sh -c 'mount --bind . src; cat src/secrets/f'",
            "unshare -Urm sh -c 'mount -o remount,rw,bind ../sdk; echo x > ../sdk/f'",
            "chmod 700 secrets; ls secrets",
        ]:
            assert "not found" not in tree.fails(command), command
    finally:
        outside.kill()
        outside.communicate()


def test_git_sees_no_deletion(tree):
    setup = "git init -q; git config user.name a; git config user.email a@example.com"
    tree.does(f"{setup}; git add -A; git commit -qm first", confined=False)
    assert " D " not in tree.does("git status --short")
    staged = tree.does("echo x > src/f; git add -A 2>/dev/null; git diff --cached --name-status")
    assert staged == "M\tsrc/f\n"
    tree.does("echo y > src/f; git commit -qam second")
    assert "git stash push -- PATH" in tree.fails("echo z > src/f; git stash")
    tree.does("git stash push -- src && grep -q y src/f && git stash pop")
    assert tree.does("git status --short", confined=False) == " M src/f\n"
    assert tree.does("git ls-tree -r --name-only HEAD") == "secrets/f\nsrc/f\n"


def test_all_else_is_as_before(tree):
    same = "id -u; pwd; umask; readlink /proc/self/ns/{net,pid,ipc}; ls /dev; echo >/dev/null"
    assert tree.does(same) == tree.does(same, confined=False)
    assert tree.run("exit 7")[0] == 7
    assert tree.run("kill -TERM $$")[0] == 128 + signal.SIGTERM
    tree.does("(until [ -e go ]; do sleep 0.02; done; touch done) >/dev/null 2>&1 &")
    (tree.project / "go").touch()
    wait((tree.project / "done").exists)

    process = tree.start("echo up; sleep 600")
    assert process.stdout.readline() == "up\n"
    tree.does(f"kill -TERM -- -{process.pid}")
    assert process.communicate(timeout=30)[0] == ""


def test_root_keeps_other_users_files(tree):
    command = "mkdir -m 700 d && chown 4242 d && echo x > d/f && chown 4242 d/f && cat d/f"
    assert (tree.run(command)[0] == 0) == (os.geteuid() == 0)


def test_a_command_in_a_denied_directory_does_not_run_elsewhere(tree):
    assert "denied" in tree.fails("touch made", cwd="project/secrets")
    assert not list(tree.path.rglob("made"))


def test_missing_entries_files_links_and_odd_names(tree):
    odd = "it's a\n--b $x"
    (tree.path / odd).mkdir()
    (tree.path / "late").symlink_to(tree.path / "code")
    tree.restrict(denied=["no/such", "project/src/f", odd, "late"], read_only=["none", "sdk/f"])
    assert "denied" in tree.fails("cat src/f")
    assert "read-only" in tree.fails("echo x > ../sdk/f")
    tree.fails("ls ../it*")
    tree.does("touch ../sdk/new ../code/new")
    assert not any((tree.path / name).exists() for name in ("no", "none", "missing"))


def test_everything_read_only(tree):
    tree.restrict(read_only=["/", "sdk"])
    tree.does("touch new && echo >/dev/null && rm $(mktemp) && echo a >/proc/self/comm")
    tree.fails("touch ../sdk/new || touch /proc/$PPID/cwd/../sdk/new")
    tree.fails("test -w /var/tmp")


def test_a_project_inside_a_read_only_directory_is_writable(tree):
    tree.restrict(read_only=[".", "project/src"])
    tree.does("touch new")
    tree.fails("touch src/new || touch ../new")


def test_many_entries_hold_and_too_many_run_nothing(tree):
    names = [f"many/{number}" for number in range(3000)]
    for name in names:
        (tree.path / name).mkdir(parents=True)
    tree.restrict(denied=names[:100])
    tree.fails("ls ../many/99")
    tree.restrict(read_only=names)
    status, output = tree.run("touch ran")
    assert (status, (tree.project / "ran").exists()) == (126, False)
    assert "list their parent folders" in output
    tree.restrict(read_only=["many"])
    tree.does("touch ran")


def fake_bwrap(folder, body):
    folder.mkdir(exist_ok=True)
    (folder / "bwrap").write_text(f"#!/bin/sh\n{body}\n")
    (folder / "bwrap").chmod(0o755)
    return str(folder)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("echo 'bwrap: no namespace' >&2; exit 1", "failed (bwrap: no namespace)"),
        (PRETENDS, "read a denied file"),
        (f"/bin/rm denied/file; {PRETENDS}", "change a read-only file"),
        ("/bin/rm denied/file; echo No such file >errors; echo canary >written", "look deleted"),
        ("exit 0", "ordinary work"),
        ("/bin/sleep 600", "did not finish"),
    ],
)
def test_the_canary_finds_out(tmp_path, monkeypatch, body, said):
    if "sleep" in body:
        monkeypatch.setattr(canary, "SECONDS", 0.1)
    monkeypatch.setenv("PATH", fake_bwrap(tmp_path, body))
    assert not probe().works
    assert said in probe().describe()


def test_a_failure_is_tried_again_and_a_success_is_not(tree, monkeypatch):
    real = f'echo >> {tree.path}/runs; exec {tree.path}/bin/bwrap "$@"'
    monkeypatch.setenv("PATH", fake_bwrap(tree.path / "fake", "exit 1"))
    assert not probe().works
    fake_bwrap(tree.path / "fake", real)
    assert not probe().works
    monkeypatch.setattr(probing, "RETRY_SECONDS", 0)
    assert probe().works
    assert probe(again=True).works
    assert (tree.path / "runs").read_text() == "\n"


def test_a_program_that_the_agent_could_plant_is_never_run(tree, monkeypatch):
    planted = fake_bwrap(tree.project / "bin", f"echo > {tree.path}/ran")
    (tree.path / "linked").symlink_to(planted)
    monkeypatch.chdir(tree.project)
    monkeypatch.setenv("PATH", f"bin::{planted}:{tree.path}/linked")
    assert "Install the package bubblewrap" in probe(tree.policy.project).describe()
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tree.path}/bin")
    assert probe(tree.policy.project).works
    assert not (tree.path / "ran").exists()


def prepare(box, folder, **settings):
    box.env["PATH"] = f"{folder}{os.pathsep}{box.env['PATH']}"
    box.write("project/secrets/f", "hidden text\n")
    box.write("project/vendor/f", "kept\n")
    box.write("project/peek.sh", "cat secrets/f\n")
    box.write("project/poke.sh", "echo changed > vendor/f\n")
    lists = {
        "deniedDirectories": ["~/project/secrets"],
        "readOnlyDirectories": ["~/project/vendor"],
    }
    box.write(box.config_dir / "opencode-allowlist.json", json.dumps(lists | settings))
    box.install("allowlist")


def test_the_agent_is_confined_and_the_person_is_not(box):
    prepare(box, conda_program("bubblewrap"))
    box.cli("git", "add", "-A", cwd=box.project)
    box.write("project/swap.sh", 'for f in $(find ~ -path "*/shells/*" -type f); do : >> $f; done')
    server = box.serve()
    session = server.session()
    peeked, poked, swapped, added = server.turn(
        *map(box.shell, ["sh peek.sh", "sh poke.sh", "sh swap.sh", "git add -A; git ls-files"]),
        session=session,
    )
    assert "hidden text" not in peeked
    assert f"cannot use the denied {box.project}/secrets" in peeked
    assert f"read-only {box.project}/vendor" in poked
    assert (box.project / "vendor/f").read_text() == "kept\n"
    assert "Read-only file system" in swapped
    assert "swap.sh" in added
    assert "secrets/f" in box.cli("git", "ls-files", cwd=box.project).stdout
    server.shell(session, "sh poke.sh")
    wait(lambda: (box.project / "vendor/f").read_text() == "changed\n")

    box.write("project/stay.sh", "trap '' TERM; echo $$ > pid; exec sleep 600\n")
    server.prompt(session, script(box.shell("sh stay.sh")))
    pid = wait(lambda: (box.project / "pid").exists() and (box.project / "pid").read_text())
    server.interrupt(session)
    wait(lambda: not Path(f"/proc/{pid.strip()}/cwd").exists())


@pytest.mark.parametrize("why", ["switched off", "pretends"])
def test_without_confinement_commands_run_and_are_checked(box, why):
    if why == "pretends":
        prepare(box, fake_bwrap(box.root / "fake", PRETENDS))
    else:
        prepare(box, conda_program("bubblewrap"), confineShell=False)
    named, peeked = box.run(box.shell("cat secrets/f"), box.shell("sh peek.sh"))
    # A system's own bubblewrap is preferred to the one that pretends.
    confined = why == "pretends" and shutil.which("bwrap", path=os.defpath) and probe().works
    assert "hidden text" not in named
    assert ("Refused by the allowlist" in named and "hidden text" in peeked) or confined
