"""The `setup` commands, which store a channel's settings."""

import secrets
import sys
from pathlib import Path

import click

from opencode_hook_protocol.cli import configured_options, plain_errors

from . import store
from .addresses import check_url
from .plugin import RemotePermission
from .trial import test

TOPIC_BYTES = 24


@click.group()
def setup() -> None:
    """Add a channel, or replace its settings."""


def keep(name: str, settings: store.ChannelSettings) -> None:
    with plain_errors():
        store.save(store.load().model_copy(update={name: settings}))
    click.echo(f"Stored in {store.path()}, which only you can read. Restart OpenCode to use it.")


def _server(url: str) -> str:
    try:
        check_url(
            url, "the server", insecure=configured_options(RemotePermission).allow_insecure_http
        )
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return url.rstrip("/")


@setup.command()
@click.option("--server", help="The ntfy server's URL. Asked for if not given.")
@click.option("--login", is_flag=True, help="Ask for an access token, for a server that needs one.")
def ntfy(server: str | None, login: bool) -> None:
    """Answer on a phone, with the ntfy app."""
    import segno

    if server is None:
        click.echo(
            "Commands and diffs will be sent to this server, and whoever runs it can answer."
        )
        server = click.prompt("ntfy server (the public one is https://ntfy.sh)", value_proc=_server)
    server = _server(server)
    topic, replies = (f"oc-{secrets.token_hex(TOPIC_BYTES)}" for _ in range(2))
    token = click.prompt("Access token", hide_input=True) if login else None
    settings = {"server": server, "topic": topic, "replyTopic": f"{replies}-reply", "token": token}
    with plain_errors():
        keep("ntfy", store.NtfySettings.parse(settings))
    click.echo("Subscribe to this topic in the ntfy app. Whoever knows it can approve requests.")
    segno.make(f"{server}/{topic}").terminal(out=sys.stdout, compact=True)
    click.echo(f"{server}/{topic}\nThen run `opencode-remote-permission test`.")


def _walk_through(name: str, server: str | None, steps: str, questions: dict[str, str]) -> None:
    """Ask for a chat channel's settings, store them, and end with `test`."""
    with plain_errors():
        store.check_library(name)
    click.echo(steps)
    answers: dict[str, object] = {
        key: click.prompt(question, hide_input=key.lower().endswith("token")).strip()
        for key, question in questions.items()
    }
    answers["approvers"] = (
        click.prompt("User ids of those who may answer").replace(",", " ").split()
    )
    with plain_errors():
        parsed = store.Store.parse(
            {name: answers | ({"server": _server(server)} if server else {})}
        )
    keep(name, parsed.channels[name])
    click.get_current_context().invoke(test)


_other_server = click.option("--server", help="The API's URL, if it is not the usual one.")


@setup.command()
@_other_server
def slack(server: str | None) -> None:
    """Answer in a Slack channel."""
    steps = f"""\
1. At https://api.slack.com/apps, create an app from this manifest:
{Path(__file__).with_name("slack-app.json").read_text()}\
2. Under Basic Information, make an app-level token with the scope connections:write.
3. Install the app to your workspace, and invite it to the channel with /invite.
A channel's id is at the foot of its details; a user's is in their profile, as "Copy member ID"."""
    questions = {
        "appToken": "App token (xapp-)",
        "botToken": "Bot token (xoxb-)",
        "channel": "Channel id",
    }
    _walk_through("slack", server, steps, questions)


@setup.command()
@_other_server
def discord(server: str | None) -> None:
    """Answer in a Discord channel."""
    steps = """\
1. At https://discord.com/developers/applications, create an application, and copy its bot's token.
2. Under OAuth2, make an invitation with the scope "bot" and the permissions View Channels and
   Send Messages, and open it. Leave the Interactions Endpoint URL empty.
With Developer Mode on, right-click a channel or a user to copy its id."""
    _walk_through("discord", server, steps, {"token": "Bot token", "channel": "Channel id"})


@setup.command()
@_other_server
def telegram(server: str | None) -> None:
    """Answer in a Telegram chat."""
    steps = """\
1. Send /newbot to @BotFather, and copy the token. Use this bot for nothing else.
2. Send your new bot a message, or add it to a group and send /start there.
3. Open https://api.telegram.org/bot<token>/getUpdates: "chat" has the chat's id, "from" yours."""
    _walk_through("telegram", server, steps, {"token": "Bot token", "chat": "Chat id"})
