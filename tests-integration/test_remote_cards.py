"""Long requests, ntfy's limits, private networks, and cards that outlive their process."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from opencode_hook_protocol import Allow, Block
from opencode_remote_permission import audit, store
from opencode_remote_permission.channels import cards, http
from rig import script, wait
from rig.asker import Asker
from rig.channels import configure, stored
from rig.chats import APPROVER, Telegram
from rig.ntfy import Ntfy
from rig.processes import free_port
from rig.server import DIRECT
from rig.tls import HOST, Front, certify
from rig.webhook import ALLOW, Webhook
from test_remote_chats import CLI

TOKEN = "5f" * 24
SECRET = f"ghp_{'aB3xK9' * 6}"


def lines(count):
    return f"GITHUB_TOKEN={SECRET} true\n" + "\n".join(f"echo é\\n {n:05}" for n in range(count))


def is_whole(text, count):
    return SECRET not in text and text.endswith(lines(count).partition("\n")[2])


def use_ntfy(url):
    settings = {"server": url, "topic": "the-cards", "replyTopic": "the-taps"}
    store.save(store.Store.parse({"ntfy": settings}))


@contextlib.contextmanager
def ntfy_server(folder, settings=None):
    with Ntfy(folder, settings) as server:
        use_ntfy(server.url)
        server.topic = f"{server.url}/the-cards"
        yield server


def test_a_long_request_comes_as_a_file_before_its_card(chat):
    with Asker() as asker:
        asker.ask(lines(20_000))
        card = chat.card("characters cut")
    [(name, text, messages_before)] = chat.files
    assert is_whole(text, 20_000)
    assert (name in card.text, messages_before) == (True, 0)


def test_without_files_it_comes_in_parts_or_is_said_to_be_missing(chat):
    chat.takes_files = False
    with Asker() as asker:
        verdict = asker.ask(lines(400))
        card = chat.card("Read it whole in the messages")
        *parts, last = chat.cards
        assert last is card
        assert not any(part.buttons for part in parts)
        texts = [part.text.partition("\n")[2] for part in parts]
        assert is_whole("".join(re.sub(r"^```\n|\n```$", "", text) for text in texts), 400)
        chat.press(card, "Allow")
        assert verdict.result() == Allow()
        verdict = asker.ask(lines(5000))
        card = chat.card("THE REST IS MISSING")
        assert re.search("files:write|Attach Files|send documents", card.text)
        chat.press(card, "Deny")
        assert isinstance(verdict.result(), Block)


def test_ntfy_attaches_a_long_request_to_its_card(own_home):
    settings = {"attachment-cache-dir": str(own_home / "files")}
    with ntfy_server(own_home, settings) as ntfy, Asker() as asker:
        asker.ask(lines(20_000))
        file, card = ntfy.messages(ntfy.topic, 2)
        assert file["sequence_id"] == card["sequence_id"]
        assert card["attachment"]["name"] in card["message"]
        assert len(json.dumps(card, ensure_ascii=False).encode()) < 4000
        with DIRECT.open(card["attachment"]["url"]) as reply:
            assert is_whole(reply.read().decode(), 20_000)


def test_an_ntfy_server_without_attachments(own_home):
    with ntfy_server(own_home) as ntfy, Asker() as asker:
        asker.ask(lines(200))
        *parts, card = ntfy.messages(ntfy.topic, 3)
        assert is_whole("".join(part["message"].strip("\u200b") for part in parts), 200)
        assert card["actions"]
        asker.ask(lines(5000))
        assert "MISSING (the server takes no att" in ntfy.messages(ntfy.topic, 4)[3]["message"]


def test_the_webhook_is_told_of_a_cut(own_home):
    with Webhook(lambda _: (200, ALLOW)) as hook, Asker(hook.options) as asker:
        assert [asker.ask(lines(n)).result() for n in (5000, 20_000)] == [Allow()] * 2
    whole, cut = hook.requests()
    assert is_whole(whole["metadata"]["command"], 5000)
    assert (whole["truncated"], cut["truncated"]) == (False, True)


def test_twenty_taps_fit_ntfys_default_limits_and_cost_one_card_each(own_home):
    with ntfy_server(own_home) as ntfy, Asker() as asker:
        verdicts = [asker.ask(f"job {n}") for n in range(20)]
        sent = ntfy.messages(ntfy.topic, 20)
        assert {ntfy.tap(card, "Allow") for card in [sent[0], *sent]} == {200}
        assert [verdict.result() for verdict in verdicts] == [Allow()] * 20
        asker.ask("the next")
        assert "\n\nthe next\n" in ntfy.messages(ntfy.topic, 21)[20]["message"]


def test_ntfys_daily_quota_is_named_and_the_local_prompt_still_answers(own_home):
    with ntfy_server(own_home, {"visitor-message-daily-limit": 4}) as ntfy, Asker() as asker:
        for count in (1, 2):
            verdict = asker.ask()
            ntfy.tap(ntfy.messages(ntfy.topic, count)[-1], "Allow")
            assert verdict.result() == Allow()
        verdict = asker.ask(request_id="over")
        assert "daily message quota" in wait(lambda: asker.driver.toasts)[0]
        asker.end("over", allowed=True)
        assert verdict.result() is None


@pytest.fixture(params=["direct", "proxy"])
def secure(request, own_home, monkeypatch):
    """Gives a plain server an https URL, which with a proxy cannot be reached otherwise."""
    authority, context = certify(own_home)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(authority))
    http._proxy.cache_clear()
    with contextlib.ExitStack() as fronts:

        def front_for(url):
            front = fronts.enter_context(Front(url, context, proxy=request.param == "proxy"))
            if not front.proxy:
                return f"https://{front.address}"
            monkeypatch.setenv("HTTPS_PROXY", f"http://{front.address}")
            return f"https://{HOST}:{free_port()}"

        yield front_for
    http._proxy.cache_clear()


def test_a_chat_on_a_private_network(chat, secure):
    chat.url = secure(chat.url)
    configure(chat)
    with Asker() as asker:
        verdict = asker.ask(lines(5000))
        chat.press(chat.card("Read it whole in the file"), "Allow")
        assert verdict.result() == Allow()


def test_ntfy_on_a_private_network(own_home, secure):
    with ntfy_server(own_home) as ntfy:
        use_ntfy(secure(ntfy.url))
        with Asker() as asker:
            asker.ask("make")
            assert "\n\nmake\n" in ntfy.messages(ntfy.topic, 1)[0]["message"]


def test_a_webhook_on_a_private_network_and_the_step_for_an_unknown_ca(secure, monkeypatch):
    with Webhook(lambda _: (200, ALLOW)) as hook:
        options = hook.options | {"webhookUrl": secure(hook.options["webhookUrl"])}
        with monkeypatch.context() as patch, Asker(options | {"delayMs": 1}) as asker:
            patch.setenv("NODE_EXTRA_CA_CERTS", "missing.pem")
            asker.ask()
            assert "set NODE_EXTRA_CA_CERTS" in wait(lambda: asker.driver.toasts)[0]
        with Asker(options) as asker:
            assert asker.ask().result() == Allow()


def test_setup_telegram_finds_the_chat_again(own_home):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with Telegram() as telegram:
        for _ in range(2):
            telegram.cards.clear()
            command = [CLI, "setup", "telegram", "--server", telegram.url]
            with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as setup:
                setup.stdin.write(f"{telegram.settings['token']}\n\n\n")
                setup.stdin.flush()
                line = next(line for line in setup.stdout if "/start" in line)
                telegram.say("/start", user="666", chat="666")
                telegram.say(line[line.index("/start") :].strip(), APPROVER, "-100200")
                telegram.press(telegram.card("Nothing will run"), "Allow")
                assert setup.communicate()[0].endswith("It works.\n")
            found = store.load().telegram
            assert (found.chat, found.approvers) == ("-100200", (APPROVER,))
            assert telegram.allowed_updates == ["message", "callback_query"]


def records(state=None):
    return list((state or audit.path().parent).glob("open-cards/*/*.json"))


@contextlib.contextmanager
def killed_afterwards(*tokens):
    """A process with a card open for each token."""
    code = (
        "import sys; from rig.asker import Asker; asker = Asker();"
        "[asker.ask(f'job {t[:2]}', t[:2], t) for t in sys.argv[1:]]; input()"
    )
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    count = len(records()) + len(tokens)
    command = [sys.executable, "-c", code, *tokens]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE) as process:
        try:
            assert wait(lambda: len(records()) == count)
            yield
        finally:
            process.kill()


def test_the_next_process_takes_over_or_closes_a_killed_ones_cards(chat, monkeypatch):
    monkeypatch.setattr(cards, "TAKEOVER_SECONDS", 2)
    with killed_afterwards(TOKEN, "e0" * 24):
        kept = "".join(f"{file} {file.read_text()}" for file in records())
        assert not any(secret in kept for secret in (TOKEN[:12], chat.secret))
        assert {file.stat().st_mode & 0o777 for file in records()} == {0o600}
    with Asker() as asker:
        verdict = asker.ask("job 5f", "5f", TOKEN)
        closed = chat.card(cards.ABANDONED)
        assert (closed.buttons, "job e0" in closed.text) == ({}, True)
        assert wait(lambda: chat.logins == 2 and chat.press(chat.card("job 5f"), "Allow"))
        assert verdict.result() == Allow()
        assert chat.card("Allowed by").buttons == {}
    assert len(chat.cards) == 2
    assert wait(lambda: not records())


def test_ntfy_closes_abandoned_cards_with_no_new_request(own_home, monkeypatch):
    monkeypatch.setattr(cards, "TAKEOVER_SECONDS", 0)
    with ntfy_server(own_home) as ntfy:
        with killed_afterwards(TOKEN):
            pass
        with Asker():
            card, closed = ntfy.messages(ntfy.topic, 2)
    assert (closed["title"], closed["sequence_id"]) == (cards.ABANDONED, card["sequence_id"])


def test_a_tap_between_two_workers_counts(own_home):
    with ntfy_server(own_home) as ntfy:
        with killed_afterwards(TOKEN):
            [card] = ntfy.messages(ntfy.topic, 1)
        ntfy.tap(card, "Deny")
        with Asker() as asker:
            assert asker.ask("job 5f", "5f", TOKEN).result() == Block("Denied by ntfy.")
        assert len(ntfy.messages(ntfy.topic)) == 1


def test_a_restarted_worker_keeps_its_card_and_its_private_ca(box, tmp_path):
    authority, context = certify(tmp_path)
    with Telegram() as chat, Front(chat.url, context, proxy=False) as front:
        chat.url = f"https://{front.address}"
        box.env["NODE_EXTRA_CA_CERTS"] = str(authority)
        box.write(".config/opencode-remote-permission/channels.json", stored(chat))
        box.configure(permission={"bash": "ask"})
        box.install("remote-permission", {"timeoutMs": 600_000, "events": ["permission"]})
        server = box.serve()
        session = server.session()
        server.prompt(session, script(box.shell("echo survived")))
        card = chat.card("echo survived")
        state = box.home / ".local/state/opencode-remote-permission"
        first = wait(lambda: records(state))
        server.workers()[0].kill()
        assert wait(lambda: records(state) not in ([], first))
        chat.press(card, "Allow")
        assert "survived" in server.results(session)[0]
        assert chat.card("Allowed by") is card
        assert len(chat.cards) == 1
