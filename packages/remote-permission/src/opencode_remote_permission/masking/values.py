"""Whether a name calls for a secret, and whether a value can be one."""

import functools
import re
from typing import Literal

Span = tuple[int, int]
Label = Literal["password", "secret", "key"]
"""What a name promises. A `key` is often no secret, so its value must look random."""

MAX_VALUE_CHARS = 4096
_JUDGED_CHARS = 256
STEMS = "pass|pw|secret|token|key|auth|cred|salt|pepper|sig|cookie|session|pat|pin|bearer|sessid"
"""Every name that has a label holds one of these."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_QUALIFIERS = "prod|production|staging|dev|test|live|old|new|value|base|b|hex|hash|data|plain"
_LABELS: dict[Label, str] = {
    "password": r"pass_?(?:word|wd|phrase|code)|(?:\b|_|ssh|db|store|key|require)pass|_pwd?",
    "secret": r"secrets?|token|(?:api|access|secret|private|master|encryption|signing|account"
    r"|license|app|auth|shared)_?key|credentials?|cli_auth|masterauth",
    "key": r"key|(?:\b|_)(?:auth|authorization|pwd?|pat|salt|pepper|sig|signature|cookie|creds"
    r"|session|session_?id|bearer)|sessid",
}
_ENDINGS = {
    label: re.compile(rf"(?:{ending})(?:_(?:{_QUALIFIERS}))*$") for label, ending in _LABELS.items()
}
_NOT_SECRET = re.compile(
    r"^(?:no|ask|with|use|skip|show|prompt|is|has)_|ask_pass"
    r"|(?:public|pub|publishable|cache|idempotency|page|next|continuation|partition|object|gpg|ssh)"
    r"_?(?:key|token)$"
)
_KEYWORD = re.compile(
    r"true|false|yes|no|on|off|none|null|nil|undefined|required|optional|enabled|disabled|always"
    r"|never|auto|default|include|omit|same-origin|inherit|read|write|str|string|bool|boolean|int"
    r"|stdin|prompt|bearer|basic|[\d.]{1,3}|[\W_x]*|(?:your|my)[_ -][a-z_ -]+",
    re.I,
)
_REFERENCE = re.compile(
    r"^(?:\$[A-Za-z_]\w*(?:$|[/:$.-])|%\w+%$|[<\[{].*[>\]}]$|-{1,2}[a-z][a-z-]*(?:$|=)|\\"
    r"|[~.]{1,2}/|@?/[a-z._-]+(?:/|$)|[A-Z]:\\|(?:env|file|id|arn):|id=|![A-Z][a-z]+$|[*&][a-z_-]+$)"
    r"|\{\{|[$#]\{|\{\w*\}|%[sd]\b|%\(|%\d*\.\d*f|&#?\w{2,4};|://|\.\.\.|\$[A-Z]+_[A-Z]"
)
_HOST_OR_ATTRIBUTE = re.compile(
    r"(?:(?:[a-z0-9_-]+\.)+[a-z_]{2,}|\d+(?:\.\d+){3,})(?::\d+)?(?:/.*)?"
    r"|[A-Za-z_]+(?:\.[A-Za-z_]+\d{0,2})+|[a-z_.-]+(?:/[a-z_.-]+)+(?:\.\w+)?"
    r"|[\w.-]+@[\w.-]+:[/~].*"
    r"|[\w:./-]+\.(?:pem|key|crt|p12|jks|json|ya?ml|txt|csv|gz|zip|png|jpg|pdf|log|sh|py|js)"
)
_NAME = re.compile(r"[A-Za-z_ .:/@$#-]+")
_CLASS_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_ABOUT_SECRETS = re.compile(r"pass|secret|token|key|pwd", re.I)


@functools.lru_cache(maxsize=1024)
def label_of(name: str) -> Label | None:
    """The last word decides, so `TOKEN_URL` and `PASSWORD_COMMAND` have no label."""
    words = "_".join(_WORD.findall(name[-100:])).lower()
    if _NOT_SECRET.search(words):
        return None
    return next((label for label, ending in _ENDINGS.items() if ending.search(words)), None)


def looks_random(value: str, shortest: int = 12) -> bool:
    """Whether letters, digits and cases alternate more often than they do in names."""
    if len(value) < shortest or " " in value:
        return False
    value = value[:_JUDGED_CHARS]
    runs = _CLASS_RUN.findall(value)
    words = sum(len(run) for run in runs if len(run) > 3 and run.isalpha())
    mixed = any(map(str.isdigit, runs)) or len(runs) >= 10
    return mixed and len(runs) >= 5 and words < 0.65 * len(value)


def is_literal(value: str) -> bool:
    """Whether it is not a setting, a placeholder, a reference, a host or a path."""
    return 0 < len(value) <= MAX_VALUE_CHARS and not (
        _KEYWORD.fullmatch(value)
        or _REFERENCE.search(value, 0, _JUDGED_CHARS)
        or _HOST_OR_ATTRIBUTE.fullmatch(value)
    )


def fits(label: Label | None, value: str) -> bool:
    """For a place that holds nothing but data, such as a variable or an option."""
    return label is not None and is_literal(value) and (label != "key" or looks_random(value))


def fits_in_code(label: Label | None, value: str) -> bool:
    """For a string in a program, where `token = "comma"` and `password: "Required"` are usual."""
    if not fits(label, value) or not value.isascii():
        return False
    if label == "password" and _NAME.fullmatch(value):
        plain = value.islower() and value.count(" ") in (0, 3, 4, 5)
        return looks_random(value) or (
            plain and len(value) > 5 and not _ABOUT_SECRETS.search(value)
        )
    if " " in value:
        return False
    if label == "password":
        return len(value) > 3
    return looks_random(value) or (len(value) > 7 and is_distinctive(value))


def is_distinctive(value: str) -> bool:
    """Whether it is unlikely to be a word or a name as well."""
    return len(value) > 5 and (
        looks_random(value) or (not _NAME.fullmatch(value) and any(map(str.isdigit, value)))
    )
