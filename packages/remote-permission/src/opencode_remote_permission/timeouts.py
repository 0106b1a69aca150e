"""What happens to a request that nobody answers, and what the window is told of it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from .card import one_line
from .channels.base import Channel, ChannelError, unless_closed
from .countdown import LOOK_SECONDS, Countdown, Moment
from .options import RemoteOptions
from .ticket import TIMEOUT, Answer, Outcome, Ticket

CATCH_UP_SECONDS = 0.2
"""For an answer that is waiting in a socket to be read, before silence is taken for consent."""
CHECK_SECONDS = 5
FATES = {"deny": "will be denied", "allow": "may be allowed", "skip": "will go unanswered"}
NOMINAL_SECONDS = 24 * 60 * 60
"""The `expiresAt` of a request with no timeout: receivers need a time, and expect at most a day."""


class Scene(NamedTuple):
    """What a timeout needs to know of the project that asks."""

    tell: Callable[[str, Literal["warning", "error"]], None] = lambda _text, _variant: None
    shown: Callable[[], bool] = lambda: False
    """Whether a window is showing the prompt, so that the timeout must wait."""
    resumed: bool = False
    """An earlier worker had this request."""


class Timeout:
    """One request's. It runs on the desk's event loop."""

    def __init__(
        self, ticket: Ticket, options: RemoteOptions, channels: Sequence[Channel], scene: Scene
    ) -> None:
        self._ticket, self._channels, self._scene = ticket, channels, scene
        self._action: str = options.timeout_action
        self._seconds = options.timeout_ms / 1000
        if ticket.card.kind == "question":
            self._action = "skip" if options.question_timeout_ms else "ask"
            self._seconds = (options.question_timeout_ms or 0) / 1000
        self._title = f'"{one_line(ticket.card.title, 100)}"'
        self._countdown = Countdown(self._seconds, ticket.sent_at, Moment.now())
        self._in_time: set[str] = set()
        """The channels that had delivered the card when the warning was given."""
        # With a prompt open, "ask" has nothing left to do.
        self._idle = self._action == "ask" and not ticket.card.held
        ticket.timed = self._action != "ask" and not scene.shown()
        endless = self._idle or scene.shown()
        ticket.expires_at = ticket.sent_at + (NOMINAL_SECONDS if endless else self._seconds)

    async def run(self) -> None:
        """Returns once the request is answered or ended, or the timeout has left it to a person."""
        if self._idle or not await self._runs_out():
            return
        if self._action == "deny":
            self._answer(
                Answer(False, TIMEOUT, f"Nobody approved this within {self._seconds:g} s.")
            )
        elif self._action == "allow":
            await self._allow()
        elif self._action == "skip" and (card := self._ticket.card).kind == "question":
            words = f"Nobody answered within {self._seconds:g} s. This is not the user's choice."
            self._answer(Answer(True, TIMEOUT, answers=[[words] for _ in card.request.questions]))

    async def _runs_out(self) -> bool:
        ticket, countdown = self._ticket, self._countdown
        while ticket.open:
            shown = self._scene.shown()
            step = countdown.look(Moment.now(), shown=shown)
            if step == "act":
                return True
            if step == "warn" and self._action != "ask":
                self._warn()
            await asyncio.wait([ticket.answer], timeout=LOOK_SECONDS if shown else countdown.pause)
        return False

    def _warn(self) -> None:
        self._in_time = set(self._ticket.reached)
        verb = FATES[self._action]
        seconds = self._countdown.seconds_left
        self._scene.tell(f"Timeout in {seconds} s: {self._title} {verb}.", "warning")

    def _answer(self, answer: Answer) -> None:
        def announce(ended: asyncio.Future[Outcome]) -> None:
            if (outcome := ended.result()).by == TIMEOUT:
                self._scene.tell(
                    f"The timeout {outcome.decision} {self._title}. "
                    "Any prompt that is open now is another request.",
                    "error",
                )

        self._ticket.answer.set_result(answer)
        self._ticket.outcome.add_done_callback(announce)

    async def _allow(self) -> None:
        ticket = self._ticket
        doubt = self._doubt() or await unless_closed(ticket, self._check_lines()) or self._doubt()
        if not ticket.open:
            return
        if not doubt:
            self._answer(Answer(True, TIMEOUT))
            return
        self._scene.tell(
            f"The timeout did not allow {self._title}: {doubt}. Answer it yourself.", "error"
        )
        if not ticket.reached:  # there is no card to keep alive
            ticket.close(Outcome("left", TIMEOUT))

    def _listening(self) -> list[Channel]:
        names = self._ticket.reached.keys() - self._ticket.declined
        return [channel for channel in self._channels if channel.name in names]

    def _doubt(self) -> str | None:
        """Why a deny may have gone unheard, as far as this process has seen."""
        ticket = self._ticket
        self._countdown.look(Moment.now())
        if self._scene.resumed:
            return "the plugin was restarted during the wait"
        if self._countdown.interrupted:
            return "the machine or the plugin was paused during the wait"
        if ticket.spoiled:
            return "an answer was left unfinished, or was not understood"
        if not self._listening():
            return "its card was not delivered"
        for channel in self._listening():
            if channel.name not in self._in_time:
                return f"its card reached {channel.name} too late"
            if not ticket.reached[channel.name]():
                return f"{channel.name} could not be heard for part of the wait"
        return None

    async def _check_lines(self) -> str | None:
        """Why a deny may have gone unheard, as far as the services can say."""
        for channel in self._listening():
            try:
                await asyncio.wait_for(channel.check_line(), CHECK_SECONDS)
            except ChannelError as error:
                return f"{channel.name}: {error}"
            except TimeoutError:
                return f"{channel.name} does not respond"
        await asyncio.sleep(CATCH_UP_SECONDS)
        return None
