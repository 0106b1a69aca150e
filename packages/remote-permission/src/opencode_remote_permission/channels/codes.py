"""Short codes, by which a message that replies to nothing says which card it is for."""

import re

LETTERS, DIGITS = "abcdefghjkmnpqrstuvwxyz", "23456789"
"""None that looks like another. They alternate, so that no word or number is taken for a code."""
_LEADING = re.compile(rf"\s*((?:[{LETTERS}][{DIGITS}]){{2}})(?:[\s:,]+|$)", re.I | re.A)


def code_of(key: str) -> str:
    number, code = int(key, 16), ""
    for alphabet in (LETTERS, DIGITS) * 2:
        number, index = divmod(number, len(alphabet))
        code += alphabet[index]
    return code


def split_code(text: str) -> tuple[str, str]:
    """The code that `text` starts with, if any, and the rest."""
    found = _LEADING.match(text)
    return (found[1].lower(), text[found.end() :]) if found else ("", text)
