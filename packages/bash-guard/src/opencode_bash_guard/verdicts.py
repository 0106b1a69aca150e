"""What was decided about a command, and how the agent is told."""

from typing import NamedTuple

_QUOTE_LIMIT = 120


class Redirect(NamedTuple):
    """One part of a command, and what to do instead."""

    command: str
    tool: str | None = None
    """The neutral name of the tool to use. None for a rule that the user added."""
    calls: tuple[str, ...] = ()
    note: str = ""


class Verdict(NamedTuple):
    """The command runs untouched if there are no `redirects`, for the reason in `why`."""

    redirects: tuple[Redirect, ...] = ()
    why: str = ""
    remainder: str = ""
    """What to do about the parts of the line that no tool replaces."""
    has_heredoc: bool = False

    def refusal(self) -> str:
        # Beside a heredoc's last line, a comment would keep the heredoc from ending.
        where = ", on a line of its own," if self.has_heredoc else ""
        tip = f"If it has to be the shell, end the command{where} with the comment `# confirm`."
        lines = ["bash-guard: nothing was run.", *self._lines(), self.remainder, tip]
        return "\n".join(filter(None, lines))

    def advice(self) -> str:
        return "\n".join(["bash-guard: the command ran. For next time:", *self._lines()])

    def _lines(self) -> list[str]:
        lines = []
        for command, _, calls, note in self.redirects:
            if calls:
                lines.append(f"Instead of `{_shorten(command)}`, call:")
                lines += [f"  {call}" for call in calls]
                lines += [note] if note else []
            else:
                lines.append(f"Do not use `{_shorten(command)}`. {note}")
        return lines


def _shorten(command: str) -> str:
    line = " ".join(command.replace("\\\n", "").split("\n"))
    return line if len(line) <= _QUOTE_LIMIT else line[: _QUOTE_LIMIT - 3] + "..."
