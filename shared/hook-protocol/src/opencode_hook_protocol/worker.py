"""The process that runs plugins for one OpenCode process. It ends when its input does."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from .errors import PluginError
from .instance import Instance, manifest
from .pipe import WIRE, Pipe
from .targets import resolve

MAX_IDLE_THREADS = 2
STOP_SECONDS = 3


class Overdue(BaseException):
    """Raised inside a handler whose deadline has passed."""


@dataclass
class Seat:
    """One plugin in one project directory."""

    key: int
    pipe: Pipe
    instance: Instance = field(init=False)
    stopping: threading.Lock = field(default_factory=threading.Lock)

    def notify(self, method: str, **params: object) -> None:
        self.pipe.send(method=method, params={"instance": self.key, **params})

    def request(self, method: str, **params: object) -> Any:
        return self.pipe.request(method, {"instance": self.key, **params})

    def load(self, params: dict[str, Any]) -> dict[str, Any]:
        if params["wire"] != WIRE:
            raise PluginError("its package was upgraded under a running OpenCode. Restart OpenCode")
        plugin = resolve(params["target"])
        self.instance = Instance(plugin, params.get("options"), Path(params["directory"]), self)
        return {
            "manifest": manifest(plugin),
            "topics": list(self.instance.handlers),
            "hiddenVariables": list(self.instance.plugin.hidden_variables),
            "localPrompt": self.instance.plugin.local_prompt,
        }

    def stop(self) -> None:
        with self.stopping:
            if instance := vars(self).pop("instance", None):
                instance.plugin.stop()

    def answer(self, method: str, params: dict[str, Any]) -> object:
        if method in ("load", "handshake"):
            return self.load(params)
        verdict = self.instance.handle(method, params["data"])
        if verdict is None or isinstance(verdict, str):
            return verdict
        return {"verdict": type(verdict).__name__.lower(), **vars(verdict)}


class Worker:
    """Threads take turns to read, and each serves the request that it read.

    That spares a call the wait for a second thread to wake. One thread is always left to read on,
    so no number of slow handlers stalls another plugin.
    """

    def __init__(self, pipe: Pipe) -> None:
        self.pipe = pipe
        self.messages = iter(pipe)
        self.seats: dict[int, Seat] = {}
        self.awaited: dict[int, int] = {}
        """For each open request, the thread that works on it."""
        self.idle = 0
        self.reading = threading.Lock()
        self.lock = threading.Lock()

    def work(self) -> None:
        while True:
            with self.lock:
                if self.idle >= MAX_IDLE_THREADS:
                    return
                self.idle += 1
            with self.reading:
                job = self.next_job()
                with self.lock:
                    self.idle -= 1
                    if not self.idle:
                        threading.Thread(target=self.work).start()
            job()

    def next_job(self) -> Callable[[], None]:
        try:
            for message in self.messages:
                if job := self.receive(message):
                    return job
        except ConnectionError:
            pass
        except BaseException:
            traceback.print_exc()
        try:
            self.stop_all()
        finally:
            os._exit(0)  # a normal exit would wait for handlers that hang

    def stop_all(self) -> None:
        stopping = [threading.Thread(target=seat.stop) for seat in list(self.seats.values())]
        for thread in stopping:
            thread.start()
        until = time.monotonic() + STOP_SECONDS
        for thread in stopping:
            thread.join(until - time.monotonic())

    def receive(self, message: dict[str, Any]) -> Callable[[], None] | None:
        """Does what must keep the order of the wire, and returns the rest."""
        method, params = message["method"], message.get("params", {})
        if method == "ping":
            self.pipe.send(id=message["id"], result=None)
        elif method == "cancel":
            self.cancel(params["id"])
        elif method == "unload":
            return partial(self.unload, params["instance"])
        else:
            key = params["instance"]
            if method in ("load", "handshake"):
                self.seats[key] = Seat(key, self.pipe)
            self.awaited[message["id"]] = threading.get_ident()
            job = partial(self.serve, self.seats[key], message["id"], method, params)
            if method != "handshake":
                return job
            job()  # now, since the input ends after it
        return None

    def unload(self, key: int) -> None:
        """The seat stays until it has stopped, so that an exit meanwhile waits for it."""
        try:
            self.seats[key].stop()
        finally:
            del self.seats[key]

    def serve(self, seat: Seat, request: int, method: str, params: dict[str, Any]) -> None:
        try:
            try:
                result = seat.answer(method, params)
            finally:
                with self.lock:
                    self.awaited.pop(request, None)
            self.pipe.send(id=request, result=result)
        except PluginError as error:
            self.pipe.send(id=request, error={"code": 1, "message": str(error)})
        except BaseException as error:  # also SystemExit: one plugin must not end the others
            seat.notify("log", text=traceback.format_exc())
            # The exception's text may hold a secret, and this message reaches the model.
            cause = error if isinstance(error, ImportError) else type(error).__name__
            self.pipe.send(id=request, error={"code": 2, "message": f"{method} raised {cause}"})

    def cancel(self, request: int) -> None:
        """Interrupt a handler that nobody waits for: a busy loop would slow the other plugins."""
        import ctypes

        with self.lock:
            if thread := self.awaited.pop(request, None):
                interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
                interrupt(ctypes.c_ulong(thread), ctypes.py_object(Overdue))


def main() -> None:
    # Other packages' pydantic plugins have no business here, and looking for them is slow.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    pipe = Pipe()
    sys.stdout = sys.stderr
    Worker(pipe).work()
    threading.Event().wait()


if __name__ == "__main__":
    main()
