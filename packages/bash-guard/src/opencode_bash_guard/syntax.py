"""A command line as a flat list of pipelines.

tree-sitter-bash finds the tokens reliably but not their grouping: it hangs a redirection on a
whole `&&` list, reads the words after one as its targets, and joins some lines. So the tree is
flattened, and the tokens are grouped again here by the shell's own rules.
"""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser, Tree

from .words import Word, unquote

_GROUPS = frozenset(
    {"program", "list", "pipeline", "redirected_statement", "command", "heredoc_redirect"}
)
_SEPARATORS = frozenset({"&&", "||", ";", "&"})
_WORDS = frozenset(
    {"command_name", "word", "number", "string", "raw_string", "concatenation"}
    | {"variable_assignment"}
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_STDERR_ONLY = re.compile(rb"2\s*(?:>>?\s*/dev/null|>&\s*1)")
_SYSTEM_PROGRAM = re.compile(r"(?:/usr(?:/local)?|/opt/homebrew)?/bin/([^/]+)")
_WRAPPERS = frozenset({"command", "builtin", "env"})
_NAME_NODES = 5  # a name in double quotes
_ASCII = bytes(range(128)) + b"x" * 128
# On some broken input the scanner reads the rest of the text again at every token. Past _SHORT
# bytes it is handed the text in chunks, and cut off once it has read it all _REREADS times.
_SHORT, _CHUNK, _REREADS = 512, 256, 16
_threads = threading.local()


@dataclass(slots=True)
class Command:
    """One stage of a pipeline."""

    name: str = ""
    """The program, past assignments and wrappers. Empty for a loop, a test and the like."""
    arguments: list[Word] = field(default_factory=list)
    stdin: Word | None = None
    redirected: bool = False
    """It has a redirection other than `< file` or one that only tidies stderr."""


@dataclass(slots=True)
class Pipeline:
    commands: list[Command]
    start: int
    end: int
    then: str = ";"
    """The operator that follows. A line end counts as `;`."""


@dataclass(slots=True)
class Script:
    source: bytes
    pipelines: list[Pipeline] = field(default_factory=list)
    final_comment: str = ""
    has_heredoc: bool = False
    has_function: bool = False
    nested: set[str] = field(default_factory=set)
    """The programs inside loops, conditions, subshells and substitutions."""

    def text(self, start: int, end: int | None = None) -> str:
        return _decode(self.source[start:end])


def parse(line: str) -> Script | None:
    """The pipelines in `line`, or None if it is not valid bash."""
    source = line.encode(errors="surrogatepass")
    tree = _tree(source)
    if tree is None or tree.root_node.has_error:
        return None
    reader = _Reader(source)
    # No node is kept once it is read: nodes hold their children, and a deep chain of them would
    # be freed recursively.
    pending = tree.root_node.children[::-1]
    if len(pending) == 1 and pending[0].type == "subshell":
        # Parentheses around the whole line change nothing.
        reader.script.source = source[: pending[0].end_byte - 1].replace(b"(", b" ", 1)
        pending = pending[0].children[-2:0:-1]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind in _GROUPS:
            pending += node.children[::-1]
        else:
            reader.read(node, kind)
    return reader.script


def program(written: str) -> str:
    """`/usr/bin/cat` is `cat`, but `./cat` or `scripts/find` is the project's own program."""
    system = _SYSTEM_PROGRAM.fullmatch(written) if written.startswith("/") else None
    return system[1] if system else written


def _tree(source: bytes) -> Tree | None:
    """The grammar's reading of `source`, unless that would take more than linear time."""
    # To bash, anything outside ASCII is just part of a word. Masking it keeps offsets, and keeps
    # Unicode spaces and lone surrogates away from the grammar's C scanner.
    masked = source.translate(_ASCII)
    if len(masked) <= _SHORT:
        return _parser().parse(masked)
    budget = _REREADS * len(masked)

    def read(offset: int, _: object) -> bytes:
        nonlocal budget
        budget -= _CHUNK
        return masked[offset : offset + _CHUNK] if budget > 0 else b""

    tree = _parser().parse(read)
    return tree if budget > 0 else None


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _parser() -> Parser:
    """A parser has state, so each thread keeps its own."""
    parser: Parser | None = getattr(_threads, "parser", None)
    if parser is None:
        parser = _threads.parser = Parser(_language())
    return parser


def _decode(text: bytes) -> str:
    return text.decode(errors="surrogatepass")


class _Reader:
    """Groups tokens, given in order, into commands and pipelines."""

    def __init__(self, source: bytes) -> None:
        self.script = Script(source)
        self._source = source
        self._command: Command | None = None
        self._named = False
        self._piped = False
        self._position = 0

    def read(self, node: Node, kind: str) -> None:
        start, end = node.start_byte, node.end_byte
        if kind in _WORDS:
            self._word(node, start, end)
        elif kind in _SEPARATORS:
            if self.script.pipelines:
                self.script.pipelines[-1].then = kind
            self._command = None
        elif kind in ("|", "|&"):
            self._command, self._piped = None, True
        elif kind == "comment":
            if end >= len(self._source.rstrip()):
                self.script.final_comment = _decode(self._source[start:end])
            self._command = None
        elif kind == "file_redirect":
            self._redirect(node, start, end)
        elif kind in ("heredoc_body", "heredoc_end"):
            self.script.has_heredoc = True
            self._position = end
        else:
            command = self._extend(start, end)
            command.arguments.append(Word(_decode(self._source[start:end]), known=False))
            command.redirected |= kind in ("heredoc_start", "herestring_redirect")
            self._named = True
            self._look_inside(node)

    def _extend(self, start: int, end: int) -> Command:
        """The command that the token at `start` belongs to."""
        gap = self._source[self._position : start]
        if self._command is None or (gap != b" " and b"\n" in gap.replace(b"\\\n", b"")):
            self._command, self._named = Command(), False
            if not self._piped:
                self.script.pipelines.append(Pipeline([], start, end))
            self.script.pipelines[-1].commands.append(self._command)
            self._piped = False
        elif gap == b"\\\n":
            # A word that goes on over a line end arrives in halves.
            self._command.arguments.append(Word("\\\n", known=False))
        self._position = self.script.pipelines[-1].end = end
        return self._command

    def _word(self, node: Node, start: int, end: int) -> None:
        # A word that starts with a backslash may come with the line end before it.
        token = self._source[start:end].lstrip(b" \t\n")
        command = self._extend(end - len(token), end)
        written = _decode(token)
        word = unquote(written)
        if not word.known:
            self._look_inside(node)
        if self._named:
            command.arguments.append(word)
        elif not _ASSIGNMENT.match(written) and (name := program(word.text)) not in _WRAPPERS:
            command.name, self._named = name, True

    def _redirect(self, node: Node, start: int, end: int) -> None:
        target, *arguments = node.children_by_field_name("destination") or [node]
        end = target.end_byte
        command = self._extend(start, end)
        if self._source[start : target.start_byte].rstrip() == b"<":
            command.stdin = unquote(_decode(self._source[target.start_byte : end]))
        elif not _STDERR_ONLY.fullmatch(self._source, start, end):
            command.redirected = True
        for argument in arguments:
            self._word(argument, argument.start_byte, argument.end_byte)

    def _look_inside(self, outer: Node) -> None:
        for node in _descendants(outer):
            if node.type == "command_name":
                # A name that holds commands is computed, and reading each would be quadratic.
                if node.descendant_count > _NAME_NODES:
                    continue
                written = _decode(self._source[node.start_byte : node.end_byte])
                self.script.nested.add(program(unquote(written).text))
            elif node.type == "function_definition":
                self.script.has_function = True


def _descendants(outer: Node) -> Iterator[Node]:
    cursor = outer.walk()
    while True:
        if node := cursor.node:
            yield node
        if not cursor.goto_first_child():
            while not cursor.goto_next_sibling():
                if not cursor.goto_parent():
                    return
