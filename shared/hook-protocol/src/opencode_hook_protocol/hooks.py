"""The decorators that subscribe a plugin's methods to the host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .calls import Call, Wire
from .verdicts import Amend, Block

Self_ = TypeVar("Self_")
Data = TypeVar("Data")
Answer = TypeVar("Answer")
AnyCall = TypeVar("AnyCall", bound=Call)


@dataclass(frozen=True)
class Hook(Generic[Data, Answer]):
    """Marks a method as the handler of some topics, such as `before.shell`."""

    topics: dict[str, type[Wire]]
    answers: tuple[type, ...]

    def __call__(self, method: Callable[[Self_, Data], Answer]) -> Callable[[Self_, Data], Answer]:
        method.__dict__.setdefault("hooks", []).append(self)
        return method


def hooks_of(member: object) -> list[Hook[Any, Any]]:
    return getattr(member, "hooks", []) if callable(member) else []


def _topics(stage: str, calls: tuple[type[Call], ...]) -> dict[str, type[Wire]]:
    if not calls or not all(isinstance(call, type) and hasattr(call, "kind") for call in calls):
        raise TypeError(f"@{stage} takes the kinds of call to see, as in @{stage}(ShellCall)")
    return {f"{stage}.{call.kind}": call for call in calls}


def before(*calls: type[AnyCall]) -> Hook[AnyCall, Block | None]:
    """Judge these tool calls before they run."""
    return Hook(_topics("before", calls), (Block,))


def after(*calls: type[AnyCall]) -> Hook[AnyCall, Amend | None]:
    """Add to the result of these tool calls. 1.x skips this when the tool fails."""
    return Hook(_topics("after", calls), (Amend,))
