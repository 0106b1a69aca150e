"""The hooks."""

from collections.abc import Iterable

from opencode_hook_protocol import (
    Allow,
    Block,
    ChangeCall,
    DirectoryQuery,
    Open,
    PermissionRequest,
    Plugin,
    ReadCall,
    SearchCall,
    ShellCall,
    ToolCall,
    before,
    decide,
    directories,
    tool,
)
from opencode_hook_protocol.paths import Resolver

from .commands import judge_command
from .config import load
from .policy import Decision, Policy, Use
from .report import report

MOST_LISTED = 200
"""Entries of each kind that the agent is shown, to spare its context."""
READING_TOOLS = ("read", "grep", "glob", "lsp")


class Allowlist(Plugin):
    name = "allowlist"

    def start(self) -> None:
        config = load(str(self.directory))
        self.policy = Policy(config, str(self.directory))
        self.grant_sources = config.sources
        for note in config.notes:
            self.log(note)
        if config.problems:
            self.toast("\n".join(config.problems), "error")
        if not config.in_use:
            self.mute(self.open, self.answer, self.read, self.search)

    @directories()
    def open(self, query: DirectoryQuery) -> Open:
        self.policy.as_patterns = query.as_patterns
        return Open(self.policy.listing.opened if self.policy.config.granting else [])

    @decide("external_directory")
    def answer(self, request: PermissionRequest) -> Allow | Block | None:
        use: Use = "read" if request.tool in READING_TOOLS else "enter"
        if not request.patterns or not all(p[:1] + p[-2:] == "//*" for p in request.patterns):
            return None
        resolver = Resolver()
        decisions = [self.policy.judge(p[:-2] or "/", use, resolver) for p in request.patterns]
        if refused := next((d for d in decisions if d.outcome == "refused"), None):
            self.log(f"request refused: {refused.reason}")
            return Block(refused.reason)
        return Allow() if all(decision.outcome == "opens" for decision in decisions) else None

    @before(ReadCall)
    def read(self, call: ReadCall) -> Block | None:
        return self._check(call, "read", [call.path])

    @before(SearchCall)
    def search(self, call: SearchCall) -> Block | None:
        return self._check(call, "search", dict.fromkeys([call.path, call.root]))

    @before(ChangeCall)
    def change(self, call: ChangeCall) -> Block | None:
        return self._check(call, "edit", call.paths())

    @before(ShellCall)
    def run(self, call: ShellCall) -> Block | None:
        return self._enforce(call, "enter", judge_command(self.policy, call.paths(self.directory)))

    @tool(
        "listAllowedDirectories",
        "List the directories outside the project that you may use without a prompt, and those "
        "that are read-only or denied. Only the person can change the list.",
        ToolCall,
    )
    def list_directories(self, _: ToolCall) -> str:
        return "\n".join(report(self.policy.config, MOST_LISTED))

    def _check(
        self, call: ReadCall | SearchCall | ChangeCall, use: Use, paths: Iterable[str]
    ) -> Block | None:
        resolver = Resolver()
        return self._enforce(call, use, ((p, self.policy.judge(p, use, resolver)) for p in paths))

    def _enforce(
        self,
        call: ReadCall | SearchCall | ChangeCall | ShellCall,
        use: Use,
        decisions: Iterable[tuple[str, Decision]],
    ) -> Block | None:
        for path, decision in decisions:
            effects = {self.host_rule(call, alias, use): alias for alias in decision.aliases}
            if denied := effects.get("deny"):
                reason = f"{path} reaches into {denied}, where OpenCode's permission rules deny it."
                decision = Decision("refused", reason)
            elif decision.outcome == "leads out" and "ask" in effects:
                decision = decision._replace(outcome="refused")
            if decision.outcome == "refused":
                self.log(f"{use} refused: {decision.reason}")
                return Block(f"Refused by the allowlist. {decision.reason}")
            if decision.outcome in ("opens", "prompts") and self.policy.config.in_use:
                self.log(f"{use} {path} {decision.outcome}. {decision.reason}")
        return None
