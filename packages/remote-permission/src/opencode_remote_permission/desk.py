"""Sends each request down every channel, and takes the first answer or the timeout's."""

import asyncio
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from opencode_hook_protocol import PermissionEnded

from . import audit
from .card import Card
from .channels import open_channels
from .channels.base import Channel, ChannelError
from .options import RemoteOptions
from .store import Store
from .ticket import CONFIRM_SECONDS, ENDED_BY, Answer, Outcome, Ticket, Tickets, outcome_of

T = TypeVar("T")
Report = Callable[[str], None]
MAX_OPEN = 1000
MAX_EARLY_ENDS = 1000
CLOSING_SECONDS = 2.5


class Desk:
    """Its public methods may be called from any thread."""

    def __init__(self, options: RemoteOptions, store: Store) -> None:
        self._options = options
        self._tickets = Tickets()
        self._channels = open_channels(options, store, self._tickets)
        self._by_id: dict[str, Ticket] = {}
        self._early_ends: dict[str, None] = {}
        self._tasks: dict[asyncio.Task[None], Ticket] = {}
        self._loop = asyncio.new_event_loop()
        for channel in self._channels:
            self._loop.call_soon(channel.tidy)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def ask(self, card: Card, report: Report) -> Answer | None:
        """Blocks until the request is answered, timed out or ended. `report` is told of faults."""
        return self._call(self._ask(card, report))

    def ended(self, event: PermissionEnded) -> None:
        self._call(self._ended(event))

    def withdraw(self, belongs: Callable[[Card], bool]) -> None:
        """Close these requests' cards, and give those that are closing a moment to finish."""
        self._call(self._withdraw(belongs))

    def close(self) -> None:
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _call(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _ask(self, card: Card, report: Report) -> Answer | None:
        request, options = card.request, self._options
        if request.id in self._early_ends:
            return None
        if len(self._tickets.open) >= MAX_OPEN:
            report(f"More than {MAX_OPEN} requests are open; this one has only the local prompt.")
            return None
        audit.asked(card)
        sent_at = request.asked_at + (0 if request.held else options.delay_ms / 1000)
        expires_at = sent_at + options.timeout_ms / 1000
        ticket = Ticket(card, self._tickets.issue(request.token), expires_at, len(self._channels))
        self._by_id[request.id] = self._tickets.open[ticket.token] = ticket
        ticket.outcome.add_done_callback(lambda _: self._tickets.open.pop(ticket.token))
        if sent_at > time.time():
            await asyncio.wait([ticket.answer], timeout=sent_at - time.time())
        for channel in self._channels if ticket.open else ():
            task = asyncio.create_task(self._carry(channel, ticket, report))
            self._tasks[task] = ticket
            task.add_done_callback(self._tasks.pop)
        await asyncio.wait([ticket.answer], timeout=ticket.expires_at - time.time())
        if ticket.open:
            self._time_out(ticket)
        if ticket.answer.result():
            silence = Outcome("left", "OpenCode, which did not take the answer")
            timer = self._loop.call_later(CONFIRM_SECONDS, ticket.close, silence)
            ticket.outcome.add_done_callback(lambda _: timer.cancel())
        elif request.held:  # the prompt that may follow is another request
            self._by_id.pop(request.id, None)
        return ticket.answer.result()

    def _time_out(self, ticket: Ticket) -> None:
        action = self._options.timeout_action
        lines = [hears() for name, hears in ticket.reached.items() if name not in ticket.declined]
        heard = bool(lines) and all(lines) and not ticket.spoiled
        if action == "deny":
            waited = f"Nobody approved this within {self._options.timeout_ms / 1000:g} s."
            ticket.answer.set_result(Answer(False, "the timeout", waited))
        elif action == "allow" and heard:
            ticket.answer.set_result(Answer(True, "the timeout"))
        else:
            ticket.close(Outcome("left", "the timeout"))

    async def _carry(self, channel: Channel, ticket: Ticket, report: Report) -> None:
        try:
            await channel.carry(ticket)
        except ChannelError as error:
            report(f"{channel.name}: {error}")
            audit.record("failed", ticket.card.request.id, by=channel.name, cause=str(error))
        except Exception as error:  # its text may quote a URL
            where = traceback.extract_tb(error.__traceback__)[-1]
            report(f"{channel.name}: {type(error).__name__} at {where.filename}:{where.lineno}")

    async def _ended(self, event: PermissionEnded) -> None:
        if ticket := self._by_id.pop(event.id, None):
            ticket.close(outcome_of(event, None if ticket.open else ticket.answer.result()))
            return
        # The two hooks run on two threads, so the end may overtake the request.
        self._early_ends[event.id] = None
        if len(self._early_ends) > MAX_EARLY_ENDS:
            del self._early_ends[next(iter(self._early_ends))]

    async def _withdraw(self, belongs: Callable[[Card], bool]) -> None:
        for ticket in list(self._by_id.values()):
            if belongs(ticket.card):
                del self._by_id[ticket.card.request.id]
                ticket.close(Outcome("withdrawn", ENDED_BY["host"]))
        if closing := [task for task, ticket in self._tasks.items() if not ticket.open]:
            await asyncio.wait(closing, timeout=CLOSING_SECONDS)

    async def _close(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        for channel in self._channels:
            await channel.close()
