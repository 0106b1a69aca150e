"""`opencode-remote-permission`."""

import json
from datetime import datetime

import click

from opencode_hook_protocol.cli import command_line, plain_errors
from opencode_hook_protocol.text import visible

from . import audit
from .card import one_line
from .plugin import RemotePermission
from .setup import setup
from .trial import test

main = command_line(RemotePermission)
main.add_command(setup)
main.add_command(test)


@main.command()
@click.option(
    "-n",
    "--lines",
    type=click.IntRange(1),
    default=50,
    show_default=True,
    help="Show so many of the latest.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the records as they are stored.")
def log(lines: int, as_json: bool) -> None:
    """Show what was asked, and who or what answered."""
    with plain_errors():
        records = audit.latest(lines)
    if not records:
        click.echo(f"Nothing has been asked yet. The log will be {audit.path()}.", err=True)
    for line in records:
        click.echo(visible(line.rstrip("\n")) if as_json else _describe(line))


def _describe(line: str) -> str:
    try:
        record = json.loads(line)
        time = datetime.fromisoformat(record["time"]).astimezone()
        if record["event"] == "asked":
            what = f"{record['permission']} in {record['directory']}: {record['subject']}"
        else:
            extent = " for the session" if record.get("scope") == "session" else ""
            words = record.get("cause") or record.get("reason")
            what = f"by {record['by']}{extent}" + (f": {words}" if words else "")
        text = f"{time:%Y-%m-%d %H:%M:%S}  {record['id'][-8:]}  {record['event']:<9}  {what}"
    except (ValueError, KeyError, TypeError):
        text = f"a damaged record: {line.strip()}"
    return one_line(text, 400)
