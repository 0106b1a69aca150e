"""Slack, Discord and Telegram: the real client libraries against loopback stand-ins."""

import os
import random
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from opencode_hook_protocol import Allow, Block, PluginError
from opencode_remote_permission import store
from rig import Box, script, wait
from rig.asker import Asker, audited
from rig.channels import SERVICES, configure, stored
from rig.chats import APPROVER, Discord, Slack, Telegram

CLI = Path(sys.executable).with_name("opencode-remote-permission")


def test_only_an_approver_answers_and_the_card_says_who(chat):
    hostile = "start <!channel> @everyone <@1001> ``` *x* " + "😀`" * 4000 + " end"
    with Asker() as asker:
        verdict = asker.ask(hostile)
        card = chat.card("characters cut")
        assert "start <!channel> @everyone" in card.text
        chat.press(card, "Allow", user="666")
        assert "not one of this channel's approvers" in wait(lambda: chat.whispers)[0][1]
        assert not verdict.done()
        chat.press(card, "Deny")
        by = f"{chat.name.title()} user {APPROVER}"
        assert verdict.result() == Block(f"Denied by {by}.")
        assert chat.card(f"Denied by {by}").buttons == {}
        chat.press(card, "Allow")
        assert "changed nothing" in wait(lambda: chat.whispers[1:])[0][1]
    assert audited()[1:] == [("ignored", f"{chat.name.title()} user 666"), ("denied", by)]


def test_retry_after_a_dropped_line_and_every_way_to_end(chat):
    chat.throttle = 2
    with Asker() as asker:
        verdicts = [asker.ask(name, request_id=name) for name in ("one", "two", "three")]
        card, *_ = map(chat.card, ("one", "two", "three"))
        chat.drop()
        assert wait(lambda: chat.logins == 2 and chat.press(card, "Allow"))
        assert verdicts[0].result() == Allow()
        asker.end("two", allowed=True)
        asker.end("three", allowed=False, by="sibling")
        for ending in ("Allowed by the local prompt", "Withdrawn by the reject"):
            assert chat.card(ending).buttons == {}
    assert len(chat.cards) == 3


def test_a_timeout_does_not_allow_if_a_deny_could_have_been_missed(chat):
    with Asker({"timeoutMs": 4000, "timeoutAction": "allow"}) as asker:
        verdict = asker.ask("one")
        chat.card("one")
        chat.drop()
        assert "could not be heard" in asker.told("did not allow")
        assert not verdict.done()
        assert wait(lambda: chat.logins == 2)
        assert asker.ask("two").result() == Allow()


def test_a_revoked_token_is_named(chat):
    chat.revoked = True
    with Asker({"timeoutMs": 1500, "timeoutAction": "allow"}) as asker:
        assert asker.ask().result() is None
        toast = asker.told("revoked")
    assert chat.secret not in toast


def test_setup_stores_privately_and_ends_with_a_test(chat):
    store.path().unlink()
    command = [CLI, "setup", chat.name, "--server", chat.url]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as setup:
        setup.stdin.write("\n".join([*chat.settings.values(), f"7, {APPROVER}\n"]))
        setup.stdin.flush()
        chat.press(chat.card("Nothing will run"), "Allow")
        output, errors = setup.communicate()
    assert output.endswith("It works.\n")
    assert chat.secret not in output + errors
    assert "Traceback" not in errors
    assert store.path().stat().st_mode & 0o777 == 0o600
    assert chat.cards[0].buttons == {}


def test_a_channel_needs_approvers(chat):
    configure(chat, approvers=[])
    with pytest.raises(PluginError, match="at least one approver"):
        Asker()


def test_the_first_answer_closes_the_other_channels(own_home):
    with Slack() as slack, Discord() as discord, Telegram() as telegram:
        configure(slack, discord, telegram)
        with Asker() as asker:
            verdict = asker.ask("make")
            cards = [service.card("make") for service in (slack, discord, telegram)]
            telegram.press(cards[2], "Allow")
            assert verdict.result() == Allow()
            for service in (slack, discord, telegram):
                assert service.card("Allowed by Telegram user").buttons == {}


def test_a_library_is_imported_only_for_its_channel(own_home):
    with Telegram() as telegram:
        configure(telegram)
        code = (
            "import sys; from rig.asker import Asker; Asker().driver.plugin._lease.take();"
            "print({'slack_sdk', 'hikari'} & set(sys.modules))"
        )
        env = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
        assert subprocess.check_output([sys.executable, "-c", code], env=env) == b"set()\n"


@pytest.mark.parametrize("service", SERVICES)
def test_three_opencode_processes_on_one_bot_outlive_its_listener(service):
    rng = random.Random(0)
    with service() as chat, Box(1) as one, Box(2) as two:
        for box in (one, two):
            box.write(".config/opencode-remote-permission/channels.json", stored(chat))
            box.configure(permission={"bash": "ask"})
            box.install("remote-permission", {"timeoutMs": 600_000, "events": ["permission"]})
        servers, sessions = [one.serve(), two.serve(), two.serve()], {}
        for number, server in enumerate(servers):
            for name in (f"p{number}r{request}x" for request in range(10)):
                sessions[name] = server, server.session()
                server.prompt(sessions[name][1], script(server.box.shell(f"touch {name}")))
                chat.card(name)  # so the first process is the listener
        assert chat.logins == 1
        names = rng.sample(list(sessions), 30)
        allowed = set(rng.sample(names, 15))
        for count, name in enumerate(names):
            if count == 15:
                for process in (servers[0].workers()[0], psutil.Process(servers[0].process.pid)):
                    process.suspend()
                for process in (*servers[0].workers(), servers[0].process):
                    process.kill()
            card, orphaned = chat.card(name), count >= 15 and name.startswith("p0")
            told = len(chat.whispers)
            label = "Allow" if name in allowed else "Deny"
            assert wait(lambda card=card, label=label: chat.press(card, label))
            if orphaned:
                allowed.discard(name)
                assert "already ended" in wait(lambda told=told: chat.whispers[told:])[0][1]
            else:
                sessions[name][0].results(sessions[name][1])
        assert {path.name for box in (one, two) for path in box.project.glob("p*x")} == allowed
        assert (chat.logins, chat.faults) == (2, [])
