"""The `setup` commands, which store a channel's settings."""

import secrets
import sys
from collections.abc import Callable
from pathlib import Path

import click

from opencode_hook_protocol.cli import configured_options, plain_errors

from . import store
from .addresses import check_url
from .card import one_line
from .plugin import RemotePermission
from .trial import test

TOPIC_BYTES = 24
FIND_CHAT_SECONDS = 300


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
    link = app_link(server, topic)
    click.echo("Subscribe in the ntfy app. Whoever knows the topic can approve requests.")
    segno.make(link).terminal(out=sys.stdout, compact=True)
    click.echo(f"""\
Android: scan the code, which opens {link}
iOS: tap + in the app, and enter the topic {topic}
  Unless the app's default server is {server} already, turn on "Use another server" and enter it.
  A server of your own needs upstream-base-url in its config, or cards reach an iPhone late.
Browser: {server}/{topic}""")
    if login:
        click.echo("Add your user for this server in the app's settings too.")
    click.echo("Then run `opencode-remote-permission test`.")


def app_link(server: str, topic: str) -> str:
    """The Android app subscribes from this. An https link would open the browser."""
    scheme, _, place = server.partition("://")
    return f"ntfy://{place}/{topic}" + ("?secure=false" if scheme.lower() == "http" else "")


def _ask(question: str, default: str | None = None) -> str:
    secret = "token" in question
    return str(
        click.prompt(question, default, hide_input=secret, show_default=bool(default))
    ).strip()


def _approvers(default: str | None = None) -> list[str]:
    return _ask("User ids of those who may answer", default).replace(",", " ").split()


def _answers(questions: dict[str, str]) -> dict[str, object]:
    return {**{key: _ask(text) for key, text in questions.items()}, "approvers": _approvers()}


def _walk_through(
    name: str, server: str | None, steps: str, interview: Callable[[], dict[str, object]]
) -> None:
    """Ask for a chat channel's settings, store them, and end with `test`."""
    with plain_errors():
        store.check_library(name)
    click.echo(steps)
    answers = interview()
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
    _walk_through("slack", server, steps, lambda: _answers(questions))


@setup.command()
@_other_server
def discord(server: str | None) -> None:
    """Answer in a Discord channel."""
    steps = """\
1. At https://discord.com/developers/applications, create an application, and copy its bot's token.
2. Under OAuth2, make an invitation with the scope "bot" and the permissions View Channels,
   Send Messages and Attach Files, and open it. Leave the Interactions Endpoint URL empty.
With Developer Mode on, right-click a channel or a user to copy its id."""
    questions = {"token": "Bot token", "channel": "Channel id"}
    _walk_through("discord", server, steps, lambda: _answers(questions))


@setup.command()
@_other_server
def telegram(server: str | None) -> None:
    """Answer in a Telegram chat."""
    steps = """\
1. Send /newbot to @BotFather, and copy the token. Use this bot for nothing else.
2. To get the cards in a group, add the bot to it.
3. If OpenCode already uses this bot, quit OpenCode: a bot has only one listener."""

    def interview() -> dict[str, object]:
        token = _ask("Bot token")
        chat, user = _ask("Chat id (press Enter to find it)", ""), None
        if not chat:
            chat, user = _find_telegram_chat(server, token)
            click.echo(f"That came from user {user} in chat {chat}.")
        return {"token": token, "chat": chat, "approvers": _approvers(user)}

    _walk_through("telegram", server, steps, interview)


def _find_telegram_chat(server: str | None, token: str) -> tuple[str, str]:
    import asyncio

    from .channels.base import ChannelError
    from .channels.telegram import find_chat

    with plain_errors():
        store.TelegramSettings.parse({"token": token, "chat": "0", "approvers": ["0"]})
    api = _server(server or store.TelegramSettings.model_fields["server"].default)
    # Anyone can write to a bot, and must not become its approver by doing so first.
    code = secrets.token_hex(4)

    def ready() -> None:
        click.echo(f"Send this to the bot now, in the chat that is to get the cards: /start {code}")

    try:
        return asyncio.run(asyncio.wait_for(find_chat(api, token, code, ready), FIND_CHAT_SECONDS))
    except (ChannelError, TimeoutError) as error:
        cause = one_line(str(error) or "the message did not come", 200)
        raise click.ClickException(
            f"{cause}. Check the token, quit whatever else uses this bot, and run this again."
        ) from None
