"""The real hosts' results are in the integration tests. Here they are written as the hosts do."""

import os
import random

import pytest

from opencode_allowlist import searches
from opencode_hook_protocol import Rewrite, SearchCall, Watch

FOOTER = "\n\n(Results truncated. Consider using a more specific path or pattern.)"


def search(tool, root, result="", failed=False, **arguments):
    where = {"path": str(root), "root": str(root)}
    return SearchCall(tool=tool, arguments=arguments, result=result, failed=failed, **where)


def write(path, text="needle\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def host_result(tool, root, files):
    def shown(name):
        return os.path.normpath(os.path.join(root, name.replace("\\", "/").lstrip("/")))

    names = [str(file.relative_to(root)) for file in files]
    if not files:
        return "No files found"
    if tool == "glob":
        return "\n".join(shown(part) for name in names for part in name.split("\n") if part)
    groups = [
        f"{shown(name)}:\n  Line 1: {file.read_text()}"
        for name, file in zip(names, files, strict=True)
    ]
    return f"Found {len(files)} matches\n" + "\n\n".join(groups)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("tool", ["grep", "glob"])
def test_the_result_is_the_same_whatever_the_denied_directory_holds(tmp_path, tool, seed):
    chance, root = random.Random(seed), tmp_path.resolve()
    names = ["a", "a:b", "vault2/a", "b/vault/a", "  Line 1: x", "é :"]
    kept = [write(root / name, f"needle {name}\n") for name in chance.sample(names, seed % 5)]
    starts = ["", "x\n", "..\\", "x:\n", f"x:\n  Line 1: y\n\n{root}/", "\\..\\..\\"]
    odd = {chance.choice(starts) + "HIDDEN" for _ in range(3)}
    if tool == "grep":
        odd.add(chance.choice(starts) + "a")
    files = kept + [write(root / "vault" / name, "HIDDEN\n") for name in sorted(odd)]
    chance.shuffle(files)

    def filtered(files):
        call = search(tool, root, host_result(tool, root, files))
        return searches.filtered(call, [str(root / "vault")])

    text = filtered(files)
    assert text == filtered([file for file in files if file in kept])
    assert "HIDDEN" not in text
    assert all(str(file) in text for file in kept)
    assert text.count("left out") == 1
    assert tool == "glob" or not kept or text.startswith(f"Found {len(kept)} matches\n")


def test_results_that_are_checked_against_the_disk_stay(tmp_path):
    write(tmp_path / "vault/odd\nname")
    contents = {
        "crlf": (b"one\r\nneedle\r\n", "needle\r\n"),
        "wide": ("one\nneedle\n".encode("utf-16"), "needle\n"),
        "long": (b"one\n" + b"x" * 3000, "x" * 2000 + "..."),
        "two\nlines": (b"one\nneedle", "needle"),
    }
    for name, (data, _) in contents.items():
        (tmp_path / name).write_bytes(data)
    groups = [f"{tmp_path}/{name}:\n  Line 2: {text}" for name, (_, text) in contents.items()]
    call = search("grep", tmp_path, "Found 4 matches\n" + "\n\n".join(groups))
    assert searches.filtered(call, [f"{tmp_path}/vault"]).startswith("Found 4 matches\n")


def test_a_result_reached_through_a_link_is_left_out(home):
    write(home.folder("w/vault") / "HIDDEN")
    home.link("w/inner", "w/vault")
    call = search("glob", home / "w", home / "w/inner/HIDDEN")
    assert searches.filtered(call, [home / "w/vault"]).startswith("No files found\n")


def test_a_grep_is_narrowed_once_and_then_watched(home):
    driver = home.start(denied=["project/a,b", "project/c/*"])
    verdict = driver.before(search("grep", home.project))
    assert verdict == Rewrite({"include": r"!/{a\,b,c/\*}"})
    assert driver.before(search("grep", home.project, **verdict.arguments)) == Watch()
    assert driver.before(search("grep", home.project, include="*.py")) == Watch()
    assert driver.before(search("grep", home.folder("project/src"))) is None


def test_a_low_limit_cannot_probe_a_denied_directory():
    assert searches.narrowed(search("glob", "/w", limit=1), ["/w/v"]) == Rewrite({"limit": 100})
    assert searches.narrowed(search("glob", "/w", limit=100), ["/w/v"]) is None


def test_a_search_that_was_cut_short_says_so_in_the_same_words():
    denied, permitted = (
        searches.filtered(search("glob", "/w", path + FOOTER), ["/w/v"])
        for path in ("/w/v/a", "/w/a")
    )
    assert "more may match" in denied
    assert denied.split("\n\n")[1] == permitted.split("\n\n")[1]


@pytest.mark.parametrize(
    ("tool", "text", "failed"),
    [
        ("grep", "v/HIDDEN:1:needle", False),
        ("grep", "Found 1 matches\n/w/a:\n  Line 1: x\n\nFull output saved to: /HIDDEN", False),
        ("glob", "/w/a\nv/HIDDEN", False),
        ("glob", "rg: ./v/HIDDEN: Permission denied", True),
        ("glob", "Unable to find files matching *\nrg: ./v/HIDDEN: Permission denied", True),
    ],
)
def test_unknown_text_is_withheld(tool, text, failed):
    result = searches.filtered(search(tool, "/w", text, failed), ["/w/v"])
    assert "withheld" in result
    assert "HIDDEN" not in result


def test_an_error_about_the_call_is_passed_on():
    error = "rg: regex parse error:\n    (?:()\n    ^\nerror: unclosed group"
    assert searches.filtered(search("grep", "/w", error, failed=True), ["/w/v"]) == error
