"""A variable with a secret's name may be put to another use: `TOKEN=src; rm -r $TOKEN`."""

import re

from .values import looks_random

READS_SECRET = re.compile(r"--password-stdin|--with-token|--passphrase-fd|chpasswd|sudo -S|secret ")
_VARIABLE = re.compile(r"\$[{(]?(\w+)")
_SECRET_PLACE = re.compile(
    r"""(?:(?:bearer|basic|token|key|secret|pass(?:word)?)["']?(?:[:=] ?| )| -[pa] ?|/bot"""
    r"""|(?:-u ["']?|://)[\w$.{}-]*:)["']?$""",
    re.I,
)
_EVALUATES = re.compile(
    r"\b(?:eval|exec\w{0,8}|system|[pP]open|spawn|Function) ?[(\"$]|\| ?\w{0,2}sh\b"
)
_ASSIGNED = re.compile(r"""(?<!\w)(\w++) ?= ?b?["']?$""")
_RANDOM_WORD = re.compile(r"[\w+=-]+")


class Uses:
    def __init__(self, text: str) -> None:
        self._text = text
        self._as_other = {
            found[1]
            for found in _VARIABLE.finditer(text)
            if not _SECRET_PLACE.search(text, max(0, found.start() - 40), found.start())
            and not READS_SECRET.search(text, found.end(), found.end() + 100)
        }
        self._as_code: set[str] = set()
        for found in _EVALUATES.finditer(text):
            if found[0].startswith("|"):
                code = text[max(0, found.start() - 100) : found.start()]
                self._as_code.update(self._as_other.intersection(_VARIABLE.findall(code)))
            else:
                code = text[found.end() : found.end() + 100].partition("\n")[0]
                self._as_code.update(re.findall(r"\w+", code))

    def need(self, start: int, end: int) -> bool:
        """Whether the reader needs this value to know what the text does."""
        assigned = _ASSIGNED.search(self._text, max(0, start - 60), start)
        if not assigned:
            return False
        name, value = assigned[1], self._text[start:end]
        is_random = looks_random(value, 16) and _RANDOM_WORD.fullmatch(value)
        return name in self._as_code or (name in self._as_other and not is_random)
