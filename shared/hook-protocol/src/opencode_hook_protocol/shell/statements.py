"""Groups tokens into statements: each runs up to the next separator, with its redirections."""

import re
from dataclasses import dataclass, field
from typing import cast

from .commands import Construct, Doubt, Redirection
from .expansions import Token
from .quoting import joined
from .tokens import RESERVED
from .words import Word

_SEPARATORS = frozenset({";", "&", "&&", "||", "|", "|&"})
_BEFORE_COMMANDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "{"})
"""After other keywords come the words of a head, such as a `for` list or the patterns of `case`."""
_BRACKET_BEFORE_COMMANDS = {"subshell": "(", "case": ")", "function": ")"}
_BEFORE_COMPOUND = frozenset({"!", "time", "-p", "coproc"})
_DESCRIPTOR = re.compile(r"[0-9]+|\{\w+\}")

Block = list["Statement"]


@dataclass(slots=True)
class Statement:
    start: int
    end: int
    compound: Construct | None = None
    then: str = ";"
    words: list[Word] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    """The conditions, branches or body of a compound command."""
    substitutions: list[tuple[Construct, Block]] = field(default_factory=list)


def block_of(tokens: list[Token], doubts: set[Doubt]) -> Block:
    """The statements in `tokens`. What does not fit is added to `doubts`."""
    block: Block = []
    run: list[Token] = []
    for token in tokens:
        if _redirects(token) or (token.kind in ("word", "compound") and not _is_missed(token, run)):
            run.append(token)
            continue
        if token.text != "\n" and not (run and token.text in _SEPARATORS):
            doubts.add("syntax")
        if run:
            block.append(_statement(run, doubts))
            block[-1].then, run = token.text if token.text in _SEPARATORS else ";", []
    return [*block, _statement(run, doubts)] if run else block


def _is_missed(token: Token, run: list[Token]) -> bool:
    """Whether it is a keyword that the tree has taken for a word, as it does after `time`."""
    return (
        len(run) <= len(_BEFORE_COMPOUND)
        and all(_plain(each) in _BEFORE_COMPOUND for each in run)
        and _plain(token) in RESERVED
    )


def _plain(token: Token) -> str:
    """The text of a word, or nothing if it has quotes."""
    return "" if any(part.quote for part in token.parts) else "".join(p.text for p in token.parts)


def _redirects(token: Token) -> bool:
    return token.kind == "operator" and ("<" in token.text or ">" in token.text)


def _statement(tokens: list[Token], doubts: set[Doubt]) -> Statement:
    statement = Statement(tokens[0].start, tokens[-1].end)
    pending, descriptor = tokens[::-1], ""
    while pending:
        token = pending.pop()
        if token.kind == "compound":
            if statement.compound or any(w.text not in _BEFORE_COMPOUND for w in statement.words):
                doubts.add("syntax")
            else:
                statement.words.clear()
            _compound(statement, token, doubts)
        elif token.kind == "operator":
            _redirection(statement, token, descriptor, pending, doubts)
            descriptor = ""
        elif token.touches_arrow and _DESCRIPTOR.fullmatch(_plain(token)) and pending:
            descriptor = _plain(token)
        else:
            if statement.compound:
                doubts.add("syntax")
            statement.words.append(_word(statement, token, "substitution", doubts))
    return statement


def _word(statement: Statement, token: Token, inside: Construct, doubts: set[Doubt]) -> Word:
    for tokens in token.inside:
        statement.substitutions.append((inside, block_of(tokens, doubts)))
    text = "".join([part.text for part in token.parts])
    return Word(text, joined(token.parts), token.start, token.end)


def _redirection(
    statement: Statement, operator: Token, descriptor: str, pending: list[Token], doubts: set[Doubt]
) -> None:
    if not pending or pending[-1].kind != "word":
        doubts.add("syntax")
        return
    target = _word(statement, pending.pop(), "substitution", doubts)
    if operator.text.endswith("&") and target.text.startswith("-") and target.text != "-":
        doubts.add("syntax")  # bash starts a new word after `>&-`
    body = _word(statement, operator.body, "heredoc", doubts) if operator.body else None
    statement.redirections.append(Redirection(operator.text, descriptor, target, body))


def _compound(statement: Statement, compound: Token, doubts: set[Doubt]) -> None:
    statement.compound = cast(Construct, compound.text)
    sections: list[tuple[str, list[Token]]] = [("", [])]
    for token in compound.inside[0]:
        if token.kind == "keyword":
            sections.append((token.text, []))
        else:
            sections[-1][1].append(token)
    for keyword, tokens in sections:
        if keyword in _BEFORE_COMMANDS or keyword == _BRACKET_BEFORE_COMMANDS.get(compound.text):
            statement.blocks.append(block_of(tokens, doubts))
        else:
            _head(statement, tokens, doubts)


def _head(statement: Statement, tokens: list[Token], doubts: set[Doubt]) -> None:
    for index, token in enumerate(tokens):
        if token.kind == "compound":  # the body of `function f { a; }`
            statement.blocks.append(block_of(tokens[index:], doubts))
            return
        if token.kind != "word":
            continue
        word = _word(statement, token, "substitution", doubts)
        # The tree has run past the end of a head if more words follow that.
        if word.text in ("]]", "esac") or (
            index and tokens[index - 1].text in (";", "\n") and statement.compound == "loop"
        ):
            doubts.add("syntax")
        if word.parts:  # `((...))` has none
            statement.words.append(word)
        elif statement.compound == "loop":
            statement.blocks.append([Statement(token.start, token.end, "arithmetic")])
