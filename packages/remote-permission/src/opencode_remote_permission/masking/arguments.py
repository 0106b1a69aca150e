"""Secrets by their place among a command's words."""

import re
from collections.abc import Iterator, Sequence

from .values import Label, Span, fits, label_of

_SQL_CLIENTS = ("mysql", "mysqldump", "mysqladmin", "mysqlimport", "mariadb", "mariadb-dump")
_PASSWORD_OPTIONS = {
    **dict.fromkeys(_SQL_CLIENTS, ("-p",)),
    **dict.fromkeys(("mongo", "mongosh", "mongodump", "mongorestore", "mongoexport"), ("-p",)),
    **dict.fromkeys(("sshpass", "login", "7z", "7za", "rar", "unrar", "cqlsh"), ("-p",)),
    **dict.fromkeys(("zip", "unzip", "sqlcmd", "bcp", "ipmitool"), ("-P",)),
    **dict.fromkeys(("mosquitto_pub", "mosquitto_sub"), ("-P",)),
    **dict.fromkeys(("redis-cli", "valkey-cli"), ("-a",)),
    **dict.fromkeys(("ldapsearch", "ldapadd", "ldapmodify", "ldapwhoami"), ("-w",)),
    "ssh-keygen": ("-N", "-P"),
    "openssl": ("-k", "-K"),
    "gh": ("-b", "--body"),
    "az": ("--value",),
    "aws": ("--secret-string",),
    "security": ("-w", "-p"),
}
_ONLY_ATTACHED = (*_SQL_CLIENTS, "7z", "7za", "rar", "unrar")
"""After these, and after `_PROMPTS`, an option that stands alone asks at the terminal."""
_PROMPTS = (*_SQL_CLIENTS, "psql", "pg_dump", "pg_restore")
_STORES = ("gh", "az", "aws")
"""Their options hold a secret only in the subcommands that store one."""
_USER_OPTIONS = ("-u", "-U", "--user", "--proxy-user", "-a", "--auth", "--creds")
_TAKE_USERS = ("curl", "http", "https", "xh", "smbclient", "skopeo", "podman")
_SETS = ("set", "add", "setenv", "set-secret", "config:set")
_USER = re.compile(r"""['"]?[\w.@\\/$-]{0,100}[:%]""")
_ASSIGNED = re.compile(r"""['"]?(?:--[\w-]{1,40}=['"]?(?=[\w.-]+=[^=]))?([\w.-]{1,100})=""")
_NEXT_PAIR = re.compile(r"[,&;][\w.-]{1,100}=(?!=|$)")
_PIECE = re.compile(r"""(?:[^\s'";&|<>()`]++|'[^'\n]*+'|"[^"\n]*+")++|[;&|\n]""")
HINT = re.compile(
    r" --?(?:[pPuUawNkK]|[\w.-]{0,40}(?:pass|secret|token|key|auth|user|cred))"
    r"| set |secretsmanager|htpasswd"
)
"""A line without this has no secret among its options."""


def unquoted(text: str, start: int, end: int) -> Span:
    """The value without the quotes around it, or the one that closes its word."""
    if text.startswith("$'", start, end):
        start += 1
    if end - start > 1 and text[end - 1] in "'\"":
        if text[start] == text[end - 1]:
            return start + 1, end - 1
        if text.count(text[end - 1], start, end) == 1:
            return start, end - 1
    return start, end


def in_line(text: str, start: int, end: int) -> Iterator[Span]:
    """For a command that is only quoted: in a script's diff, in prose, or for `ssh`."""
    words: list[Span] = []
    for piece in _PIECE.finditer(text, start, end):
        if piece[0] in ";&|\n":
            yield from in_words(text, words, assignments=False)
            words = []
        else:
            words.append(piece.span())
    yield from in_words(text, words, assignments=False)


def in_words(text: str, words: Sequence[Span], *, assignments: bool = True) -> Iterator[Span]:
    """Any word may be the program, as it is in `docker exec db mysql`."""
    program, previous, is_setting = "", "", False
    of_secrets = any(text.startswith(("secret ", "secretsmanager "), start) for start, _ in words)
    for index, (start, end) in enumerate(words):
        word = text[start:end]
        label: Label | None = None
        options = _PASSWORD_OPTIONS.get(program, ())
        if program in _STORES and not of_secrets:
            options = ()
        if word[:2] in options and len(word) > 2:
            label, start = "password", start + 2
        elif previous in options and program not in _ONLY_ATTACHED:
            label = "password"
        elif program in _TAKE_USERS and (offset := _past_user(previous, word)):
            label, start = "password", start + offset
        elif program == "openssl" and word.lstrip("'\"").startswith("pass:"):
            label, start = "password", start + word.index(":") + 1
        elif program == "htpasswd" and index == len(words) - 1 and index > 3:
            label = "password"
        elif previous.startswith("-") and "=" not in previous and label_of(previous):
            label = None if program in _PROMPTS or word.startswith("-") else label_of(previous)
        elif "=" in word and (named := _ASSIGNED.match(word)):
            if assignments or word.startswith("-"):
                label, start = label_of(named[1]), start + named.end()
        elif is_setting and "=" not in previous and not word.startswith("-"):
            label = label_of(previous) if previous != "secret" else None
        if label:
            start, end = unquoted(text, start, end)
            if "=" in word and (pair := _NEXT_PAIR.search(text, start, end)):
                end = pair.start()
            if fits(label, text[start:end]):
                yield start, end
            if program == "sshpass":  # the next `-p` is ssh's port
                program = ""
        elif (name := word.rpartition("/")[2]) in _PROGRAMS:
            program = name
        previous, is_setting = word, is_setting or word in _SETS


def _past_user(previous: str, word: str) -> int:
    """Where the password starts in `-u name:password`, or 0."""
    option = next((each for each in ("--user=", "-u") if word.startswith(each)), "")
    found = _USER.match(word, len(option)) if option or previous in _USER_OPTIONS else None
    return found.end() if found else 0


_PROGRAMS = frozenset({*_PASSWORD_OPTIONS, *_PROMPTS, *_TAKE_USERS, "htpasswd"})
