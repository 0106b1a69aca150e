"""The `opencode-bash-guard` command."""

from pathlib import Path

import click

from opencode_hook_protocol.cli import command_line, configured_options
from opencode_hook_protocol.testing import TOOLS
from opencode_hook_protocol.text import visible

from .decision import judge
from .plugin import BashGuard, place_of

main = command_line(BashGuard)


@main.command()
@click.argument("command")
@click.option(
    "--without",
    multiple=True,
    type=click.Choice(["read", "edit", "grep", "glob"]),
    help="Judge for an agent that lacks this tool. May be repeated.",
)
def explain(command: str, without: tuple[str, ...]) -> None:
    """Print the verdict on COMMAND, and why. Nothing is run."""
    options = configured_options(BashGuard)
    tools = {name: tool for name, tool in TOOLS.items() if name not in without}
    verdict = judge(command, tools, options, place_of(Path.cwd()))
    if not verdict.redirects:
        lines = [f"runs: {verdict.why}"]
    elif options.mode == "warn":
        lines = ["runs, with this advice:", *verdict.advice().split("\n")]
    else:
        lines = ["blocked, with this message:", *verdict.refusal().split("\n")]
    click.echo(visible("\n".join(lines)))
