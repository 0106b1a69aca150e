"""What we take the hosts to do: their rules, grants, redirects and spellings."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opencode_hook_protocol import patches
from opencode_hook_protocol.host import calls, grants, mentions, redirects, requests
from opencode_hook_protocol.host.layout import OUTSIDE, Layout
from opencode_hook_protocol.host.rules import Rule, effect_of, judge, withholds
from opencode_hook_protocol.wildcards import matches

V1, V2 = (Layout(major, "/w/app/src", "/w/app") for major in (1, 2))
ASKING = [Rule("*", "*", "allow"), Rule(OUTSIDE, "*", "ask")]
quick = settings(derandomize=True, max_examples=300, deadline=None, database=None)


@quick
@given(st.text("ab /\\[].\n", max_size=6), st.text("ab /\\[].*?", max_size=6))
def test_wildcards_match_as_the_hosts_regular_expression_does(text, pattern):
    source = re.escape(pattern.replace("\\", "/")).replace(r"\*", ".*").replace(r"\?", ".")
    source = re.sub(r"\\ \.\*$", "( .*)?", source)
    assert matches(text, pattern) == bool(re.fullmatch(source, text.replace("\\", "/"), re.S))


def test_many_stars_do_not_backtrack():
    assert not matches("a" * 10_000, "*a" * 30 + "b")


@pytest.mark.parametrize(
    ("layout", "rule", "path", "access", "effect"),
    [
        (V1, Rule("read", "src/k", "deny"), "/w/app/src/k", "read", "deny"),
        (V2, Rule("read", "src/k", "deny"), "/w/app/src/k", "read", "allow"),
        (V2, Rule("read", "k", "deny"), "/w/app/src/k", "read", "deny"),
        (V1, Rule("edit", "../lib/*", "deny"), "/w/lib/k", "edit", "deny"),
        (V2, Rule("edit", "/w/lib/*", "deny"), "/w/lib/k", "edit", "deny"),
        (V2, Rule("edit", "*", "allow"), "/w/lib/k", "edit", "ask"),
        (V2, Rule("edit", "*", "allow"), "/w/app2/k", "enter", "ask"),
        (V1, Rule(OUTSIDE, "/usr/share/k/*", "deny"), "/usr", "search", "deny"),
        (V1, Rule(OUTSIDE, "/usr/share/k/*", "deny"), "/usr", "enter", "ask"),
    ],
)
def test_rules_are_read_as_each_host_reads_them(layout, rule, path, access, effect):
    assert judge([*ASKING, rule], layout, path, access) == effect


def test_only_a_last_blanket_deny_withholds_a_tool():
    assert withholds([Rule("edit", "*", "deny")], "apply_patch")
    assert not withholds([Rule("edit", "*", "deny"), Rule("edit", "*.md", "allow")], "write")
    assert not withholds([Rule("edit", "*", "deny")], "read")


FOLDERS = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map(lambda p: "/" + "/".join(p))
EFFECTS = st.sampled_from(["allow", "ask", "deny"])


@quick
@given(
    st.lists(FOLDERS, max_size=2),
    st.lists(FOLDERS, max_size=2),
    st.dictionaries(st.just("*") | FOLDERS.map("{}/*".format), EFFECTS, max_size=4),
    FOLDERS,
)
def test_grants_open_only_their_folders_and_lift_no_deny(first, second, user_rules, folder):
    def effect(permission):
        rules = [Rule(key, *rule) for key, each in permission.items() for rule in each.items()]
        return effect_of(rules, OUTSIDE, f"{folder}/*")

    permission = original = {OUTSIDE: user_rules}
    for directories in (first, second):  # two plugins
        permission = grants.granted(directories, permission, {})["permission"]
    if effect(original) == "deny":
        assert effect(permission) == "deny"
    elif any(f"{folder}/".startswith(f"{each}/") for each in first + second):
        assert effect(permission) == "allow"
    else:
        assert effect(permission) == effect(original)


def test_only_an_agent_with_rules_of_its_own_gets_grants_of_its_own():
    agents = {"plain": {"edit": "ask"}, "none": None, "strict": "deny"}
    [(name, permission)] = grants.granted(["/a"], None, agents)["agents"].items()
    assert (name, list(permission[grants.KEY].items())[-1]) == ("strict", ("*", "deny"))


def test_a_redirect_on_1x_keeps_the_prompts_of_the_original_path():
    def needed(old, new, *rules):
        return redirects.prompts_needed(V1, [*ASKING, *rules], [], {old: new})

    both_outside = needed("/h/.a", "/h/src/dot_a")
    assert not redirects.is_waived(both_outside, OUTSIDE, ["/h/src/*"])
    assert redirects.is_waived(both_outside, "edit", ["../../h/src/dot_a"])
    assert redirects.is_waived(needed("/w/app/.a", "/h/src/dot_a"), OUTSIDE, ["/h/src/*"])
    assert not redirects.is_waived(both_outside, "shell", ["ls"])
    with pytest.raises(redirects.Refused, match="would not ask"):
        needed("/h/.a", "/w/app/dot_a")
    with pytest.raises(redirects.Refused, match=r"deny changing /h/\.a"):
        needed("/h/.a", "/h/src/dot_a", Rule("edit", "*/.a", "deny"))


def test_a_redirect_on_2x_checks_the_original_paths():
    checks = redirects.checks(V2, ["/h/.a", "/h/.b", "/w/app/src/c"])
    assert checks == {OUTSIDE: ["/h/*"], "edit": ["/h/.a", "/h/.b", "c"]}


def call(tool, kind, **given):
    return {"id": "c", "session": "s", "tool": tool, "kind": kind, "input": given}


def test_each_host_finds_a_path_in_its_own_way(monkeypatch):
    monkeypatch.setenv("HOME", "/h")
    paths = ["~/a", "/l/../b", "../c", "\ud800"]
    one = [calls.fields(V1, call("read", "read", filePath=p, path="/decoy"))["path"] for p in paths]
    two = [calls.fields(V2, call("read", "read", path=path))["path"] for path in paths]
    assert one == ["/w/app/src/~/a", "/l/../b", "/w/app/c", "/w/app/src/\ufffd"]
    assert two == ["/h/a", "/b", "/w/app/c", "/w/app/src/\ufffd"]


def test_a_change_goes_back_in_the_hosts_names():
    given = {"filePath": "a", "content": "x"}
    assert calls.host_input(V1, "write", given, {"path": "b"}) == {"filePath": "b", "content": "x"}
    assert calls.host_input(V1, "grep", {}, {"path": "b"}) == {"path": "b"}


def test_a_request_names_its_files_alike_on_both_hosts():
    for layout, key, pattern in [(V1, "filePath", "src/a"), (V2, "path", "a")]:
        cause = call("edit", "change", **{key: "a"})
        request = {"permission": "edit", "patterns": [pattern], "diff": "-x", "call": cause}
        fields = requests.fields(layout, request)
        assert fields["patterns"] == ["a"]
        assert fields["metadata"] == {"files": ["/w/app/src/a"], "diff": "-x"}


PATCH = """*** Begin Patch
 *** Add File: new\ufeff
+one
*** Update File: old
*** Move to: moved
@@ def f():
 *** Delete File: only context
-gone
+come
*** Delete File: last
*** End Patch"""


def test_a_patch_is_read_section_by_section():
    new, old, last = patches.sections(PATCH)
    assert (new.action, new.path, new.added) == ("write", "new", ["one\n"])
    assert (old.path, old.move_to, old.added) == ("old", "moved", ["come\n"])
    assert old.expects[1:] == [["def f():"], ["*** Delete File: only context\n", "gone\n"]]
    assert (last.action, last.path) == ("delete", "last")
    moved = patches.sections(patches.with_paths(PATCH, [None, "/a: b", "/c", None]))
    assert moved[1].move_to == "/c"
    assert [section.path for section in moved] == ["new", "/a: b", "last"]
    with pytest.raises(ValueError, match="cannot name"):
        patches.with_paths(PATCH, ["a\n*** Delete File: b", None, None, None])


@quick
@given(st.lists(st.sampled_from(["a", "\n", "*** Delete File: x", "@@", "+"])).map("".join))
def test_new_text_stays_text_in_a_patch(text):
    found = patches.sections(patches.with_text(PATCH, lambda _: text))
    assert [section.path for section in found] == ["new", "old", "last"]
    assert "".join(found[1].added).removesuffix("\n") == text.removesuffix("\n")


def test_mentions_are_found_as_1x_finds_them(monkeypatch):
    monkeypatch.setenv("HOME", "/h")
    prompt = "See @~/k, @a.txt. é@b (@/c) me@d `@e` @./f\xa0g"
    paths = list(mentions.mentioned(V1, prompt).values())
    assert paths == ["/h/k", "/w/app/a.txt", "/w/app/b", "/c)", "/w/app/f"]


@quick
@given(st.text("@a./` ,~", max_size=12), st.data())
def test_detaching_a_mention_never_makes_another(prompt, data):
    names = sorted(mentions.mentioned(V1, prompt))
    chosen = {name for name in names if data.draw(st.booleans())}
    assert set(mentions.mentioned(V1, mentions.detached(prompt, chosen))) <= set(names) - chosen
