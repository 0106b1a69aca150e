from opencode_hook_protocol import ShellCall

from ..policy import Policy

SIGNS: tuple[str, ...] = ()


class Confinement:
    works = False

    def describe(self) -> str:
        return ""

    def wrapper(self, policy: Policy) -> list[str]:
        return []


def probe() -> Confinement:
    return Confinement()


def explain(policy: Policy, call: ShellCall) -> str | None:
    return None
