"""Tells you on the desktop when the agent has finished, has failed, or has a question."""

import asyncio

from opencode_hook_protocol import Options, Plugin, Questions, TurnEnded, answer, on


class NotifyOptions(Options):
    command: tuple[str, ...] = ("notify-send", "--")
    """It is given a title and a text."""


class NotifyWhenIdle(Plugin[NotifyOptions]):
    name = "notify-when-idle"
    on_failure = "allow"

    @on(TurnEnded)
    async def ended(self, turn: TurnEnded) -> None:
        if not turn.parent and turn.outcome != "interrupted":
            await self.notify(f"OpenCode has {turn.outcome}", turn.error or turn.text)

    @answer()
    async def asked(self, asked: Questions) -> None:
        await self.notify("OpenCode has a question", asked.questions[0].question)

    async def notify(self, title: str, text: str) -> None:
        process = await asyncio.create_subprocess_exec(*self.options.command, title, text[:200])
        await process.wait()


if __name__ == "__main__":
    NotifyWhenIdle.main()
