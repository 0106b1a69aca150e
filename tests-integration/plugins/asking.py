"""Answers by the words of a command, and writes down what it was told."""

import json
import threading
import time

from opencode_hook_protocol import (
    Allow,
    Answers,
    Block,
    Command,
    Options,
    PermissionRequest,
    Plugin,
    Presence,
    Questions,
    TurnEnded,
    answer,
    command,
    decide,
    on,
    remote,
)

LOCK = threading.Lock()


class Asker(Plugin[Options]):
    name = "asking"

    def _note(self, hook: str, data: PermissionRequest | Questions | TurnEnded | Presence) -> None:
        with LOCK, (self.directory / "told.jsonl").open("a") as file:
            print(json.dumps({"hook": hook, **data.model_dump()}), file=file)

    @decide("shell")
    def rule(self, request: PermissionRequest) -> Allow | Block | None:
        self._note("decide", request)
        return {"echo ruled-in": Allow(), "echo ruled-out": Block("Ruled out.")}.get(
            request.metadata["command"]
        )

    @remote()
    def ask(self, request: PermissionRequest) -> Allow | Block | None:
        self._note("remote", request)
        word = request.metadata["command"].split()[1]
        time.sleep(1 if word == "slow" else 0.5)  # a client that answers by itself would be first
        if word == "crash":
            raise RuntimeError
        return {"yes": Allow(), "slow": Allow(), "no": Block("Not that.")}.get(word)

    @answer()
    def choose(self, asked: Questions) -> Answers:
        self._note("answer", asked)
        return Answers([["Red"]])

    @on(TurnEnded)
    def ended(self, turn: TurnEnded) -> None:
        self._note("ended", turn)

    @on(Presence)
    def presence(self, presence: Presence) -> None:
        self._note("presence", presence)

    @command("send", "Put a message in this session")
    def put(self, typed: Command) -> str:
        message = [typed.session, typed.arguments, "k" * 26]
        threading.Timer(0.5, self.send, message).start()
        return "Sending."


if __name__ == "__main__":
    Asker.main()
