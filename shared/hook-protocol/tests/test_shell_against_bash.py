"""Generated lines run in real bash, where each program only records its directory and arguments."""

import os
import random
import shlex
import shutil
import subprocess
from collections import Counter
from itertools import chain, takewhile

import pytest

from opencode_hook_protocol.shell import parse

RECORDER = """#!/bin/sh
printf '%s\\0' "$(pwd -P)" "$@" >"$RECORDS/$$"
"""
QUOTINGS = [
    shlex.quote,
    lambda text: "".join("'\n'" if c == "\n" else f"\\{c}" for c in text),
    lambda text: '"' + "".join("\\" * (c in '\\"`$') + c for c in text) + '"',
    lambda text: "$'" + "".join(f"\\x{byte:02x}" for byte in text.encode()) + "'",
]
WRAPPERS = [
    *("", "", "", "A=1 ", "env A=1 ", "env -u A -- ", "command ", "nice -n 1 ", "nohup "),
    *("A='b c' command env nice -n1 ", "2>/dev/null ", "\\\n"),
]
# Each runs what takes the place of %s exactly once.
SURROUNDINGS = [
    *("( %s )", "{ %s; }", "{ %s\n} 2>&1", "if true; then %s; fi", "if %s; then :; fi"),
    *("for i in 1; do %s; done", "while true; do %s; break; done", "case a in b) ;; a) %s;; esac"),
    *(": $( %s )", ': "a$( %s )b"', ": ${U:-$( %s )}", ': "${U:-$( %s )}"', ": ${PWD#$( %s )}"),
    *("V=$( %s )", "V=(a $( %s ))", "[[ a != $( %s ) ]]", "cat <( %s )"),
    *("true && %s", "true | { %s; }", "{ %s; } | cat", "{ %s; } & wait", "%s # ; record x\n:"),
]


class Lines:
    """Each `record` gets a number of its own as its first argument."""

    def __init__(self, seed, root):
        self.random, self.root, self.count = random.Random(seed), root, 0

    def word(self):
        pieces = (
            "".join(self.random.choices("ab é'\"\\;&|<>()#`*=$~{,}\n", k=self.random.randint(0, 3)))
            for _ in range(self.random.randint(1, 3))
        )
        return "w" + "".join(self.random.choice(QUOTINGS)(piece) for piece in pieces)

    def record(self):
        self.count += 1
        words = [self.word() for _ in range(self.random.randint(0, 2))]
        return self.random.choice(WRAPPERS) + " ".join(["record", str(self.count), *words])

    def move(self):
        folder = self.random.choice([self.root, f"{self.root}/a", f"{self.root}/a/b"])
        moves = ["cd {}", "builtin cd -- {}", "command cd {}/a/..", "cd {} && cd a", "pushd {}"]
        moves += ["cd {} || exit", "pushd {}; popd", "cd {}; cd a; cd -", "cd {} | cat"]
        return "{ " + self.random.choice(moves).format(folder) + "; } >/dev/null"

    def line(self, depth):
        parts = [self.part(depth) for _ in range(self.random.randint(1, 3))]
        return self.random.choice(["; ", "\n", " && "]).join(parts)

    def part(self, depth):
        kind = self.random.randrange(10 if depth else 3)
        if kind < 3:
            return self.record() if kind else self.move()
        inner = self.line(depth - 1)
        if kind == 3:
            return self.random.choice(["bash -c ", "bash -ec ", "eval "]) + shlex.quote(inner)
        if kind == 4:
            escaped = "".join("\\" * (c in "\\`$") + c for c in inner)
            return self.random.choice([": `%s`", ": ${U:-`%s`}", ": `:` `%s`"]) % escaped
        if kind == 5:
            forms = ["{ : <<E\n E\n$(%s)\nE\n}", "{ : <<'E'\n$(record x)\nE\n%s; }"]
            forms.append(": $(( 1 $(%s) ))")
            return self.random.choice(forms) % self.record()
        return self.random.choice(SURROUNDINGS) % inner


@pytest.fixture
def run(tmp_path):
    (tmp_path / "a/b/a").mkdir(parents=True)
    (tmp_path / "a/a").mkdir()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/record").write_text(RECORDER)
    (tmp_path / "bin/record").chmod(0o755)

    def run(line, name):
        records = tmp_path / f"records-{name}"
        records.mkdir()
        variables = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "RECORDS": str(records)}
        subprocess.run(
            ["bash", "-c", line],
            cwd=tmp_path,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
        fields = (file.read_bytes().decode().split("\0")[:-1] for file in records.iterdir())
        return {tuple(arguments): directory for directory, *arguments in fields}

    return run


def test_the_commands_and_directories_are_those_of_bash(run, tmp_path):
    root, totals = str(tmp_path.resolve()), Counter()
    for seed in range(150):
        line = Lines(seed, root).line(depth=2)
        script = parse(line)
        if not script.understood:
            continue
        ran = run(line, seed)
        seen = {each.arguments: each.directory.resolve(root) for each in script.runs("record")}
        assert seen.keys() >= ran.keys(), line
        assert all(seen[key] in (None, ran[key]) for key in ran), line
        totals.update(understood=1, commands=len(seen), ran=len(ran))
        totals.update(placed=sum(directory is not None for directory in seen.values()))
    # Bash 5.2 itself fails on a few of the lines that have a here-document inside `$(...)`.
    assert totals["ran"] > 0.97 * totals["commands"]
    # Doubting everything would pass the checks above.
    assert totals["understood"] > 90
    assert totals["placed"] > 0.8 * totals["commands"] > 200


# With no PATH, bash hands every program to this function.
RECORD_ALL = """
command_not_found_handle() { printf '%s\\0' "$@" >"$RECORDS/$BASHPID"; }
PATH=$RECORDS
"""
ODD_LINES = [
    *("a b\nc d", "a | b | c\nd e >f g && h", "a `b` `c` d", 'a "`b` $(c) $x" d', "a $x.b$y c"),
    *("a ${x:-`b`} ${PWD#$(c)}; d", "a \"${x:-'b'}\" 'c'; d", "a $((1 + $(b) 1)); c", "((1)); a"),
    *("a <<E; b\n$(c) `d`\nE\ne", "a <<'E' | b\nc\nE\nd", "a $(b <<-E\n\tc\n\tE\n) d", "a # b\nc"),
    *("if a; then b; else c; fi", "for i in a b; do c; done", "case a in a|b) c;; d) e;; esac"),
    *("[[ a =~ (a|b) ]] && c", "[ a == b ]; c", "x=(a $(b)) y[1]=2; c", "{ a; } 2>f; (b) >&2"),
    *("a $'b\\'' \\; c", "a <<<b 0<&0 c", "export x=$(a) y; b", "time a; ! b", "eval 'a; b' c"),
]
ODD_PIECES = [
    *" \n\t'\"\\$;&|<>()`#={}[]-!*\ré",
    *(
        "\\\n",
        "\\\\",
        "\\'",
        "$(",
        "${x:-",
        "$((",
        "))",
        "<<E",
        "\nE\n",
        " z ",
        "; z ",
        "$(z)",
        "`z`",
    ),
]


def damaged_line(seed):
    rng = random.Random(seed)
    line = rng.choice(["; ", "\n"]).join(rng.choices(ODD_LINES, k=rng.randint(1, 2)))
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(line))
        line = line[:at] + rng.choice(ODD_PIECES) + line[at + (rng.random() < 0.2) :]
    return line


def programs_run(line, folder):
    records = folder / "records"
    records.mkdir(parents=True)
    # Waiting for the end of the output also waits for what runs in the background.
    subprocess.run(
        [shutil.which("bash"), "-c", RECORD_ALL + line],
        cwd=folder,
        env={"RECORDS": str(records)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=30,
    )
    return [os.fsdecode(file.read_bytes()).split("\0")[:-1] for file in records.iterdir()]


def accounts_for(command, argv):
    """A wrapper that is a program is not found either, so it is what bash records."""
    for words in (command.argv, (*chain(*command.wrappers), *command.argv)):
        known = [word.text for word in takewhile(lambda word: word.literal, words)]
        if known == (argv if len(known) == len(words) else argv[: len(known)]):
            return True
    return False


def test_nothing_is_missed_in_a_damaged_line_that_is_understood(tmp_path):
    checked = 0
    for seed in range(2000):
        line = damaged_line(seed)
        script = parse(line)
        if script.understood:
            for argv in programs_run(line, tmp_path / str(seed)):
                assert any(accounts_for(each, argv) for each in script.runs()), (line, argv)
                checked += 1
    assert checked > 1000
