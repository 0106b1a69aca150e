"""Whether a text is valid bash, in the judgement of tree-sitter-bash.

Only that judgement is taken from it. Its tree has no error where it hides a command, as in
``${x:-`a`}`` and `${x#$(a)}`, joins two lines or two substitutions, or ends a here-document early.
"""

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Parser

MAX_LENGTH = 65_536
"""tree-sitter holds the GIL, so it is given no more characters than this."""
MAX_PIPES = 512
"""Its time and memory grow with the square of a pipeline's length, and it may join lines."""

_ASCII = bytes(range(128)) + b"x" * 128
# On some broken input the scanner reads the rest of the text again at every token. Past _SHORT
# bytes it is handed the text in chunks, and cut off once it has read it all _REREADS times.
_SHORT, _CHUNK, _REREADS = 512, 256, 16
_threads = threading.local()


def is_too_long(text: str) -> bool:
    return len(text) > MAX_LENGTH or text.count("|") - 2 * text.count("||") > MAX_PIPES


def is_valid(text: str) -> bool:
    """False also if finding out would take more than linear time."""
    # To bash, anything outside ASCII is just part of a word. Masking it keeps Unicode spaces and
    # lone surrogates away from the grammar's C scanner.
    masked = text.encode(errors="surrogatepass").translate(_ASCII)
    if len(masked) <= _SHORT:
        return not _parser().parse(masked).root_node.has_error
    budget = _REREADS * len(masked)

    def read(offset: int, _: object) -> bytes:
        nonlocal budget
        budget -= _CHUNK
        return masked[offset : offset + _CHUNK] if budget > 0 else b""

    tree = _parser().parse(read)
    return budget > 0 and not tree.root_node.has_error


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
