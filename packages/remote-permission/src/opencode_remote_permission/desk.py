"""Sends each request down every channel, and takes the first answer or the timeout's."""

import asyncio
import concurrent.futures
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from opencode_hook_protocol import PermissionEnded, QuestionsEnded

from . import audit
from .card import Card
from .channels import open_channels
from .channels.base import Channel, ChannelError
from .notice import Notice
from .options import RemoteOptions
from .questions import QuestionCard
from .store import Store
from .ticket import CONFIRM_SECONDS, ENDED_BY, Answer, Outcome, Ticket, Tickets, outcome_of
from .timeouts import Scene, Timeout

T = TypeVar("T")
AnyCard = Card | QuestionCard
Report = Callable[[str], None]
MAX_OPEN = 1000
MAX_EARLY_ENDS = 1000
CLOSING_SECONDS = 2.5


async def _reported(
    send: Callable[[], Awaitable[None]], channel: Channel, subject_id: str, report: Report
) -> None:
    try:
        await send()
    except ChannelError as error:
        report(f"{channel.name}: {error}")
        audit.record("failed", subject_id, by=channel.name, cause=str(error))
    except Exception as error:  # its text may quote a URL
        where = traceback.extract_tb(error.__traceback__)[-1]
        report(f"{channel.name}: {type(error).__name__} at {where.filename}:{where.lineno}")


class Desk:
    """Its public methods may be called from any thread."""

    def __init__(self, options: RemoteOptions, store: Store) -> None:
        self._options = options
        self._tickets = Tickets()
        self._channels = open_channels(options, store, self._tickets)
        self._by_id: dict[str, Ticket] = {}
        self._early_ends: dict[str, None] = {}
        self._tasks: dict[asyncio.Task[None], Ticket] = {}
        self._notices: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        for channel in self._channels:
            self._loop.call_soon(channel.tidy)
        self._closed = False
        self._closing = threading.Lock()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def ask(self, card: AnyCard, report: Report, scene: Scene | None = None) -> Answer | None:
        """Blocks until the request is answered or ended. `report` is told of faults.

        A held request also returns when its timeout leaves it to the prompt. The desk then still
        `carries` it, and asking again waits for its cards' answer.
        """
        return self._call(self._ask(card, report, scene or Scene()))

    def carries(self, request_id: str) -> bool:
        return request_id in self._by_id

    def ended(self, event: PermissionEnded | QuestionsEnded) -> None:
        self._call(self._ended(event))

    def settle(self, answer_for: Callable[[AnyCard], Answer | None]) -> None:
        """Give these answers to requests that are still open."""
        self._call(self._settle(answer_for))

    def notify(self, notice: Notice, report: Report) -> None:
        """Blocks for a moment, since `opencode run` waits only for a handler that is running."""
        self._call(self._notify(notice, report))

    def withdraw(self, belongs: Callable[[AnyCard], bool]) -> None:
        """Close these requests' cards, and give those that are closing a moment to finish."""
        self._call(self._withdraw(belongs))

    def close(self) -> None:
        with self._closing:
            self._closed = True
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, work: Coroutine[Any, Any, T]) -> T | None:
        """None if the desk is closed first, as it may be under a hook that is still running."""
        with self._closing:
            if self._closed:
                work.close()
                return None
            running = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return running.result()
        except concurrent.futures.CancelledError:
            return None

    async def _ask(self, card: AnyCard, report: Report, scene: Scene) -> Answer | None:
        request = card.request
        if request.id in self._early_ends or not self._wanting(card.kind):
            return None
        # A request that is here already was held, and now has its prompt.
        if not (ticket := self._by_id.get(request.id)):
            if len(self._tickets.open) >= MAX_OPEN:
                report(
                    f"More than {MAX_OPEN} requests are open; this one has only the local prompt."
                )
                return None
            ticket = self._open(card)
            await self._send(ticket, report, scene)
        if card.held and ticket.open:
            return None
        if answer := await asyncio.shield(ticket.answer):
            timer = self._loop.call_later(CONFIRM_SECONDS, self._unconfirmed, ticket, card, answer)
            ticket.outcome.add_done_callback(lambda _: timer.cancel())
        elif card.held:  # the prompt that may follow is another request
            self._by_id.pop(request.id, None)
        return answer

    def _unconfirmed(self, ticket: Ticket, card: AnyCard, answer: Answer) -> None:
        if card.held and not answer.allow:
            # A 1.x run gets a deny only when its parallel calls have ended. No prompt can
            # overtake it meanwhile.
            self._by_id.pop(card.request.id, None)
            denied = PermissionEnded(id=card.request.id, allowed=False, by="you")
            ticket.close(outcome_of(denied, answer))
        else:
            ticket.close(Outcome("left", "OpenCode, which did not take the answer"))

    def _wanting(self, kind: str) -> list[Channel]:
        return [channel for channel in self._channels if channel.wants(kind)]

    def _open(self, card: AnyCard) -> Ticket:
        request = card.request
        audit.asked(card)
        sent_at = request.asked_at + (0 if card.held else self._options.delay_ms / 1000)
        token = self._tickets.issue(request.token)
        ticket = Ticket(card, token, sent_at, len(self._wanting(card.kind)))
        self._by_id[request.id] = self._tickets.open[ticket.token] = ticket
        ticket.outcome.add_done_callback(lambda _: self._tickets.open.pop(ticket.token))
        return ticket

    async def _send(self, ticket: Ticket, report: Report, scene: Scene) -> None:
        """Returns once the timeout has nothing more to do."""
        if ticket.sent_at > time.time():
            await asyncio.wait([ticket.answer], timeout=ticket.sent_at - time.time())
        channels = self._wanting(ticket.card.kind)
        timeout = Timeout(ticket, self._options, channels, scene)
        for channel in channels if ticket.open else ():
            carry = partial(channel.carry, ticket)
            task = asyncio.create_task(_reported(carry, channel, ticket.card.request.id, report))
            self._tasks[task] = ticket
            task.add_done_callback(self._tasks.pop)
        await timeout.run()

    async def _notify(self, notice: Notice, report: Report) -> None:
        for channel in self._wanting(notice.kind):
            if notice.news or not channel.reaches_a_person:
                notify = partial(channel.notify, notice)
                task = asyncio.create_task(_reported(notify, channel, notice.id, report))
                self._notices.add(task)
                task.add_done_callback(self._notices.discard)
        if self._notices:
            await asyncio.wait(self._notices, timeout=CLOSING_SECONDS)

    async def _settle(self, answer_for: Callable[[AnyCard], Answer | None]) -> None:
        for ticket in self._by_id.values():
            if ticket.open and (answer := answer_for(ticket.card)):
                ticket.answer.set_result(answer)

    async def _ended(self, event: PermissionEnded | QuestionsEnded) -> None:
        if ticket := self._by_id.pop(event.id, None):
            ticket.close(outcome_of(event, None if ticket.open else ticket.answer.result()))
            return
        # The two hooks run on two threads, so the end may overtake the request.
        self._early_ends[event.id] = None
        if len(self._early_ends) > MAX_EARLY_ENDS:
            del self._early_ends[next(iter(self._early_ends))]

    async def _withdraw(self, belongs: Callable[[AnyCard], bool]) -> None:
        for ticket in list(self._by_id.values()):
            if belongs(ticket.card):
                del self._by_id[ticket.card.request.id]
                ticket.close(Outcome("withdrawn", ENDED_BY["host"]))
        closing = {task for task, ticket in self._tasks.items() if not ticket.open}
        if closing := closing | self._notices:
            await asyncio.wait(closing, timeout=CLOSING_SECONDS)

    async def _close(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        for channel in self._channels:
            await channel.close()
