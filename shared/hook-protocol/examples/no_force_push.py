from opencode_hook_protocol import Block, Plugin, ShellCall, before


class NoForcePush(Plugin):
    name = "no-force-push"

    @before(ShellCall)
    def check(self, call: ShellCall) -> Block | None:
        return Block("Never force-push here.") if "push --force" in call.command else None


if __name__ == "__main__":
    NoForcePush.main()
