from collections.abc import Iterator

from opencode_hook_protocol import ExternalCall

from .policy import Decision, Policy


def judge_tool(
    policy: Policy, call: ExternalCall, directory: str
) -> Iterator[tuple[str, Decision]]:
    return iter(())
