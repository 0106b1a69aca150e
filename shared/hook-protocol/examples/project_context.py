"""Shows the agent the project's open tasks at every step, and keeps them through a compaction."""

from opencode_hook_protocol import ModelRequest, Plugin, compaction, system_prompt


class ProjectContext(Plugin):
    name = "project-context"
    on_failure = "allow"

    @system_prompt()
    def remind(self, request: ModelRequest) -> str | None:
        tasks = self.open_tasks()
        return f"The open tasks in TODO.md are:\n{tasks}" if tasks else None

    @compaction()
    def keep(self, request: ModelRequest) -> str | None:
        tasks = self.open_tasks()
        return f"Say in the summary how far each of these has come:\n{tasks}" if tasks else None

    def open_tasks(self) -> str:
        file = self.directory / "TODO.md"
        lines = file.read_text("utf-8-sig").splitlines() if file.is_file() else []
        return "\n".join(line for line in lines if line.startswith("- [ ]"))


if __name__ == "__main__":
    ProjectContext.main()
