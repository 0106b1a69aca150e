"""The real terminal UI, in a tmux server of its own."""

from __future__ import annotations

import os
import secrets
import signal
from pathlib import Path
from typing import TYPE_CHECKING

from .programs import conda_program
from .waiting import PATIENCE, wait

if TYPE_CHECKING:
    from .box import Box


class Tui:
    """One OpenCode window, ready for a prompt. On 2.x it starts the box's background service."""

    def __init__(self, box: Box, args: tuple[str, ...], cwd: Path) -> None:
        self.box = box
        self._socket = box.root / f"tmux-{secrets.token_hex(2)}"
        size = ["-x", "160", "-y", "50"]
        # Through env, because tmux hands a lone word to the shell.
        self._tmux("new-session", "-d", *size, "-c", cwd, "env", f"PWD={cwd}", box.binary, *args)
        self.wait_for("Scripted")

    def _tmux(self, *args: str | Path) -> str:
        tmux = conda_program("tmux") / "tmux"
        return self.box.cli(tmux, "-u", "-f", "/dev/null", "-S", self._socket, *args).stdout

    def keys(self, *names: str) -> None:
        """Press keys, by tmux's names: `Enter`, `Escape`, `C-c`."""
        self._tmux("send-keys", *names)

    def type(self, text: str) -> None:
        self._tmux("send-keys", "-l", "--", text)

    def submit(self, text: str) -> None:
        """Type a prompt and press Enter."""
        self.type(text)
        # An Enter that arrives with the text counts as part of a paste. Longer words may wrap.
        self.wait_for(text[:8])
        self.keys("Enter")

    def resize(self, columns: int, rows: int) -> None:
        self._tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def kill(self) -> None:
        """SIGKILL for the window's process, which then cleans nothing up."""
        os.kill(int(self._tmux("display-message", "-p", "#{pane_pid}")), signal.SIGKILL)

    def screen(self) -> str:
        return self._tmux("capture-pane", "-p")

    def wait_for(self, text: str, seconds: float = PATIENCE) -> str:
        """The screen, once it shows `text` on one line."""
        screen = wait(lambda: text in (screen := self.screen()) and screen, seconds)
        if not screen:
            raise TimeoutError(f"{text!r} did not appear on this screen:\n{self.screen()}")
        return screen
