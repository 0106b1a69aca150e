"""The hooks."""

import os
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from opencode_hook_protocol import (
    Allow,
    Answers,
    Block,
    ChangeCall,
    PermissionEnded,
    PermissionRequest,
    Plugin,
    Presence,
    Questions,
    QuestionsEnded,
    ReadCall,
    ShellCall,
    ShowPrompt,
    TurnEnded,
    answer,
    before,
    decide,
    on,
    remote,
)

from . import audit, rules, store
from .card import Card
from .desks import Lease
from .grants import Grants, scope_of
from .guard import Guard
from .notice import Notice, is_news
from .open_cards import OpenCards
from .options import RemoteOptions
from .origins import vetted
from .questions import QuestionCard
from .windows import Windows

if TYPE_CHECKING:  # it imports asyncio, which takes 40 ms
    from .ticket import Answer

REPEAT_FAULT_SECONDS = 60


class RemotePermission(Plugin[RemoteOptions]):
    name = "remote-permission"

    def start(self) -> None:
        self._store = store.usable(insecure=self.options.allow_insecure_http)
        self._faults: dict[str, float] = {}
        self._asked: set[str] = set()
        self._for_the_session: dict[str, tuple[PermissionRequest, str]] = {}
        """By id: what was allowed for a session, and by whom, until OpenCode says who won."""
        self._answered_remotely: set[str] = set()
        """The top-level sessions in whose current turn a channel has answered."""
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
        self._webhook_kinds = set(self.options.webhook_events if self.options.webhook_url else ())
        self._card_kinds = set(self.options.events if self._store.channels else ())
        self._mute_unwanted(self._webhook_kinds | self._card_kinds)
        if any(OpenCards(settings).abandoned() for settings in self._store.channels.values()):
            self._lease.take()  # a new desk closes them

    def _mute_unwanted(self, kinds: set[str]) -> None:
        if "permission" in kinds:
            self.local_prompt = self.options.local_prompt
        else:
            self.mute(self.ask, self.ended, self.presence)
            if not self.options.rules:
                self.mute(self.rule)
        if "question" not in kinds:
            self.mute(self.question, self.question_ended)
        if not kinds & {"finished", "failed"}:
            self.mute(self.turn_ended)
        if not self.options.webhook_url and not self._store.channels:
            self.mute(self.read)
            if not self.options.rules:  # rules write to the audit log, which these two guard
                self.mute(self.change, self.run)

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
        if not request.id:  # 2.x gives it none until it is a prompt, and the log pairs by id
            request = request.model_copy(update={"id": f"ruled_{os.urandom(12).hex()}"})
        try:
            audit.asked(Card.of(request, self.directory, self._secrets))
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
        scope = scope_of(request, self.directory)
        card = Card.of(request, self.directory, self._secrets, scope.words if scope else "")
        asked_at = datetime.fromtimestamp(request.asked_at, UTC)
        if ruling := rules.judge(self.options.rules, request, asked_at, self.directory):
            audit.asked(card)
            audit.record("left", request.id, by=ruling.by)
            return None
        given = self._ask_channels(card)
        if given is None:
            return ShowPrompt() if request.held and request.id in self._asked else None
        if not given.allow:
            return Block(given.message or f"Denied by {given.by}.")
        if given.scope == "session":
            self._for_the_session[request.id] = request, given.by
        return Allow()

    @answer()
    def question(self, asked: Questions) -> Answers | None:
        card = QuestionCard.of(asked, self.directory, self._secrets)
        given = self._ask_channels(card) if asked.questions else None
        return Answers(card.unmasked(given.answers)) if given else None

    def _ask_channels(self, card: Card | QuestionCard) -> "Answer | None":
        from .ticket import TIMEOUT
        from .timeouts import Scene

        def shown() -> bool:
            waits = not self.options.timeout_is_set
            return waits and card.kind == "permission" and self._windows.show(card.request)

        request = card.request
        if not (desk := self._lease.take()):
            return None
        scene = Scene(self.toast, shown, resumed=request.asked_at < self._restarted_at)
        self._asked.add(request.id)
        given = desk.ask(card, self._report, scene)
        if not desk.carries(request.id):
            self._asked.discard(request.id)
        if given and given.by != TIMEOUT:
            self._answered_remotely.add(request.root_session or request.session)
        return given

    @on(PermissionEnded)
    def ended(self, event: PermissionEnded) -> None:
        granted = self._for_the_session.pop(event.id, None)
        if granted and event.allowed and event.by == "you":
            self._grants.add(*granted)
            if desk := self._lease.desk:
                desk.settle(self._answer_by_grant)
        self._close(event)

    def _answer_by_grant(self, card: Card | QuestionCard) -> "Answer | None":
        """For a request that was open already when the grant was given."""
        from .ticket import Answer

        if card.kind != "permission" or not card.original or card.request.id not in self._asked:
            return None
        by = self._grants.covering(card.original)
        return Answer(True, by) if by else None

    @on(QuestionsEnded)
    def question_ended(self, event: QuestionsEnded) -> None:
        self._close(event)

    def _close(self, event: PermissionEnded | QuestionsEnded) -> None:
        if desk := self._lease.take():
            desk.ended(event)
        self._asked.discard(event.id)

    @on(TurnEnded)
    def turn_ended(self, turn: TurnEnded) -> None:
        news = is_news(turn, answered_remotely=turn.session in self._answered_remotely)
        self._answered_remotely.discard(turn.session)
        kinds = self._webhook_kinds | self._card_kinds if news else self._webhook_kinds
        if not turn.parent and turn.outcome in kinds and (desk := self._lease.take()):
            desk.notify(Notice.of(turn, self.directory, self._secrets, news=news), self._report)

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

    def _report(self, fault: str) -> None:
        """Once a minute, since one fault may hit every open request."""
        if time.monotonic() > self._faults.get(fault, 0):
            self._faults[fault] = time.monotonic() + REPEAT_FAULT_SECONDS
            self.toast(fault, "error")
