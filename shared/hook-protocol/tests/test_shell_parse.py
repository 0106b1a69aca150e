import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opencode_hook_protocol.shell import Part, named_paths, parse

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=400)
FRAGMENTS = [
    *" \n\t'\"\\$~;&|<>()`#={}[]\0\ud800é",
    *("a", " a ", "cd ", "sh -c ", "eval ", "env ", "-C", "<<E", "\nE\n", "$(", "${", "((", "$'"),
    *("if ", "then ", "fi", "for ", " in ", "do ", "done", "case ", "esac", "[[ ", "function "),
]


def argvs(command):
    return [" ".join(word.text for word in each.argv) for each in parse(command).runs()]


def word(written):
    return parse(f"a {written}").commands[-1].argv[1]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("a 1 && b | c; d & e\nf", ["a 1", "b", "c", "d", "e", "f"]),
        ("A=1 >f a 2>&1 b <g c", ["a b c"]),
        ("A=1 B=2\nb", ["b"]),
        ("sh <<-E\n\ta 'b\n\tc'\n\tE", ["a b\nc", "sh"]),
        ("'A'=1 b", ["A=1 b"]),
        ("a | b | c\nd 2>&1 && e", ["a", "b", "c", "d", "e"]),
        ("a '$(b)' \\`c\\` # ; d", ["a $(b) `c`"]),
        ("V=`a` W=`b \\`c\\``", ["a", "c", "b `c`"]),
        ("V=${x:-`a`}${x#$(b)}${x:-${y%$(c ')')}}", ["a", "b", "c )"]),
        ("V=$(a `b` `c`)", ["b", "c", "a `b` `c`"]),
        ("a $x/b$y c\\\nd \\  [ ] {}\n\\e", ["a $x/b$y cd   [ ] {}", "e"]),
        ("[ a == b ] && [ a > b ]", ["[ a == b ]", "[ a ]"]),
        ("a <<A <<-B; b &\n$(c)\nA\n\t`d`\n\tB\ne", ["c", "d", "a", "b", "e"]),
        ("a '<<E x'\nb\nE", ["a <<E x", "b", "E"]),
        ("V=\"$(a <<'E'\nit's )\nE\n)\"", ["a"]),
        ("a <<E\n E\n$(b) `c` \\$(d)\nE\ne", ["b", "c", "a", "e"]),
        ("a <<'E'\n$(b)\nE", ["a"]),
        ("a <<E\nx\\\nE\nb\nE", ["a"]),
        ("f() { a; }; function g { b; }", ["a", "b"]),
        ("for x in do $(a); do b; done; for ((;;)); do c; done", ["a", "b", "c"]),
        ("case $(a) in b|c) d;; (e) f;; esac", ["a", "d", "f"]),
        ("[[ a < b && -f $(c) ]] || (( 1 << $(d) ))", ["c", "d"]),
        ("time (a); ! b", ["a", "b"]),
        ("bash -o pipefail -lc 'a; b' c", ["a", "b", "bash -o pipefail -lc a; b c"]),
        ("eval a '; b'", ["a", "b", "eval a ; b"]),
        ("sh <<'E'\na\nE", ["a", "sh"]),
        ("trap 'a' EXIT; sh b", ["a", "trap a EXIT", "sh b"]),
        ("sudo -u me -E A=1 env -i 'B=2' nice -n5 timeout -k 1 5 nohup a -n", ["a -n"]),
        ("xargs -0rn 1 -I {} a {}", ["a {}"]),
        ("command -v a; exec >f; env; env A=1", ["command -v a", "exec", "env", "env A=1"]),
    ],
)
def test_what_runs(command, expected):
    assert argvs(command) == expected
    assert parse(command).understood


@pytest.mark.parametrize(
    "command",
    [
        *("time { x; }", "a ${b:-<(x)}", "a \"${b:-'$(x)'}\"", '((a "("); (x ")" ))'),
        *("a ${b#{}; x; a }", "a\\\n#b; x", "a[1 + 1]=b x", ">&-x", "a $(b <<E\nE)\nx\nE\n)"),
    ],
)
def test_where_the_tree_would_hide_a_command_there_is_a_doubt(command):
    assert "syntax" in parse(command).doubts


@pytest.mark.parametrize(
    "command", ["time { x; }", "a; fi; x", "a (; x", "x; " + "a b;" * 20_000], ids=len
)
def test_programs_are_seen_in_what_is_not_understood(command):
    assert parse(command).runs("x")
    assert not parse(command).understood


def test_a_command_keeps_all_its_pieces():
    line = "x; A=1 sudo -u me /bin/rm -r 'a b' 2>>log <in | y"
    (rm,) = parse(line).runs("rm", "mv")
    assert (rm.program, rm.arguments, rm.then) == ("rm", ("-r", "a b"), "|")
    assert [each.text for each in rm.assignments] == ["A=1"]
    assert [[each.text for each in wrapper] for wrapper in rm.wrappers] == [["sudo", "-u", "me"]]
    assert [(r.descriptor, r.operator, r.file.text, r.writes) for r in rm.redirections] == [
        ("2", ">>", "log", True),
        ("", "<", "in", False),
    ]
    assert line[rm.start : rm.end] == line[3:-4]


def test_only_redirections_that_open_a_file_write():
    (command,) = parse("a 2>&1 >&- <<<b >&c &>d >|e <f").commands
    assert [each.target.text for each in command.redirections if each.writes] == ["c", "d", "e"]


def test_a_compound_command_holds_its_redirections():
    inner, loop = parse("while a; do (:); done >f").commands[1::2]
    assert inner.within == ("loop", "subshell")
    assert (loop.compound, loop.program, loop.redirections[0].writes) == ("loop", "", True)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((each, "") for each in ("a", "'$a*'", "\\~", "a~", "{}", "[", '"{a,b}"', "$'\\n'")),
        *((each, "computed") for each in ("$a", '"$(a)"', "`a`", "$((1))", "<(a)", "${a:-*}")),
        *((each, "wild") for each in ("*.py", "a?", "[ab]", "{a,'b'}", "{1..3}")),
        *((each, "tilde") for each in ("~", "~me/a", "a=~/b")),
    ],
)
def test_what_the_shell_does_to_a_word(written, expected):
    found = word(written)
    assert "".join(n for n in ("computed", "wild", "tilde") if getattr(found, n)) == expected
    assert found.literal is (not expected)


def test_a_word_keeps_its_quoting():
    assert word("*'*'\"a$b\"").parts == (
        Part("text", "*"),
        Part("text", "*", "'"),
        Part("text", "a", '"'),
        Part("variable", "$b", '"'),
    )


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ('é; a "k"', '"k"'),
        ("é `a k`", "k"),
        ("sh -c 'é; a \"k\"'", '"k"'),
        ('sh -c "a \\"k\\""', '"a \\"k\\""'),
    ],
)
def test_spans_count_characters_of_the_whole_line(line, written):
    key = parse(line).runs("a")[0].argv[1]
    assert line[key.start : key.end] == written


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("x", "/p"),
        ("builtin cd /w && x", "/w"),
        ("cd a; cd ../b; x", "/p/b"),
        ('cd; cd "$PWD/a"; x', "/h/a"),
        ('cd "$HOME"/a; x', "/h/a"),
        ("cd a || exit 1; x", "/p/a"),
        ("(cd a); cd b | y; cd c & x", "/p"),
        ("y && cd a && x", "/p/a"),
        ("env -C a sh -c 'cd b; x'", "/p/a/b"),
        ("env cd a; sh -c 'cd b'; x", "/p"),
        ("eval cd a; x", "/p/a"),
        ("cd $D; cd /w; x", "/w"),
        ("cd $D; x", None),
        ("cd '$HOME'; x", None),
        ("cd a*; x", None),
        ("cd -; x", None),
        ("cd -P a; x", None),
        ("y && cd a; x", None),
        ("cd a || x", None),
        ("! cd a && x", None),
        ("if y; then cd a; fi; x", None),
        ("while y; do x; cd a; done", None),
        ("f() { x; }", None),
        ("f() { cd a; }; f; x", None),
        ("source f; x", None),
        ("A=1 time cd a; x", None),
        ("CDPATH=/w; cd a; x", None),
    ],
)
def test_where_a_command_runs(command, expected, monkeypatch):
    monkeypatch.setenv("HOME", "/h")
    assert parse(command).runs("x")[0].directory.resolve("/p") == expected


@pytest.mark.parametrize(
    ("command", "doubt"),
    [
        *((each, "syntax") for each in ("a 'b", "a |", "(a", "a; fi", "a <<E\nb", "a >", "a\0")),
        *((each, "syntax") for each in ('a "$\\\n(b)"', "a $'b\\'")),
        *((each, "program") for each in ("time -v a", "A=1 ! a")),
        *((each, "program") for each in ("$a b", "a* b", "env -S 'a b' c", "nice -n $n a")),
        *((each, "script") for each in ('eval a "$b"', "a | sh", "sh -c '('", "xargs sh -c a")),
        *((each, "script") for each in ("a['$(b)']=1", "x='a[`b`]'; ((x))", "let 'a[$(b)]'")),
        pytest.param("a b;" * 20_000, "length", id="long"),
        pytest.param("a|" * 5_000 + "a", "length", id="pipes"),
        pytest.param("eval " * 40 + "a", "depth", id="deep"),
    ],
)
def test_what_is_not_understood(command, doubt):
    assert parse(command).doubts == {doubt}
    assert not parse(command).understood


@pytest.mark.parametrize(
    "before",
    ["a 'b; ", 'a "b; ', "a `b; ", "a ${b; ", "fi; ) ", "[[ a; ", "case a; ", "a=(b; ", "$(("],
)
def test_paths_are_seen_after_a_syntax_error(before):
    assert "/p/k" in {named.path for named in named_paths(before + "cat k", "/p")}


@pytest.mark.parametrize(
    "opening",
    ["(", "( ", "$(", '"$(', "${a:-", "<(", "{ ", "if ", "f() ", "a=(", "@(", "eval ", "a;"],
)
def test_paths_are_seen_however_deep_or_long(opening):
    command = opening * (70_000 // len(opening)) + " cat /k"
    assert not parse(command).understood
    assert "/k" in {named.path for named in named_paths(command, "/p")}


def test_paths_are_seen_in_what_is_too_long_to_split():
    assert "/p/k" in {named.path for named in named_paths("a;" * 70_000 + "cat 'k'", "/p")}


def test_a_huge_heredoc_is_understood():
    body = "it's (a line) of text\n" * 50_000
    script = parse(f"cat >f <<E\n{body}E\nrm k")
    assert script.understood
    assert script.commands[0].redirections[1].body.text == body
    assert script.runs("rm")


@seeded
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_any_text_gives_an_immutable_script(text):
    script = parse(text)
    assert isinstance(hash(script), int)
    spans = [each for command in script.commands for each in (command, *command.words)]
    assert all(0 <= each.start <= each.end <= len(text) for each in spans)
    assert all(named.path.startswith("/") for named in named_paths(text, "/p"))


@seeded
@given(st.lists(st.text(st.characters(exclude_characters="\0"), max_size=8), max_size=4))
def test_quoted_words_come_back_unchanged(words):
    (command,) = parse(shlex.join(["a", *words])).commands
    assert command.arguments == tuple(words)
    assert all(each.literal for each in command.argv)


def test_threads_share_a_parse_until_it_is_forgotten():
    first = parse("a b")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(parse, "a b").result() is first
    for number in range(20):
        parse(f"a {number}")
    assert parse("a b") is not first


def test_the_grammar_is_not_loaded_before_the_first_command():
    code = "import sys, opencode_hook_protocol.shell; print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
