"""Evaluates `find`'s expression, to tell which files each of its actions gets."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .arguments import whole_number
from .patterns import matches
from .touches import Choice, Descent, Item, TooLarge, Touch

MOST_NESTING = 64
RUNS = ("-exec", "-execdir", "-ok", "-okdir")
PRINTS = ("-print", "-print0", "-printf", "-ls")
_SAVES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_ALWAYS_TRUE = (
    *("-true", "-prune", "-maxdepth", "-mindepth", "-depth", "-xdev", "-follow"),
    *PRINTS,
    *_SAVES,
)
_VALUED = re.compile(
    r"-(i?(l?name|path|wholename|regex)|x?type|m(ax|in)depth|[acm](time|min)|[ac]?newer\w*|size"
    r"|perm|user|group|[ug]id|links|inum|samefile|fstype|regextype|printf|fprint0?|fls)"
)
_LEAVE_OUT = "`-path {shown} -prune -o` before the tests, and `-print` after if there is no action"


class Node(NamedTuple):
    """A test or an action with its words, or `!`, `-a`, `-o` or `,` with what it joins."""

    name: str
    words: tuple[str, ...] = ()
    children: tuple["Node", ...] = ()


class Find:
    def __init__(self, words: list[str]) -> None:
        self._pending = words[::-1]
        self._follows = "-follow" in words
        while self._next() in ("-H", "-L", "-P", "-E"):
            self._follows |= self._pending.pop() == "-L"
        self.roots: list[str] = []
        while self._pending and not self._next().startswith(("-", "(", "!")):
            self.roots.append(self._pending.pop())
        self.roots = self.roots or ["."]
        self._leaves: list[Node] = []
        self._tree = self._joined(",", 0)
        if not self.actions(*RUNS, *PRINTS, *_SAVES, "-delete"):
            self._leaves.append(Node("-print"))
            self._tree = Node("-a", children=(self._tree, self._leaves[-1]))
        self._prunes = not self.actions("-depth", "-delete")
        self._least, self._most = self._depth("-mindepth"), self._depth("-maxdepth")

    def actions(self, *names: str) -> list[Node]:
        return [leaf for leaf in self._leaves if leaf.name in names]

    def descent(self, actions: list[Node]) -> Descent:
        """The files that one of these actions may get."""

        def sieve(item: Item) -> Choice:
            depth = len(item.below)
            met: list[tuple[Node, bool]] = []
            if depth >= (self._least or 0):
                _evaluate(self._tree, item, True, met)
            pruned = self._prunes and (Node("-prune"), True) in met
            enters = not pruned and (self._most is None or depth < self._most)
            return Choice(any(node is action for node, _ in met for action in actions), enters)

        leave_out = _LEAVE_OUT if self._prunes else "`-not -path {shown}'*'` before the tests"
        return Descent(sieve, self._follows, leave_out)

    def _depth(self, option: str) -> int | None:
        given = [word for leaf in self.actions(option) for word in leaf.words]
        return whole_number(given[-1]) if given else None

    def _next(self) -> str:
        return self._pending[-1] if self._pending else ""

    def _joined(self, operator: str, nesting: int) -> Node:
        children = []
        while True:
            children.append(self._joined("-o", nesting) if operator == "," else self._all(nesting))
            if self._next() not in (("-o", "-or") if operator == "-o" else (",",)):
                return Node(operator, children=tuple(children))
            self._pending.pop()

    def _all(self, nesting: int) -> Node:
        children = []
        while self._pending and self._next() not in ("-o", "-or", ",", ")"):
            children.append(self._one(nesting))
        return Node("-a", children=tuple(children))

    def _one(self, nesting: int) -> Node:
        if nesting > MOST_NESTING:
            raise TooLarge
        name = self._pending.pop() if self._pending else ""
        if name in ("!", "-not"):
            return Node("!", children=(self._one(nesting + 1),))
        if name in ("-a", "-and"):
            return Node("-true")
        if name == "(":
            inner = self._joined(",", nesting + 1)
            del self._pending[-1:]
            return inner
        words: list[str] = []
        if name in RUNS:
            while (
                self._pending and self._next() != ";" and [*words[-1:], self._next()] != ["{}", "+"]
            ):
                words.append(self._pending.pop())
            del self._pending[-1:]
        else:
            count = 2 if name == "-fprintf" else int(bool(_VALUED.fullmatch(name)))
            words = [self._pending.pop() for _ in range(min(count, len(self._pending)))]
        self._leaves.append(Node(name, tuple(words)))
        return self._leaves[-1]


def _evaluate(node: Node, item: Item, surely: bool, met: list[tuple[Node, bool]]) -> bool | None:
    """None if it cannot be told. `met` gets what may be evaluated, and whether it surely is."""
    if node.name == "!":
        value = _evaluate(node.children[0], item, surely, met)
        return None if value is None else not value
    if node.name == ",":
        return [_evaluate(child, item, surely, met) for child in node.children][-1]
    if node.name in ("-a", "-o"):
        decisive, doubt = node.name == "-o", False
        for child in node.children:
            value = _evaluate(child, item, surely and not doubt, met)
            if value is decisive:
                return decisive
            doubt |= value is None
        return None if doubt else not decisive
    met.append((node, surely))
    return _test(node, item)


def _test(node: Node, item: Item) -> bool | None:
    if node.name in _ALWAYS_TRUE:
        return True
    if not node.words or "\\" in node.words[0]:
        return None
    if node.name == "-type":
        return item.type in node.words[0].split(",")
    if node.name in ("-name", "-iname", "-path", "-ipath", "-wholename"):
        text = item.name if node.name in ("-name", "-iname") else item.shown
        fold = str.lower if node.name.startswith("-i") else str
        return matches(fold(text), [fold(node.words[0])])
    return None


def handed_on(touch: Touch, roots: list[Touch]) -> Iterator[Touch]:
    """`touch`, for each of the names that a program such as `find` gets from `roots`."""
    for root in roots:
        if root.descent is None:
            yield touch._replace(path=root.path)
        else:
            whole = touch.descent is not None
            yield Touch(root.path, touch.kind, root.descent._replace(whole=whole))


def printed_by_find(words: list[str]) -> list[Touch]:
    parsed = Find(words)
    return [Touch(root, "look", parsed.descent(parsed.actions(*PRINTS))) for root in parsed.roots]


def find(words: list[str], touches_of: Callable[[list[str]], Iterator[Touch]]) -> Iterator[Touch]:
    parsed = Find(words)

    def found(actions: list[Node]) -> list[Touch]:
        return [Touch(root, "look", parsed.descent(actions)) for root in parsed.roots if actions]

    yield from found(parsed.actions(*PRINTS, *_SAVES))
    yield from (Touch(each.words[0], "write") for each in parsed.actions(*_SAVES) if each.words)
    yield from handed_on(Touch("", "remove"), found(parsed.actions("-delete")))
    for action in parsed.actions(*RUNS):
        yield from found([action])
        for touch in touches_of(list(action.words)):
            if os.path.normpath(touch.path).startswith("{}"):
                yield from handed_on(touch, found([action]))
            else:
                yield touch
