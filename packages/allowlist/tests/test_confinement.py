"""What needs no bubblewrap: the zones, the macOS profile and the explanations."""

import random
import sys

import pytest

from opencode_allowlist.config import Config
from opencode_allowlist.confinement import SIGNS, Confinement, explain, seatbelt
from opencode_allowlist.confinement.zones import zones
from opencode_allowlist.listing import Access, Entry
from opencode_allowlist.policy import Policy
from opencode_hook_protocol import ShellCall
from opencode_hook_protocol.paths import Resolver, upwards


def policy_of(project, entries, guarded=()):
    listed = [Entry(access, path, path, "list.json") for path, access in entries]
    return Policy(Config(list(guarded), listed), str(project))


@pytest.fixture
def policy(home):
    home.folder("project/my secrets")
    home.folder("code/sdk")
    home.config.touch()
    entries = [
        (home / "project/my secrets", Access.DENIED),
        (home / "project/keys", Access.DENIED),
        (home / "code/sdk", Access.READ_ONLY),
    ]
    return policy_of(home.project, entries, [str(home.config)])


def test_the_zones_say_what_the_policy_says():
    chance = random.Random(1)

    def path():
        return "/none/" + "/".join(chance.choices(["a", "a-b", "b"], k=chance.randint(1, 4)))

    for _ in range(300):
        entries = [(path(), chance.choice(list(Access))) for _ in range(6)]
        policy = policy_of(path(), entries, [path()])
        found = zones(policy, "/bin/program")
        for place in (Resolver().place(path()) for _ in range(20)):
            holding = [zone.access for zone in found if zone.path in upwards(place.real)]
            access = holding[-1] if holding else Access.ALLOWED
            reading, editing = (policy.judge(place.real, u, Resolver()) for u in ("read", "edit"))
            assert (access is Access.DENIED) == (reading.outcome == "refused")
            assert (access is not Access.ALLOWED) == (editing.outcome == "refused")


def test_the_macos_profile_holds_no_path(home):
    odd = home.folder('sdk/a") (allow default)\\')
    entries = [
        (str(odd), Access.DENIED),
        (home / "sdk/cache", Access.ALLOWED),
        (home / "sdk", Access.READ_ONLY),
    ]
    *words, flag, profile, end = Confinement(seatbelt.PROGRAM).wrapper(
        policy_of(home.project, entries)
    )
    assert (words[0], set(words[1::2]), flag, end) == (seatbelt.PROGRAM, {"-D"}, "-p", "--")
    assert str(home.path) not in profile
    for name, value in (word.split("=", 1) for word in words[2::2]):
        profile = profile.replace(f'(param "{name}")', value.replace(str(home.path), "~"))
    assert profile.startswith("(version 1)\n(allow default)\n")
    assert [line for line in profile.splitlines() if "~" in line] == [
        "(deny file-write* (subpath ~/sdk))",
        "(allow file-write* (subpath ~/sdk/cache))",
        f"(deny file-read* file-write* (subpath ~/sdk/{odd.name}))",
        "(deny file-write-unlink (literal ~/sdk))",
        "(deny file-write-unlink (literal ~))",
    ]


def note_for(policy, home, result, command="make"):
    result = result.replace("~", str(home.path))
    note = explain(policy, ShellCall(command=command, result=f"before\n{result}\nafter"))
    assert note is None or any(sign in result for sign in SIGNS)
    return note


@pytest.mark.parametrize(
    ("result", "said"),
    [
        ("cat: my secrets/a: Permission denied", "denied"),
        ("PermissionError: [Errno 13] Permission denied: 'my secrets/a'", "denied"),
        ("Error: EACCES: permission denied, open '~/project/keys/a'", "denied"),
        ("open keys/a: permission denied", "denied"),
        ("zsh: permission denied: keys", "denied"),
        ("find: \u2018./keys\u2019: Permission denied", "denied"),
        ("cat: keys/a: Operation not permitted", "denied"),
        ("Error: EROFS: read-only file system, mkdir '~/code/sdk/x'", "copy it into the project"),
        ("error: Read-only file system (os error 30)", "may be why"),
        ("mv: cannot move '~/code' to 'x': Device or resource busy", "holds a protected path"),
        (
            "sh: ~/.config/opencode/opencode-allowlist.json: Read-only file system",
            "only the person",
        ),
        ('sudo: The "no new privileges" flag is set, which prevents sudo from', "setuid"),
        ("sudo: /etc/sudo.conf is owned by uid 65534, should be 0", "setuid"),
        ("bash: /usr/bin/sudo: Operation not permitted", "setuid"),
        ("zsh: operation not permitted: sudo", "setuid"),
        ("Bad owner or permissions on /etc/ssh/ssh_config.d/a.conf", "ssh -F"),
        ("sandbox-exec: sandbox_apply: Operation not permitted", "--disable-sandbox"),
    ],
)
def test_a_failure_on_the_boundary_is_explained(policy, home, result, said):
    assert said in note_for(policy, home, result)


@pytest.mark.parametrize(
    "result",
    [
        "keys/a",
        "git@example.com: Permission denied (publickey).",
        "bash: ./build.sh: Permission denied",
        "cat: ~/code/sdk/private: Permission denied",
        "touch: cannot touch '/mnt/cdrom/a': Read-only file system",
        "umount: /mnt/disk: Device or resource busy",
        "bash: sudo: command not found",
        "sudo: a password is required",
        "cat: \0/" + "a/" * 50_000 + ": Permission denied",
    ],
    ids=lambda result: ascii(result[:40]),
)
def test_other_failures_are_left_alone(policy, home, result):
    assert note_for(policy, home, result) is None


def test_a_path_is_relative_to_where_the_command_went(policy, home):
    result = "rm: cannot remove 'a': Read-only file system"
    assert home / "code/sdk" in note_for(policy, home, result, "cd ../code/sdk && rm a")


def test_macos_says_the_same_of_every_refusal(policy, home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "read-only" in note_for(policy, home, "touch: ~/code/sdk/a: Operation not permitted")
