import re

from opencode_hook_protocol import Block, Plugin, ShellCall, before

FORCE = re.compile(r"--force(-with-lease.*)?|-[a-z]*f[a-z]*|\+.+")


class NoForcePush(Plugin):
    name = "no-force-push"

    @before(ShellCall)
    def check(self, call: ShellCall) -> Block | None:
        for git in call.script.runs("git"):
            if "push" in git.arguments and any(map(FORCE.fullmatch, git.arguments)):
                return Block("Never force-push here. Add a commit, or push to a new branch.")
        return None


if __name__ == "__main__":
    NoForcePush.main()
