"""The paths that a piece of code plainly names."""

import re
from collections.abc import Iterator

from .touches import Touch

_STRING = re.compile(r"""(["'`])([^"'`\n]{1,4096}+)(?=\1)""")
_FRAGMENT = re.compile(r"""[^\s;&|<>()`'"=,]++""")
_OPENED_TO_WRITE = re.compile(r""".(,\s*(mode=)?["'][wax]b?\+?["']|\)\.write_(text|bytes))""")
_WRITERS = ("writeFileSync(", "appendFileSync(", "rmSync(", "rmtree(", "os.remove(", "unlink(")
_RUNNERS = ("system(", "popen(", "exec(", "execSync(", "run(", "call(", "check_output(")


def in_code(code: str) -> Iterator[Touch]:
    """A path is a whole string: `open("secrets/a")`, but not `import secrets` or a sentence."""
    for found in _STRING.finditer(code):
        text, start, end = found[2], found.start(), found.end()
        is_key = code.endswith(("[", ".get("), 0, start) or code.startswith(":", end + 1)
        if code.endswith(_RUNNERS, 0, start):
            yield from in_script(text)
        elif _OPENED_TO_WRITE.match(code, end) or code.endswith(_WRITERS, 0, start):
            yield Touch(text, "write")
        elif "/" in text or "." in text or not is_key:
            yield Touch(text.lstrip("<>"), "name")  # Perl puts the mode in the string


def in_script(script: str) -> Iterator[Touch]:
    """For a shell script that the parser has not read."""
    return (Touch(found[0], "name") for found in _FRAGMENT.finditer(script))
