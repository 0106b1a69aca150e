"""`opencode-allowlist`. No verb changes the list: a person edits the file."""

import os

import click

from opencode_hook_protocol.cli import command_line
from opencode_hook_protocol.paths import Resolver
from opencode_hook_protocol.text import visible

from .config import Config, load
from .plugin import Allowlist
from .policy import Policy, Use
from .report import report

USES: dict[str, Use] = {"read": "read", "grep, glob": "search", "edit": "edit", "shell": "enter"}

main = command_line(Allowlist)


def _finish(config: Config, lines: list[str]) -> None:
    click.echo(visible("\n".join(lines)))
    raise SystemExit(1 if config.problems else 0)


@main.command("list")
def list_() -> None:
    """Show the merged list for the current directory."""
    config = load(os.getcwd())
    _finish(config, [*config.notes, *report(config)])


@main.command()
@click.argument("path")
def check(path: str) -> None:
    """Say what would happen to PATH, and which entry decides.

    OpenCode's own deny rules come on top, and are not shown here.
    """
    config = load(os.getcwd())
    policy = Policy(config, os.getcwd())
    path = os.path.join(os.getcwd(), os.path.expanduser(path))
    lines = []
    for label, use in USES.items():
        outcome, reason, *_ = policy.judge(path, use, Resolver())
        if outcome == "leads out":
            outcome = "refused"
        said = f"{outcome}. {reason}".rstrip()
        if outcome == "prompts" and not config.in_use:
            said = "nothing is listed, so OpenCode's own rules apply."
        lines.append(f"{label + ':':12}{said}")
    _finish(config, [*lines, *config.problems])


@main.command()
def schema() -> None:
    """Print the path of the config file's JSON Schema, for "$schema"."""
    click.echo(os.path.join(os.path.dirname(__file__), "schema.json"))
