"""A plugin that misbehaves in the way that the command names."""

import os
import re
import signal
import sys
import threading
import time

from opencode_hook_protocol import Amend, Block, Plugin, ShellCall, after, before


class Faulty(Plugin):
    name = "faulty"
    deadline = 3

    def start(self):
        self.lock = threading.Lock()
        if (self.directory / "cannot-start").exists():
            raise OSError
        if (self.directory / "never-starts").exists():
            time.sleep(600)

    @before(ShellCall)
    def check(self, call):
        fault = call.command.split()[1]
        started = self.directory / f"started-{fault}"
        first_time = not started.exists()
        started.touch()
        match fault:
            case "die-once" if first_time:
                os.kill(os.getpid(), signal.SIGKILL)
            case "die":
                os._exit(7)
            case "sleep":
                time.sleep(600)
            case "wait-with-a-lock":
                with self.lock:
                    while not (self.directory / "go").exists():
                        time.sleep(0.02)
                    (self.directory / "finished").touch()
            case "spin":
                while True:
                    pass
            case "hold-the-lock":
                re.fullmatch("(a+)+", "a" * 99 + "!")
            case "raise":
                raise RuntimeError("hunter2")
            case "exit":
                sys.exit(1)
            case "print":
                print('{"id": 1, "result": null}\x1b[2J')
                os.write(1, b"raw \xff bytes\n")
                return Block(f"judged, and stdin held {sys.stdin.read()!r}")
            case "run":
                return None
        return Block(f"judged {len(call.command)} characters, ending {call.command[-9:]!a}")

    @after(ShellCall)
    def frame(self, call):
        return Amend(prefix="PREFIX", suffix="SUFFIX")


if __name__ == "__main__":
    Faulty.main()
