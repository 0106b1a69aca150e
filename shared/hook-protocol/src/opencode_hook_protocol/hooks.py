"""The decorators that subscribe a plugin's methods to the host."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from .calls import Call, ChangeCall, Event, ToolCall
from .permissions import DirectoryQuery, PermissionRequest
from .sessions import Command
from .verdicts import Allow, Amend, Block, Open, Redirect

Self_ = TypeVar("Self_")
Data = TypeVar("Data")
Answer = TypeVar("Answer")
Arguments = TypeVar("Arguments", bound=ToolCall)
AnyEvent = TypeVar("AnyEvent", bound=Event)
AnyCall = TypeVar("AnyCall", bound=Call)


@dataclass(frozen=True)
class Hook(Generic[Data, Answer]):
    """Marks a method as the handler of some topics, such as `before.shell`."""

    topics: dict[str, type[BaseModel]]
    answers: tuple[type, ...]
    offer: dict[str, str] = field(default_factory=dict)
    """What the host must be told, for a hook that adds something to it."""

    def __call__(self, method: Callable[[Self_, Data], Answer]) -> Callable[[Self_, Data], Answer]:
        method.__dict__.setdefault("hooks", []).append(self)
        return method


def hooks_of(member: object) -> list[Hook[Any, Any]]:
    return getattr(member, "hooks", []) if callable(member) else []


def _topic(stage: str, call: type[Call]) -> dict[str, type[BaseModel]]:
    if not hasattr(call, "kind"):
        raise TypeError(f"@{stage} takes the kind of call to see, as in @{stage}(ShellCall)")
    return {f"{stage}.{call.kind}": call}


def before(call: type[AnyCall]) -> Hook[AnyCall, Block | Redirect | None]:
    """Judge these tool calls before they run."""
    return Hook(_topic("before", call), (Block, Redirect) if call is ChangeCall else (Block,))


def after(call: type[AnyCall]) -> Hook[AnyCall, Amend | None]:
    """Add to the result of these tool calls. 1.x skips this when the tool fails."""
    return Hook(_topic("after", call), (Amend,))


def decide(*permissions: str) -> Hook[PermissionRequest, Allow | Block | None]:
    """Answer requests for these permissions (all, if none is named) in the person's place."""
    topics = [f"decide.{permission}" for permission in permissions or ["*"]]
    return Hook(dict.fromkeys(topics, PermissionRequest), (Allow, Block))


def remote() -> Hook[PermissionRequest, Allow | Block | None]:
    """Ask a person elsewhere about a request that no `decide` handler settled, for up to a day."""
    return Hook({"remote": PermissionRequest}, (Allow, Block))


def on(event: type[AnyEvent]) -> Hook[AnyEvent, None]:
    """Follow an event. Nothing waits for the handler."""
    return Hook({f"event.{event.kind}": event}, ())


def directories() -> Hook[DirectoryQuery, Open | None]:
    """Say, once, which outside directories are open. On 1.x, start-up waits for the answer."""
    return Hook({"directories": DirectoryQuery}, (Open,))


def tool(name: str, description: str, arguments: type[Arguments]) -> Hook[Arguments, str]:
    """Give the agent a tool."""
    return Hook({f"tool.{name}": arguments}, (str,), {"name": name, "description": description})


def command(name: str, description: str) -> Hook[Command, str]:
    """Add `/name`. The person is shown the text that it returns, and the model is not called."""
    return Hook({f"command.{name}": Command}, (str,), {"name": name, "description": description})
