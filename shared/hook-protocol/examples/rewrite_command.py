"""Runs `uv pip` wherever the agent runs `pip`, and tells it so."""

from opencode_hook_protocol import Amend, Plugin, Rewrite, ShellCall, after, before


class UseUv(Plugin):
    name = "use-uv"
    on_failure = "allow"

    @before(ShellCall)
    def rewrite(self, call: ShellCall) -> Rewrite:
        command = call.command
        programs = [pip.argv[0] for pip in call.script.runs("pip", "pip3")]
        # From the end, so that the places of the earlier ones hold.
        for word in sorted(programs, key=lambda word: word.start, reverse=True):
            if command[word.start : word.end] == word.text:
                command = f"{command[: word.start]}uv pip{command[word.end :]}"
        return Rewrite({"command": command})

    @after(ShellCall)
    def explain(self, call: ShellCall) -> Amend | None:
        used = any(uv.arguments[:1] == ("pip",) for uv in call.script.runs("uv"))
        return Amend(suffix="In this project, pip runs as `uv pip`.") if used else None


if __name__ == "__main__":
    UseUv.main()
