import os
import random
from pathlib import Path

import pytest

from opencode_allowlist.plugin import Allowlist
from opencode_hook_protocol import (
    Allow,
    ChangeCall,
    Open,
    PermissionRequest,
    ReadCall,
    Rewrite,
    ShellCall,
)
from opencode_hook_protocol.testing import Driver


def request(*folders, tool="read"):
    patterns = [f"{folder}/*" for folder in folders]
    return PermissionRequest(permission="external_directory", patterns=patterns, tool=tool)


def write(path, **fields):
    return ChangeCall(tool="write", files=[{"action": "write", "path": path, **fields}])


def fate(driver, path, tool="read"):
    """What a host would do: run the hook, then ask about the folder as it is spelled."""
    verdict = driver.before(ReadCall(path=path) if tool == "read" else write(path))
    if isinstance(verdict, Rewrite):
        return fate(driver, verdict.arguments["path"], tool)
    if verdict:
        return "refused"
    answer = driver.decide(request(os.path.dirname(os.path.normpath(path)), tool=tool))
    return "opens" if answer == Allow() else "refused" if answer else "prompts"


@pytest.mark.parametrize(
    ("path", "read", "edit"),
    [
        ("app/f", "opens", "opens"),
        ("app/new/deep/f", "opens", "opens"),
        ("app2/f", "prompts", "prompts"),
        ("app/../x/f", "prompts", "prompts"),
        ("app/docs/f", "opens", "refused"),
        ("app/docs/drafts/f", "opens", "opens"),
        ("app/secret/f", "refused", "refused"),
        ("app/secret/shared/f", "refused", "refused"),
        ("both/f", "opens", "refused"),
        ("app/out/f", "prompts", "prompts"),
        ("app/out/../f", "prompts", "prompts"),
        ("app/dangling", "prompts", "prompts"),
        ("app/to-docs/f", "opens", "refused"),
        ("elsewhere/to-secret/f", "refused", "refused"),
        ("link/f", "opens", "opens"),
        ("target/f", "opens", "opens"),
        ("a*b/f", "opens", "opens"),
        ("aXb/f", "prompts", "prompts"),
        ("app\\x/f", "refused", "refused"),
    ],
)
def test_matching(home, path, read, edit):
    home.link("app/out", home.folder("x/y"))
    home.link("app/dangling", "x/not-yet")
    home.link("app/to-docs", "app/docs")
    home.link("elsewhere/to-secret", "app/secret")
    home.link("link", home.folder("target"))
    driver = home.start(
        allowed=["app", "app/docs/drafts", "app/secret/shared", "both", "link", "a*b"],
        read_only=["app/docs", "both"],
        denied=["app/secret"],
    )
    driver.directories()
    assert (fate(driver, home / path), fate(driver, home / path, "write")) == (read, edit)


@pytest.mark.parametrize("seed", range(25))
def test_on_a_real_tree_only_what_really_lies_in_an_open_directory_opens(new_home, seed):
    """The oracle is the kernel: it opens the folder, and walks up from it by inode."""
    home, rng = new_home(), random.Random(seed)
    names = ["a", "ab", "a*", "a?", "b c", "é"]
    folders = ["/".join(["w", *rng.choices(names, k=rng.randint(1, 3))]) for _ in range(14)]
    for folder in folders:
        home.folder(folder)
    links = [f"{rng.choice(folders)}/l{n}" for n in range(5)]
    for link in links:
        home.link(link, rng.choice(folders))
    counts = {"allowed": 4, "read_only": 2, "denied": 1}
    lists = {key: rng.sample(folders + links, count) for key, count in counts.items()}
    driver = home.start(**lists)
    driver.directories()
    kinds = {os.stat(home / path).st_ino: key for key, paths in lists.items() for path in paths}

    def kinds_above(folder):
        return [kinds[i] for n in range(12) if (i := os.stat(folder + "/.." * n).st_ino) in kinds]

    for _ in range(60):
        folder = home / rng.choice(folders + links)
        for _ in range(rng.randint(0, 2)):
            folder += "/" + rng.choice(
                [*os.listdir(folder), "."]
                + [".."] * (len(Path(folder).resolve().parts) > len(home.path.parts) + 1)
            )
        above = kinds_above(folder)
        readable = bool(above) and "denied" not in above
        expected = {"read": readable, "write": readable and above[0] == "allowed"}
        for tool, may in expected.items():
            outcome = fate(driver, f"{folder}/f", tool)
            if os.path.realpath(folder) == folder:
                assert (outcome == "opens") == may, (folder, tool, lists)
            else:
                assert may or outcome != "opens", (folder, tool, lists)
            assert outcome == "refused" or "denied" not in above


def test_a_request_needs_all_of_its_directories(home):
    driver = home.start(allowed=["a", "b"], read_only=["docs"])
    assert driver.decide(request(home / "a", home / "b", tool="shell")) == Allow()
    assert driver.decide(request(home / "a", home / "c", tool="shell")) is None
    assert driver.decide(request()) is None
    assert "read-only" in driver.decide(request(home / "docs", tool=None)).reason


def test_a_patch_is_refused_if_any_part_is(home):
    driver = home.start(allowed=["a"], read_only=["docs"])
    assert driver.before(write(home / "a/f", move_to=home / "a/g")) is None
    assert driver.before(write(home / "a/f", move_to=home / "docs/g"))
    home.link("docs/link", "a/f")
    assert driver.before(ChangeCall(files=[{"action": "delete", "path": home / "docs/link"}]))


def test_the_project_stays_writable_inside_a_read_only_directory(home):
    driver = home.start(read_only=["", "project/vendor"])
    assert driver.before(write(home / "project/f")) is None
    assert driver.before(write(home / "project/vendor/f"))
    assert driver.before(write(home / "f"))


def test_a_deny_of_the_users_holds_under_the_other_spelling(home):
    home.link("link", home.folder("target"))
    driver = home.start(allowed=["link"])
    for denied, used in [("target", "link"), ("link", "target")]:
        rules = {home / f"{denied}/f": "deny"}
        driver.host["rule"] = lambda path, rules=rules, **_: rules.get(path, "allow")
        assert "rules deny it" in driver.before(ReadCall(path=home / f"{used}/f")).reason
        assert driver.before(ReadCall(path=home / f"{used}/g")) is None


def test_a_link_that_leads_out_is_judged_by_the_users_rules_for_both_paths(home):
    home.link("project/out", home.folder("x"))
    driver = home.start(allowed=["a"])
    assert driver.before(ReadCall(path=home / "project/out/f")) == Rewrite({"path": home / "x/f"})
    for denied in ("x/f", "project/out/f"):
        driver.host["rule"] = lambda path, no=home / denied, **_: "deny" if path == no else "ask"
        assert "rules deny it" in driver.before(ReadCall(path=home / "project/out/f")).reason
    driver.host["rule"] = lambda **_: "allow"
    assert driver.before(ReadCall(path=home / "project/out/f")) is None


def test_patterns_cover_both_spellings_and_no_look_alike(home):
    home.link("link", home.folder("target"))
    driver = home.start(allowed=["link", "target/sub", "a?b"], denied=["no"])
    expected = [home / name for name in ("a?b", "link", "target")]
    assert driver.directories(as_patterns=True) == Open(expected)
    assert "only looks like" in driver.before(ReadCall(path=home / "aXb/f")).reason
    assert driver.before(ShellCall(command="rm ~/aXb/f"))


def test_a_link_too_deep_to_look_up_is_refused(home):
    deep, name = "app", "d" * 200
    while len(home / f"{deep}/{name}") < os.pathconf("/", "PC_PATH_MAX"):
        deep += f"/{name}"
    home.link("app/short", home.folder(deep))
    home.link(f"app/short/{name}", home.folder("x"))
    assert fate(home.start(allowed=["app"]), home / f"app/short/{name}/f") == "refused"


def test_a_deny_of_the_users_holds_through_a_link_into_the_project(home):
    home.link("app/in", "project")
    driver = home.start(allowed=["app"])
    driver.host["rule"] = lambda path, **_: "deny" if path == home / "project/keys" else "allow"
    assert (fate(driver, home / "app/in/keys"), fate(driver, home / "app/in/f")) == (
        "refused",
        "opens",
    )


@pytest.mark.parametrize("listed", [True, False])
def test_only_a_person_changes_a_config(home, listed):
    driver = home.start(allowed=[""]) if listed else Driver(Allowlist, directory=home.project)
    name = "opencode-allowlist.json"
    home.link("project/innocent", f"other/.opencode/{name}")
    for path in [f"project/.opencode/{name}", "project/innocent", f"dots/private_{name}.tmpl"]:
        assert "only the person" in driver.before(write(home / path)).reason


def test_only_a_person_changes_the_launcher_and_what_the_allowlist_stores(home):
    home.config.write_text('{"allowedDirectories": ["~"]}')
    launcher = str(home.folder(".config/opencode/python-plugins/opencode-allowlist"))
    home.link("project/innocent", launcher)
    driver = Driver(Allowlist, directory=home.project, folders=[f"{launcher}/"])
    stored = home / ".local/state/opencode-allowlist/new"
    for path in [f"{launcher}/index.js", home / "project/innocent/new", stored]:
        assert "only the person" in driver.before(write(path)).reason
        assert driver.before(ReadCall(path=path)) is None
    assert driver.before(write(f"{launcher}-two/index.js")) is None
    assert "only the person" in driver.toasts[0]


def test_the_real_file_of_a_linked_config_is_protected(home):
    home.config.symlink_to(home.folder("dots") / "list.json")
    driver = home.start(allowed=["dots"])
    assert driver.before(write(home / "dots/list.json"))
    assert driver.before(ShellCall(command="echo > ~/dots/list.json"))


def test_with_no_config_nothing_changes(home):
    driver = Driver(Allowlist, directory=home.project)
    home.link("project/out", "x")
    assert driver.directories() is None
    assert driver.decide(request(home / "x")) is None
    assert driver.before(write(home / "project/out/f")) is None
    assert "No directory is listed" in driver.tool("listAllowedDirectories")


def test_the_log_and_the_tool(home):
    driver = home.start(allowed=["a", "a/"], denied=["b"])
    driver.before(ReadCall(path=home / "a/f"))
    driver.before(ReadCall(path=home / "c/f"))
    entry = f"{home / 'a'} (allowedDirectories in {home.config})"
    assert driver.logs == [
        f"loaded {home.config}: 3 entries",
        "2 distinct directories",
        f"read {home / 'a/f'} opens. It is inside {entry}.",
        f"read {home / 'c/f'} prompts. No entry opens it.",
    ]
    assert f"Denied:\n  {home / 'b'}  ({home.config})" in driver.tool("listAllowedDirectories")
