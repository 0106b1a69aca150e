"""Options and operands, as GNU getopt tells them apart."""

from collections.abc import Sequence


class Arguments:
    """Each string of options has spaces between them."""

    def __init__(self, words: Sequence[str], valued: str = "", attached: str = "") -> None:
        """`valued` options take a value. `attached` ones take only the rest of their word."""
        self.options: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.options_before: list[int] = []
        """For each operand, how many options stand before it."""
        takes_next, takes_rest = valued.split(), f"{valued} {attached}".split()
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word.startswith("--"):
                option, equals, value = word.partition("=")
                detached = option in takes_next and not equals
                self.options.append((option, next(rest, "") if detached else value))
            elif word.startswith("-") and word != "-":
                for end, letter in enumerate(word[1:], 2):
                    option = f"-{letter}"
                    if option in takes_rest:
                        detached = option in takes_next and end == len(word)
                        self.options.append((option, next(rest, "") if detached else word[end:]))
                        break
                    self.options.append((option, ""))
            else:
                self.operands.append(word)
            missing = len(self.operands) - len(self.options_before)
            self.options_before += [len(self.options)] * missing

    def values(self, options: str) -> list[str]:
        wanted = options.split()
        return [value for option, value in self.options if option in wanted]

    def has(self, options: str) -> bool:
        return bool(self.values(options))

    def number(self, options: str) -> int | None:
        return whole_number(["", *self.values(options)][-1])


def whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None
