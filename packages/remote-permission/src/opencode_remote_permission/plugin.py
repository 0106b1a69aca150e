"""The hooks."""

import time
from datetime import UTC, datetime

from opencode_hook_protocol import (
    Allow,
    Block,
    ChangeCall,
    PermissionEnded,
    PermissionRequest,
    Plugin,
    Presence,
    ReadCall,
    ShellCall,
    ShowPrompt,
    before,
    decide,
    on,
    remote,
)

from . import audit, rules, store
from .card import Card
from .desks import Lease
from .grants import Grants
from .guard import Guard
from .open_cards import OpenCards
from .options import RemoteOptions
from .origins import vetted
from .windows import Windows

REPEAT_FAULT_SECONDS = 60


class RemotePermission(Plugin[RemoteOptions]):
    name = "remote-permission"

    def start(self) -> None:
        self._store = store.usable(insecure=self.options.allow_insecure_http)
        self._faults: dict[str, float] = {}
        self._asked: set[str] = set()
        self.options, self._secrets, warning = vetted(self.options, store.secrets_in(self._store))
        if warning:
            self.toast(warning, "warning")
        self._lease = Lease(self.options, self._store)
        self._windows = Windows()
        kept, restarted = self.recall()
        self._restarted_at = time.time() if restarted else 0
        self._grants = Grants(self.directory, kept, self.remember)
        self._guard = Guard(self._secrets)
        if self._secrets or self.options.webhook_url:
            self.hidden_variables, self.hidden_texts = self._guard.variables(), self._guard.texts()
        if not self.options.webhook_url and not self._store.channels:
            self.mute(self.ask, self.ended, self.presence, self.read)
            if not self.options.rules:  # rules write to the audit log, which these two guard
                self.mute(self.rule, self.change, self.run)
            return
        self.local_prompt = self.options.local_prompt
        if any(OpenCards(settings).abandoned() for settings in self._store.channels.values()):
            self._lease.take()  # a new desk closes them

    def stop(self) -> None:
        if desk := self._lease.desk:
            desk.withdraw(lambda card: card.request.id in self._asked)
        self._lease.release()

    @decide()
    def rule(self, request: PermissionRequest) -> Allow | Block | None:
        request = rules.with_destinations(request, self.directory)
        ruling = rules.judge(self.options.rules, request, datetime.now(UTC), self.directory)
        if not ruling and (by := self._grants.covering(request)):
            ruling = rules.Ruling("allow", by)
        if not ruling or ruling.action == "ask":
            return None
        allows = ruling.action == "allow"
        try:
            audit.asked(self._card(request))
            audit.record("allowed" if allows else "denied", request.id, by=ruling.by)
        except Exception as error:  # a failed handler would turn a deny into a prompt
            self._report(
                f"Cannot write {audit.path()} ({type(error).__name__}). "
                "Allow rules and session grants allow nothing until it can be written."
            )
            if allows:
                return None
        if allows:
            return Allow()
        return Block(f"Denied by the user's {ruling.by}. Go on without it, or ask the user.")

    @remote()
    def ask(self, request: PermissionRequest) -> Allow | Block | ShowPrompt | None:
        request = rules.with_destinations(request, self.directory)
        card = self._card(request)
        asked_at = datetime.fromtimestamp(request.asked_at, UTC)
        if ruling := rules.judge(self.options.rules, request, asked_at, self.directory):
            audit.asked(card)
            audit.record("left", request.id, by=ruling.by)
            return None
        return self._ask_channels(card)

    def _ask_channels(self, card: Card) -> Allow | Block | ShowPrompt | None:
        from .timeouts import Scene  # it imports asyncio, which takes 40 ms

        request = card.request
        if not (desk := self._lease.take()):
            return None
        scene = Scene(
            tell=self.toast,
            shown=lambda: not self.options.timeout_is_set and self._windows.show(request),
            resumed=request.asked_at < self._restarted_at,
        )
        self._asked.add(request.id)
        answer = desk.ask(card, self._report, scene)
        if not desk.carries(request.id):
            self._asked.discard(request.id)
        if answer is None:
            return ShowPrompt() if request.held and desk.carries(request.id) else None
        return Allow() if answer.allow else Block(answer.message or f"Denied by {answer.by}.")

    @on(PermissionEnded)
    def ended(self, event: PermissionEnded) -> None:
        if desk := self._lease.take():
            desk.ended(event)
        self._asked.discard(event.id)

    @on(Presence)
    def presence(self, event: Presence) -> None:
        self._windows.note(event)

    @before(ReadCall)
    def read(self, call: ReadCall) -> Block | None:
        return self._guard.reading(call.path)

    @before(ChangeCall)
    def change(self, call: ChangeCall) -> Block | None:
        return self._guard.changing(call.paths())

    @before(ShellCall)
    def run(self, call: ShellCall) -> Block | None:
        return self._guard.running(call, self.directory)

    def _card(self, request: PermissionRequest) -> Card:
        return Card.of(request, self.directory, self._secrets)

    def _report(self, fault: str) -> None:
        """Once a minute, since one fault may hit every open request."""
        if time.monotonic() > self._faults.get(fault, 0):
            self._faults[fault] = time.monotonic() + REPEAT_FAULT_SECONDS
            self.toast(fault, "error")
