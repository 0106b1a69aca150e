"""The `test` command: one request through every channel, with no OpenCode."""

import secrets
import time
from pathlib import Path

import click

from opencode_hook_protocol import PermissionEnded, PermissionRequest, PluginError
from opencode_hook_protocol.cli import configured_options, plain_errors

from . import store
from .card import Card, one_line
from .origins import vetted
from .plugin import RemotePermission

COMMAND = "echo 'A test from opencode-remote-permission. Nothing will run.'"


@click.command()
@plain_errors()
def test() -> None:
    """Send a request, and wait for its answer."""
    from .desk import Desk

    everywhere = dict.fromkeys(("events", "webhook_events"), ("permission",))
    options = configured_options(RemotePermission)
    options = options.model_copy(update={"timeout_action": "ask", **everywhere})
    stored = store.usable(insecure=options.allow_insecure_http)
    options, _, warning = vetted(options, store.secrets_in(stored))
    if warning:
        click.echo(warning, err=True)
    if not options.webhook_url and not stored.channels:
        raise PluginError("no channel is configured. Run `setup`, or set webhookUrl")
    desk = Desk(options, stored)
    request = PermissionRequest(
        id=f"test_{secrets.token_hex(8)}",
        session="test",
        asked_at=time.time(),
        permission="shell",
        patterns=[COMMAND],
        metadata={"command": COMMAND},
        held=True,
    )
    click.echo(f"Sending a request. Answer it within {options.timeout_ms / 1000:g} s.")
    try:
        answer = desk.ask(Card(request, Path.cwd()), lambda fault: click.echo(fault, err=True))
        if answer:
            desk.ended(PermissionEnded(id=request.id, allowed=answer.allow, by="you"))
    finally:
        desk.withdraw(lambda _: True)
        desk.close()
    if not answer:
        raise click.ClickException("no answer came")
    click.echo(
        one_line(f"{'Allowed' if answer.allow else 'Denied'} by {answer.by}. It works.", 200)
    )
