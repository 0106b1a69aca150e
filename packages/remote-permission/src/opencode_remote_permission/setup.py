"""The `setup` commands, which store a channel's settings."""

import secrets
import sys

import click

from opencode_hook_protocol import Options, PluginError
from opencode_hook_protocol.cli import configured_options

from . import store
from .addresses import check_url
from .plugin import RemotePermission

TOPIC_BYTES = 24


@click.group()
def setup() -> None:
    """Add a channel, or replace its settings."""


def keep(name: str, settings: Options) -> None:
    try:
        store.save(store.load().model_copy(update={name: settings}))
    except (PluginError, OSError) as error:
        raise click.ClickException(str(error)) from None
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
    keep("ntfy", store.NtfySettings.parse(settings))
    click.echo("Subscribe to this topic in the ntfy app. Whoever knows it can approve requests.")
    segno.make(f"{server}/{topic}").terminal(out=sys.stdout, compact=True)
    click.echo(f"{server}/{topic}\nThen run `opencode-remote-permission test`.")
