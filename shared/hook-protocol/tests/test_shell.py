import os
import random
import shlex
import subprocess

import pytest

from opencode_hook_protocol.shell import named_paths


def names(command):
    return {os.path.normpath(named.path) for named in named_paths(command, "/p")}


@pytest.mark.parametrize(
    ("command", "named", "not_named"),
    [
        ("rm -r -- -a", {"/p/-a"}, {"/p/-r"}),
        ("rm a ../b", {"/p/a", "/b"}, {"/p/rm"}),
        ("./run --out=x -I/inc", {"/p/run", "/p/x", "/inc"}, set()),
        ('cp ~/a "$HOME/b c" ${HOME}/d $PWD/e', {"/h/a", "/h/b c", "/h/d", "/p/e"}, set()),
        ("cd /x && rm a; (cd y; rm b); rm c", {"/x/a", "/x/y/b", "/x/c"}, {"/p/a", "/x/y/c"}),
        ("cd; sudo rm a", {"/h/a"}, set()),
        ('echo $(cat a) `cat b` "$(cat /c)"', {"/p/a", "/p/b", "/c"}, set()),
        ("git commit -m 'fix src/a in /etc'", {"/etc"}, {"/p/src/a"}),
        ("bash -c 'rm src/a'", {"/p/src/a"}, set()),
        ("cat <<'E' >a\nit's b\nE\nrm c", {"/p/a", "/p/c"}, {"/p/b"}),
        ("python <<A <<-B\nopen('a')\nA\n'b'\n\tB\nrm c", {"/p/a", "/p/b", "/p/c"}, set()),
        ("ls # rm a\nrm \\\n b", {"/p/b"}, {"/p/a"}),
        ("cd /x; cd -; rm a", {"/p/a"}, {"/h/a"}),
        ("pushd /x; pushd y; popd; rm a; popd; popd; rm b", {"/x/a", "/p/b"}, set()),
        ("echo $((1 << 3))\nrm a", {"/p/a"}, set()),
        (r"rm $'it\'s' a 'b'", {"/p/it's", "/p/a"}, set()),
        ("timeout 5 sh -c 'rm a'", {"/p/a"}, set()),
        ("uv run python -c \"import a; open('b', 'w')\"", {"/p/b"}, {"/p/a"}),
        ("echo 'a / b' https://host/c", set(), {"/", "//host/c"}),
        ("cd 'a\0'; rm b", set(), {"/p/a\0/b"}),
        ("builtin cd /w && cat k", {"/w/k"}, {"/p/k"}),
        ("cd /x | true; rm a", {"/p/a"}, {"/x/a"}),
        ('echo "$(rm a)" ${x:-`rm b`}', {"/p/a", "/p/b"}, set()),
        ("sh -c 'cd /x; rm a'", {"/x/a"}, set()),
        ("env -C /x rm a >b", {"/x/a", "/p/b"}, {"/x/b"}),
        ("make && cd /x; rm a 2>&1", {"/x/a"}, {"/x/1"}),
        ("D=/x; PATH=/y:/z make", {"/x", "/y", "/z"}, set()),
    ],
)
def test_named_paths(command, named, not_named, monkeypatch):
    monkeypatch.setenv("HOME", "/h")
    assert named <= names(command)
    assert not not_named & names(command)


def test_redirections_are_marked():
    found = named_paths("A=1 cat a >b 2>> c <d &>e", "/p")
    assert {named.path for named in found if named.redirected} == {"/p/b", "/p/c", "/p/e"}


def test_a_wrappers_file_is_not_taken_for_the_programs():
    found = {named.path: named.words for named in named_paths("time -o a cat b", "/p")}
    assert found == {"/p/a": ["time", "-o", "a"], "/p/b": ["cat", "b"]}


def test_words_are_unquoted_as_bash_does():
    rng = random.Random(1)
    styles = [
        shlex.quote,
        lambda text: "".join(f"\\{c}" for c in text),
        lambda text: '"' + "".join("\\" * (c in '\\"`') + c for c in text) + '"',
    ]
    words = [
        "x"
        + "".join(
            rng.choice(styles)("".join(rng.choices("ab é'\"\\;&|<>()#`*=", k=3))) for _ in range(3)
        )
        for _ in range(300)
    ]
    command = "printf '%s\\n' " + " ".join(words)
    printed = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True)
    assert {f"/p/{line}" for line in printed.stdout.splitlines()} <= names(command)


def test_any_text_gives_absolute_paths():
    rng = random.Random(2)
    pieces = [*" \n\t'\"\\$~;&|<>()`#=/.\0", "<<", "cd", "sh", "E", "${", "--a"]
    for _ in range(3000):
        command = "".join(rng.choices(pieces, k=rng.randint(0, 14)))
        assert all(os.path.isabs(path) and "\0" not in path for path in names(command))


def test_cd_is_followed_only_so_deep():
    assert max(path.count("/") for path in names("cd a;" * 500 + "rm b")) == 65
