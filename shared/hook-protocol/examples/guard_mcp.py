"""Lets the `delete` tool of an MCP server called `notes` remove drafts, and nothing else."""

import os
from pathlib import Path

from opencode_hook_protocol import Block, ExternalCall, Options, Plugin, before


class GuardOptions(Options):
    tool: str = "notes_delete"
    """The server's name in OpenCode's config, an underscore, and the tool's name."""
    folder: str = "drafts"


class GuardMcp(Plugin[GuardOptions]):
    name = "guard-mcp"

    @before(ExternalCall)
    def check(self, call: ExternalCall) -> Block | None:
        if call.tool != self.options.tool:
            return None
        path = os.path.realpath(self.directory / str(call.arguments.get("path")))
        if Path(path).is_relative_to(os.path.realpath(self.directory / self.options.folder)):
            return None
        return Block(f"Only files in {self.options.folder}/ may be deleted. Ask the person.")


if __name__ == "__main__":
    GuardMcp.main()
