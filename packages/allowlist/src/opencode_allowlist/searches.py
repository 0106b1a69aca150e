from opencode_hook_protocol import Rewrite, SearchCall


def narrowed(call: SearchCall, hidden: list[str]) -> Rewrite | None:
    return None


def filtered(call: SearchCall, hidden: list[str]) -> str:
    return ""
