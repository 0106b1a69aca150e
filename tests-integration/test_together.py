"""All five plugins at once, in the real hosts."""

import json

import pytest

from rig import make_venv, script, wait
from rig.five import PLUGINS, install_all
from rig.webhook import ALLOW, Webhook


@pytest.fixture
def hook():
    with Webhook(lambda _: (200, ALLOW)) as hook:
        yield hook


@pytest.fixture(scope="module")
def five_venvs(tmp_path_factory):
    return {plugin: make_venv(tmp_path_factory.mktemp(plugin), plugin) for plugin in PLUGINS}


def steps(box):
    return [
        box.file("read", box.home / "lib/notes.txt"),
        box.file("edit", box.home / ".a", oldString="one", newString="two"),
        box.shell("cat README.md"),
    ]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("apart", [False, True])
def test_a_peers_message_passes_all_five(box, hook, apart, order, request):
    dotfiles = install_all(box, hook, request.getfixturevalue("five_venvs") if apart else None)
    box.configure(permission={"bash": "ask"}, plugin=box.config()["plugin"][::order])
    server = box.serve()
    session, message = server.session(), script(*steps(box))
    server.turn(("list_agents", {}), session=session)
    server.expect(session, message)
    box.cli("opencode-peers", "send", session, message)
    read, edited, blocked = server.results(session)
    assert "the notes" in read
    assert "and applied" in edited
    assert "# confirm" in blocked
    assert (dotfiles.source / "dot_a").read_text() == (box.home / ".a").read_text() == "two\n"
    [card] = hook.requests()
    assert (card["permission"], card["metadata"]["files"]) == (
        "external_directory",
        [f"{box.home}/.a"],
    )
    assert len(server.workers()) == (5 if apart else 1)


@pytest.mark.parametrize("order", [1, -1])
def test_peers_sees_a_busy_session_wherever_it_is_listed(box, hook, order):
    install_all(box, hook)
    box.configure(plugin=box.config()["plugin"][::order])
    server = box.serve()
    session = server.session()

    def states():
        return [p["state"] for p in json.loads(box.cli("opencode-peers", "list", "--json").stdout)]

    server.prompt(session, script(box.shell("until test -e go; do sleep 0.05; done")))
    assert wait(lambda: states() == ["busy"])
    box.write("project/go", "")
    assert wait(lambda: states() == ["idle"])


def test_a_redirected_edit_cannot_reach_a_protected_source(box, hook):
    dotfiles = install_all(box, hook)
    lists = {"allowedDirectories": ["~"], "readOnlyDirectories": [str(dotfiles.source)]}
    config = box.write(box.config_dir / "opencode-allowlist.json", json.dumps(lists))
    edit = box.file("edit", box.home / ".a", oldString="one", newString="two")
    refusals = box.run(edit, edit)  # the second would wait if the first had kept its lock
    assert ["inside the read-only" in text for text in refusals] == [True, True]
    assert (dotfiles.source / "dot_a").read_text() == (box.home / ".a").read_text() == "one\n"
    config.write_text('{"allowedDirectories": ["~"]}')
    assert "and applied" in box.run(edit)[0]


def test_uninstalling_one_leaves_the_others_working(box, hook):
    install_all(box, hook)
    box.write("project/README.md", "the readme")
    for plugin in ("bash-guard", "peers"):
        box.cli(f"opencode-{plugin}", "uninstall")
    read, edited, printed = box.serve().turn(*steps(box))
    assert "the notes" in read
    assert "and applied" in edited
    assert printed.startswith("the readme")
    assert len(hook.requests()) == 1
    assert "send_message" not in json.dumps(box.model.requests)


@pytest.mark.parametrize("major", [2])
def test_two_projects_on_one_service_stay_apart_through_a_reload(box):
    def configure(name, mode):
        plugins = {"bash-guard": {"mode": mode}, "peers": {"name": name}, "allowlist": {}}
        entries = [[f"./python-plugins/opencode-{key}", value] for key, value in plugins.items()]
        box.write(f"{name}/opencode.json", json.dumps({"plugin": entries}))

    windows = {}
    for name, mode in (("api", "block"), ("web", "warn")):
        project = box.new_project(name)
        box.write(f"{name}/notes", f"{name}'s notes")
        box.write(
            f"{name}/.opencode/opencode-allowlist.json",
            json.dumps({"allowedDirectories": [f"/{name}"]}),
        )
        for plugin in ("bash-guard", "peers", "allowlist"):
            box.cli(f"opencode-{plugin}", "install", "--project", cwd=project)
        configure(name, mode)
        windows[name] = box.tui(cwd=project)
        windows[name].submit("hello")

    def turn(name):
        prompt = script(box.shell("cat notes"), ("listAllowedDirectories", {}))
        send = "opencode-peers", "send", name, prompt
        assert wait(lambda: box.cli(*send, check=False).returncode == 0)
        printed, listed = wait(lambda: len(results := box.model.results(prompt)) == 2 and results)
        assert listed.startswith(f"Allowed:\n  /{name} ")
        assert "\n  /" not in listed.removeprefix("Allowed:\n")
        return f"{name}'s notes" in printed

    assert [turn("api"), turn("web")] == [False, True]
    configure("api", "warn")
    configure("web", "block")
    box.cli("opencode", "reload")
    assert [turn("api"), turn("web")] == [True, False]
    assert wait(lambda: len(box.workers()) == 1)


def test_other_releases_of_hook_protocol_coexist_or_say_what_to_upgrade(box):
    """A later release is made here by raising the numbers that it would raise."""
    venv = make_venv(box.root / "later", "bash-guard")
    [package] = venv.glob("lib/*/site-packages/opencode_hook_protocol")

    def raise_number(name, *files):
        for file in (package / file for file in files):
            text = file.read_text()
            assert f"{name} = 2" in text
            file.unlink()  # it may be a hard link into the installer's cache
            file.write_text(text.replace(f"{name} = 2", f"{name} = 3"))

    box.install("bash-guard", venv=venv)
    box.write(box.config_dir / "opencode-allowlist.json", '{"allowedDirectories": ["~/lib"]}')
    box.install("allowlist")
    calls = box.file("read", box.write("lib/f", "the text")), box.shell("cat x")
    raise_number("WIRE", "runtime/pipe.py", "bridge/core/worker.js")
    read, blocked = box.run(*calls)
    assert "the text" in read
    assert "# confirm" in blocked
    raise_number("GENERATION", "bridge/core/shared.js")
    read, blocked = box.run(*calls)
    assert "too old to work beside bash-guard. Upgrade it and opencode-allowlist for" in read
    assert "# confirm" in blocked
