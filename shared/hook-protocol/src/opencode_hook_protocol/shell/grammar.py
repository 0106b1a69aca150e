"""Runs tree-sitter-bash within limits, on text that is masked where the grammar misreads it."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_LENGTH = 65_536
"""tree-sitter holds the GIL, so it is given no more than this, apart from what is blanked."""
MAX_PIPES = 512
"""Its time and memory grow with the square of a pipeline's length, and it may join lines."""

# Each mask is as long as what it hides, so that the tree's offsets are those of the text.
_MASKS = {
    # The grammar lacks `<>`, and misreads here-documents. All of these become a plain `<`.
    "<<<": "<  ",
    "<<-": "<  ",
    "<<": "< ",
    "<>": "< ",
    "&-": "&.",
    # `[` is a command like any other, and what follows `==` in a command is no pattern.
    "[ ": ". ",
    " == ": " != ",
}
# The rest become dots: to bash, an escaped character or one outside ASCII is just part of a word.
# `\'` and a line's continuation stay, since what they mean depends on where they stand.
_MASKED = re.compile(r"\\[^'\n]|[^\t\n -~]|<<[<-]?|<>|&(?<=[<>]&)-|\[(?<![^\s;&|(]\[) | == ")
# On some broken input the scanner reads the rest of the text again at every token. Past _SHORT
# bytes it is handed the text in chunks, and cut off once it has read it all _REREADS times.
_SHORT, _CHUNK, _REREADS = 512, 256, 16
_threads = threading.local()


def mask(text: str, blanked: Iterable[tuple[int, int]]) -> str:
    """The text as the grammar should see it, with spaces from each start to its end."""
    pieces: list[str] = []
    position = 0
    for start, end in (*blanked, (len(text), len(text))):
        pieces += _MASKED.sub(_mask_of, text[position:start]), " " * (end - start)
        position = end
    return "".join(pieces)


def _mask_of(found: re.Match[str]) -> str:
    return _MASKS.get(found[0]) or "." * len(found[0])


def is_too_long(masked: str, blanked: Iterable[tuple[int, int]]) -> bool:
    pipes = masked.count("|") - 2 * masked.count("||")
    return (
        len(masked) - sum(end - start for start, end in blanked) > MAX_LENGTH or pipes > MAX_PIPES
    )


def tree_of(masked: str) -> "Node | None":
    """The tree's root, or None if finding it would take more than linear time."""
    source = masked.encode()
    if len(source) <= _SHORT:
        return _parser().parse(source).root_node
    budget = _REREADS * len(source)

    def read(offset: int, _: object) -> bytes:
        nonlocal budget
        budget -= _CHUNK
        return source[offset : offset + _CHUNK] if budget > 0 else b""

    tree = _parser().parse(read)
    return tree.root_node if budget > 0 else None


def outermost(root: "Node", is_wanted: "Callable[[Node], bool]") -> "Iterator[Node]":
    """The wanted nodes below `root`, in order, without those inside them."""
    # Not by `children`: a node keeps those, and freeing a deep chain of them overflows the stack.
    cursor = root.walk()
    more = cursor.goto_first_child()
    while more and (node := cursor.node):
        if is_wanted(node):
            yield node
        elif cursor.goto_first_child():
            continue
        while more and not cursor.goto_next_sibling():
            more = cursor.goto_parent()


def _parser() -> "Parser":
    """A parser has state, so each thread keeps its own."""
    parser: Parser | None = getattr(_threads, "parser", None)
    if parser is None:
        # Imported here, so that a worker does not pay for it before the first command.
        import tree_sitter
        import tree_sitter_bash

        language = tree_sitter.Language(tree_sitter_bash.language())
        parser = _threads.parser = tree_sitter.Parser(language)
    return parser
