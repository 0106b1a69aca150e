import json

import pytest

from rig import Box, script, wait

REFUSED = "Refused by the allowlist"
FOLDERS = ["app", "app2", "app/private", "docs", "target", "a*b", "aXb", "other"]


def prepare(box):
    for folder in FOLDERS:
        box.write(f"w/{folder}/f.txt", f"text of {folder}\n")
    (box.home / "w/link").symlink_to("target")
    (box.home / "w/app/out").symlink_to("../other")
    lists = {
        "allowedDirectories": ["~/w/app", "$HOME/w/link", "~/w/a*b"],
        "readOnlyDirectories": ["~/w/docs"],
        "deniedDirectories": ["~/w/app/private"],
        "confineShell": False,  # test_allowlist_confinement.py has the other kind
    }
    box.write(box.config_dir / "opencode-allowlist.json", json.dumps(lists))
    box.install("allowlist")
    return box.home / "w"


@pytest.fixture
def w(box):
    return prepare(box)


def reads(box, *folders):
    return [box.file("read", f"{box.home}/w/{folder}/f.txt") for folder in folders]


def test_listed_directories_open_under_run(box, w):
    *texts, globbed, _, _, shell, listed = box.run(
        *reads(box, "app", "link", "target", "a*b", "docs"),
        ("grep", {"pattern": "text", "path": str(w / "docs")}),
        ("glob", {"pattern": "*.txt", "path": str(w / "docs")}),
        box.file("write", w / "app/new/g.txt", content="one"),
        box.file("edit", w / "app/new/g.txt", oldString="one", newString="two"),
        box.shell("cat new/g.txt", workdir=str(w / "app")),
        ("listAllowedDirectories", {}),
    )
    assert ["text of" in text for text in texts] == [True] * 6
    assert "f.txt" in globbed
    assert shell.startswith("two")
    assert f"Read-only:\n  {w / 'docs'}" in listed
    assert "5 distinct directories" in box.plugin_log()
    assert f"read {w / 'app/f.txt'} opens" in box.plugin_log()


def test_what_is_refused(box, w):
    config = box.config_dir / "opencode-allowlist.json"
    launcher = box.config_dir / "python-plugins/opencode-allowlist/index.js"
    before = config.read_text(), launcher.read_text()
    results = box.run(
        box.file("write", w / "docs/f.txt", content="changed"),
        box.file("edit", w / "docs/f.txt", oldString="text", newString="changed"),
        box.shell(f"rm {w}/docs/f.txt"),
        box.shell("echo changed > ~/w/docs/f.txt"),
        box.shell("rm -rf ~/w/app"),
        box.shell("grep -r text ~/w/app"),
        box.shell("cat ~/w/app/priv*/f.txt"),
        *reads(box, "app/private"),
        box.file("write", ".opencode/opencode-allowlist.json", content="{}"),
        box.shell(f"echo {{}} > {config}"),
        box.file("write", launcher, content=""),
        box.shell(f"rm -r {launcher.parents[1]}"),
    )
    assert [REFUSED in text for text in results] == [True] * 12
    assert [path.read_text() for path in (w / "docs").iterdir()] == ["text of docs\n"]
    assert (config.read_text(), launcher.read_text()) == before


def test_a_link_that_leads_out_is_put_to_the_person_as_its_real_path(box, w):
    server = box.serve()
    calls = {
        "text of other": reads(box, "app/out")[0],
        "f.txt": ("glob", {"pattern": "*", "path": str(w / "app/out")}),
        "": box.file("write", w / "app/out/one", content="1"),
        "written": box.shell("echo 2 > ~/w/app/out/two && echo written"),
    }
    for expected, call in calls.items():
        session, files = server.session(), set((w / "other").iterdir())
        server.prompt(session, script(call))
        [request] = wait(server.pending)
        assert f"{w}/other/*" in json.dumps(request)
        assert set((w / "other").iterdir()) == files
        server.reply(session, request["id"], "once")
        assert expected in server.results(session)[0]
    assert {path.name for path in (w / "other").iterdir()} == {"f.txt", "one", "two"}


def test_everything_else_prompts(box, w):
    server = box.serve()
    calls = [*reads(box, "app2", "app/../other"), box.shell(f"cd {w}/app; cd {w}/other")]
    if box.major == 1:
        assert "only looks like" in server.turn(*reads(box, "aXb"))[0]
    else:
        calls += reads(box, "aXb")
    for call in calls:
        session = server.session()
        server.prompt(session, script(call))
        [request] = wait(server.pending)
        assert "external_directory" in request.values()
        server.reply(session, request["id"], "once")
        assert REFUSED not in server.results(session)[0]


def test_a_patch_is_checked_file_by_file(major):
    with Box(major, "gpt-5") as box:
        w = prepare(box)
        (w / "app/in").symlink_to("../docs")
        add = f"*** Add File: {w}/app/g.txt\n+new"
        refused, moved, done = box.run(
            box.patch(add, "*** Delete File: ../w/docs/f.txt"),
            box.patch(f"*** Update File: {w}/app/f.txt\n*** Move to: {w}/app/in/g\n@@\n+x"),
            box.patch(add, f"*** Update File: {w}/app/f.txt\n@@\n+*** Delete File: {w}/docs/f.txt"),
        )
        assert "read-only" in refused
        assert "read-only" in moved
        assert REFUSED not in done
        assert (w / "app/g.txt").read_text() == "new\n"


def test_subagents(box, w):
    server = box.serve()
    for agent in ["general", "explore"]:
        task, session = script(*reads(box, "app", "app2")), server.session()
        server.prompt(session, script(box.subagent(agent, task)))
        [request] = wait(server.pending)
        assert str(w / "app2") in json.dumps(request)
        server.reply(request["sessionID"], request["id"], "once")
        server.results(session)
        assert "text of app\n" in box.model.results(task)[0] + "\n"


def test_the_users_deny_rules_win(box, w):
    box.write("w/target/keys/f.txt", "text of keys")
    box.configure(
        permission={"external_directory": {"~/w/target/keys/*": "deny"}},
        agent={"build": {"permission": {"external_directory": {"~/w/docs/*": "deny"}}}},
    )
    results = box.run(
        ("grep", {"pattern": "keys", "path": str(w / "target")}),
        *reads(box, "target/keys", "link/keys", "docs", "link"),
    )
    assert ["text of" in text for text in results] == [False] * 4 + [True]


def test_the_users_exceptions_to_a_deny_stay(box, w):
    rules = {"*": "deny", "~/w/other/*": "allow", "~/w/ap*": "ask"}
    box.configure(permission={"external_directory": rules})
    results = box.run(*reads(box, "other", "app", "docs"))
    assert ["text of" in text for text in results] == [True, True, False]


def test_plan_mode_wins(box, w):
    box.configure(default_agent="plan")
    read, _ = box.run(*reads(box, "app"), box.file("write", w / "app/g", content="x"))
    assert "text of app" in read
    assert not (w / "app/g").exists()


def test_a_projects_list_stays_in_that_project(box):
    file = box.write("w/f.txt", "the text")
    listing = box.new_project("listing")
    box.skip_sdk_install(listing / ".opencode")
    box.write("listing/.opencode/opencode-allowlist.json", '{"allowedDirectories": ["~/w"]}')
    asks = {"external_directory": "ask"}
    box.configure(permission=asks, agent={"build": {"permission": asks}})
    box.install("allowlist")
    server = box.serve()
    assert "the text" in server.turn(box.file("read", file), directory=listing)[0]
    server.prompt(server.session(), script(box.file("read", file)))
    assert wait(server.pending)


def test_with_no_config_each_host_keeps_its_default(box):
    box.install("allowlist")
    results = box.run(box.file("read", box.write("w/f.txt", "the text")))
    assert ("the text" in "".join(results)) is (box.major == 2)


def test_the_hosts_own_folders_stay_open(box, w):
    skill = "---\nname: tidy\ndescription: Tidies\n---\nSee notes.txt"
    box.write(box.config_dir / "skills/tidy/SKILL.md", skill)
    (box.root / "linked-tmp").symlink_to("tmp")  # as on macOS
    box.env["TMPDIR"] = str(box.root / ("linked-tmp" if box.major == 2 else "tmp"))
    files = [
        box.write(box.config_dir / "skills/tidy/notes.txt", "the text"),
        box.write(".local/share/opencode/tool-output/tool_1", "the text"),
        box.write(box.root / "tmp/opencode/scratch", "the text"),
    ]
    results = box.run(*(box.file("read", file) for file in files))
    assert ["the text" in text for text in results] == [True] * 3


def test_in_the_window_a_broken_file_is_named_and_a_listed_one_opens(box, w):
    box.skip_sdk_install(box.project / ".opencode")
    box.write("project/.opencode/opencode-allowlist.json", '{\n"allowedDirectories": [/w]}')
    window = box.tui()
    prompt = script(*reads(box, "app", "other"))
    window.submit(prompt)
    window.wait_for("grants")
    assert "w/other" in window.wait_for("Permission required")
    assert "text of app" in box.model.results(prompt)[0]
    assert "line 2" in box.plugin_log()


@pytest.mark.parametrize("major", [2])
def test_a_reload_reads_the_files_again(box, w):
    window = box.tui()
    first, second = (script(*reads(box, "app")) for _ in range(2))
    window.submit(first)
    assert "text of app" in wait(lambda: box.model.results(first))[0]
    box.write(box.config_dir / "opencode-allowlist.json", '{"deniedDirectories": ["~/w"]}')
    box.cli("opencode", "reload")
    window.submit(second)
    assert REFUSED in wait(lambda: box.model.results(second))[0]


def test_a_restriction_holds_at_once_and_a_grant_when_the_person_types_it(box, w):
    window = box.tui()

    def turn(*folders):
        prompt = script(reads(box, *folders))
        window.submit(prompt)
        return wait(lambda: box.model.results(prompt))

    def run(command, expected):
        window.submit(command)
        window.wait_for(expected)
        window.keys("Escape")
        assert wait(lambda: expected not in window.screen())

    assert "text of app" in turn("app")[0]
    lists = {"allowedDirectories": ["~/w/app2"], "deniedDirectories": ["~/w/app"]}
    box.write(box.config_dir / "opencode-allowlist.json", json.dumps(lists))
    assert REFUSED in turn("app")[0]
    window.wait_for("Refused:")
    run("/allowlist", "Denied:")
    window.submit(script(*reads(box, "app2")))
    window.wait_for("Permission required")
    window.keys("Escape")
    assert wait(lambda: "Permission required" not in window.screen())
    run("/allowlist-reload", "Reloaded.")
    run("/add-dir ~/w/other --read-only", "Opened")
    assert ["text of" in text for text in turn("app2", "other")] == [True, True]


def test_a_command_that_was_not_typed_grants_nothing(box, w):
    server = box.serve()
    session = server.session()
    server.command(session, "add-dir", "~/w/other")
    report = {"id": "win_1", "pid": 1, "command": {"name": "add-dir", "text": "~/w/other"}}
    if box.major == 1:  # what a window would send
        command = {"command": f"opencode-allowlist.report:{json.dumps(report)}"}
        server.api("POST", "/tui/publish", {"type": "tui.command.execute", "properties": command})
    else:
        answer = server.api("POST", "/rpc/opencode-allowlist/report", {"input": report})
        assert "Type this command" in json.dumps(answer)
    server.prompt(server.session(), script(*reads(box, "other")))
    assert wait(server.pending)
    assert "/add-dir" not in server.turn(("listAllowedDirectories", {}))[0]


def test_a_broken_file_lifts_no_restriction(box, w):
    config = box.config_dir / "opencode-allowlist.json"
    good = config.read_text()
    config.write_text(good.replace("],", "]", 1))
    [refused] = box.run(box.shell("echo ran"))
    assert f"{config}, line 1" in refused
    config.write_text(good)
    assert box.run(box.shell("echo ran"))[0].startswith("ran")
    config.write_text(good, "utf-16")
    denied, ran = box.run(*reads(box, "app/private"), box.shell("echo ran"))
    assert ("inside the denied" in denied, ran.startswith("ran")) == (True, True)
