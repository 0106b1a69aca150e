"""The hooks."""

import os

from opencode_hook_protocol import Amend, Block, Plugin, ShellCall, after, before

from .decision import judge
from .jobs import Place
from .options import BashGuardOptions
from .verdicts import Verdict


def place_of(directory: str | os.PathLike[str], workdir: str | None = None) -> Place:
    """A place on this machine. A relative `workdir` starts from the project's `directory`."""
    here = os.path.normpath(os.path.join(directory, workdir or ""))
    return Place(here, os.environ.get("HOME") or os.path.expanduser("~"), os.path.isfile)


class BashGuard(Plugin[BashGuardOptions]):
    """Points the agent from shell commands to the tools that do the same job."""

    name = "bash-guard"
    on_failure = "allow"

    def start(self) -> None:
        self.mute(self.check if self.options.mode == "warn" else self.advise)

    @before(ShellCall)
    def check(self, call: ShellCall) -> Block | None:
        verdict = self._judge(call)
        return Block(verdict.refusal()) if verdict.redirects else None

    @after(ShellCall)
    def advise(self, call: ShellCall) -> Amend | None:
        verdict = self._judge(call)
        return Amend(suffix=verdict.advice()) if verdict.redirects else None

    def _judge(self, call: ShellCall) -> Verdict:
        return judge(call.command, call.tools, self.options, place_of(self.directory, call.workdir))
