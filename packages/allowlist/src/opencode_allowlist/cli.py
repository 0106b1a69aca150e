"""`opencode-allowlist`. No verb changes the list: a person edits the file."""

import os
from collections.abc import Iterator

import click

from opencode_hook_protocol.cli import Finding, command_line
from opencode_hook_protocol.paths import Resolver, xdg_home
from opencode_hook_protocol.text import visible

from . import last_good
from .config import Config, load
from .plugin import Allowlist
from .policy import Policy, Use
from .report import enforcement, report

USES: dict[str, Use] = {"read": "read", "grep, glob": "search", "edit": "edit"}


def _here() -> Policy:
    """Only a running OpenCode can name the plugin's own folders, so these are the usual ones."""
    config = load(os.getcwd())
    launchers = (f"{os.path.dirname(p)}/python-plugins/opencode-allowlist" for p in config.places)
    stores = (xdg_home("state") / "opencode-python-plugins", last_good.state_folder())
    return Policy(config, os.getcwd(), [*launchers, *map(str, stores)])


def _checks() -> Iterator[Finding]:
    policy = _here()
    for problem in policy.config.problems:
        yield Finding("lists", visible(problem), "correct that file")
    yield Finding("shell", enforcement(policy))


main = command_line(Allowlist, _checks)


def _finish(config: Config, lines: list[str]) -> None:
    click.echo(visible("\n".join(lines)))
    raise SystemExit(1 if config.problems else 0)


@main.command("list")
def list_() -> None:
    """Show the merged list for the current directory."""
    policy = _here()
    _finish(policy.config, [*policy.config.notes, *report(policy)])


@main.command()
@click.argument("path")
def check(path: str) -> None:
    """Say what would happen to PATH, and which entry decides.

    OpenCode's own deny rules come on top, and are not shown here.
    """
    policy = _here()
    config = policy.config
    path = os.path.join(os.getcwd(), os.path.expanduser(path))
    lines = []
    for label, use in USES.items():
        outcome, reason, *_ = policy.judge(path, use, Resolver())
        if outcome == "leads out":
            outcome = "prompts"
        if config.refusal:
            outcome, reason = "refused", ""
        said = f"{outcome}. {reason}".rstrip()
        if outcome == "prompts" and not config.in_use:
            said = "nothing is listed, so OpenCode's own rules apply."
        lines.append(f"{label + ':':12}{said}")
    _finish(config, [*lines, *config.problems])


@main.command()
def schema() -> None:
    """Print the path of the config file's JSON Schema, for "$schema"."""
    click.echo(os.path.join(os.path.dirname(__file__), "schema.json"))
