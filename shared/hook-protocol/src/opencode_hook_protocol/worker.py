"""The process that runs plugins for one OpenCode process. It ends when its input does."""

import contextlib
import os
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .errors import PluginError
from .instance import Instance, manifest
from .pipe import WIRE, Pipe
from .targets import resolve

THREADS_PER_PLUGIN = 32


class Overdue(BaseException):
    """Raised inside a handler whose deadline has passed."""


@dataclass
class Seat:
    """One plugin in one project directory."""

    key: int
    pipe: Pipe
    threads: ThreadPoolExecutor
    instance: Instance = field(init=False)

    def notify(self, method: str, **params: object) -> None:
        self.pipe.send(method=method, params={"instance": self.key, **params})

    def load(self, params: dict[str, Any]) -> dict[str, Any]:
        if params["wire"] != WIRE:
            raise PluginError("its package was upgraded under a running OpenCode. Restart OpenCode")
        plugin = resolve(params["target"])
        self.instance = Instance(plugin, params.get("options"), Path(params["directory"]), self)
        return {"manifest": manifest(plugin), "topics": list(self.instance.handlers)}

    def answer(self, method: str, params: dict[str, Any]) -> object:
        if method == "load":
            return self.load(params)
        verdict = self.instance.handle(method, params["data"])
        return verdict and {"verdict": type(verdict).__name__.lower(), **vars(verdict)}


class Worker:
    def __init__(self, pipe: Pipe) -> None:
        self.pipe = pipe
        self.seats: dict[int, Seat] = {}
        # A pool for each plugin, so that a slow one cannot use up another's threads.
        self.pools: dict[str, ThreadPoolExecutor] = {}
        self.awaited: dict[int, int | None] = {}
        """For each open request, the thread that works on it."""
        self.lock = threading.Lock()

    def receive(self, message: dict[str, Any]) -> None:
        method, params = message["method"], message.get("params", {})
        if method == "ping":
            self.pipe.send(id=message["id"], result=None)
        elif method == "cancel":
            self.cancel(params["id"])
        elif method == "unload":
            self.seats.pop(params["instance"], None)
        elif method == "handshake":  # a load that is answered even if the input ends at once
            self.awaited[message["id"]] = None
            self.serve(self.seat(params), message["id"], "load", params)
        else:
            seat = self.seat(params) if method == "load" else self.seats[params["instance"]]
            self.awaited[message["id"]] = None
            seat.threads.submit(self.serve, seat, message["id"], method, params)

    def seat(self, params: dict[str, Any]) -> Seat:
        key, target = params["instance"], params["target"]
        if target not in self.pools:
            self.pools[target] = ThreadPoolExecutor(THREADS_PER_PLUGIN)
        self.seats[key] = Seat(key, self.pipe, self.pools[target])
        return self.seats[key]

    def serve(self, seat: Seat, request: int, method: str, params: dict[str, Any]) -> None:
        try:
            with self.lock:
                if request not in self.awaited:
                    return
                self.awaited[request] = threading.get_ident()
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
    worker = Worker(pipe)
    try:
        with contextlib.suppress(ConnectionError):
            for message in pipe:
                worker.receive(message)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # a normal exit would wait for handlers that hang


if __name__ == "__main__":
    main()
