"""What a command is for, in the terms of the tools that could do it instead."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from opencode_hook_protocol import Tool

from .words import Word

_LIVE_FILES = ("/dev/", "/proc/", "/sys/")


class NoEquivalent(Exception):
    """No tool does what this command does. The message says why, for `explain`."""


@dataclass(slots=True)
class Place:
    """Where a command runs."""

    directory: str
    home: str
    is_file: Callable[[str], bool]

    def resolve(self, word: Word) -> str:
        """The absolute path that `word` names. Wildcards stay in it."""
        if word.text in ("", "-"):
            raise NoEquivalent("it names no file")
        text = self.home + word.text[1:] if word.home else word.text
        path = posixpath.normpath(text if text[0] == "/" else f"{self.directory}/{text}")
        if f"{path}/".startswith(_LIVE_FILES):
            raise NoEquivalent("it reads a device or a kernel file")
        return path

    def path(self, word: Word) -> str:
        """As `resolve`, for a tool that takes exactly one path."""
        if word.wild:
            raise NoEquivalent(f"only the shell can expand {word.text}")
        return self.resolve(word)


@dataclass(slots=True)
class Read:
    path: str
    offset: int | None = None
    limit: int | None = None

    tool = "read"

    def spell(self, tool: Tool) -> str:
        return tool.spell(path=self.path, offset=self.offset, limit=self.limit)


@dataclass(slots=True)
class Search:
    pattern: str
    path: str
    include: str | None = None
    one_file: bool = False

    tool = "grep"

    def spell(self, tool: Tool) -> str:
        path, include = self.path, self.include
        # Given a file, 1.x's grep searches the whole folder around it. It is the one without
        # `literal`. The leading slash keeps namesakes in subfolders out.
        if self.one_file and "literal" not in tool.arguments:
            path, name = posixpath.split(path)
            include = "/" + glob_escape(name)
        return tool.spell(pattern=self.pattern, path=path, include=include)


@dataclass(slots=True)
class Listing:
    pattern: str
    path: str
    hidden: bool = True

    tool = "glob"

    def spell(self, tool: Tool) -> str:
        hidden = True if self.hidden and "hidden" in tool.arguments else None
        return tool.spell(pattern=self.pattern, path=self.path, hidden=hidden)


@dataclass(slots=True)
class Replace:
    path: str
    old: str
    new: str
    everywhere: bool = False

    tool = "edit"

    def spell(self, tool: Tool) -> str:
        return tool.spell(
            path=self.path,
            oldString=self.old,
            newString=self.new,
            replaceAll=self.everywhere or None,
        )


Job = Read | Search | Listing | Replace


def spell(job: Job, tools: Mapping[str, Tool]) -> str:
    """The exact call that does `job`, in the host's names."""
    if job.tool not in tools:
        raise NoEquivalent(f"this agent has no {job.tool} tool")
    try:
        return job.spell(tools[job.tool])
    except KeyError as argument:
        raise NoEquivalent(f"this agent's {job.tool} tool takes no {argument}") from None


def glob_escape(name: str) -> str:
    return name.translate(_GLOB_ESCAPES)


def any_of(globs: list[str]) -> str:
    """One glob that matches what any of `globs` does."""
    if len(globs) == 1:
        return globs[0]
    if any(mark in glob for glob in globs for mark in "{,/!"):
        raise NoEquivalent("its file patterns do not fit in one glob")
    if all(glob.startswith("*.") for glob in globs):
        return "*.{" + ",".join(glob[2:] for glob in globs) + "}"
    return "{" + ",".join(globs) + "}"


_GLOB_ESCAPES = {ord(mark): "\\" + mark for mark in "\\*?[]{} "}
