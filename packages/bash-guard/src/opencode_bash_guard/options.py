"""What a user may set."""

import re
from functools import cached_property
from typing import Literal

from pydantic import field_validator

from opencode_hook_protocol import Options

BUILT_IN = {
    "cat": ("read", "grep"),
    "cd": ("shell",),
    "find": ("glob", "grep"),
    "grep": ("grep",),
    "rg": ("grep", "glob"),
    "sed": ("edit", "read"),
}
"""The built-in rules, and the tools that each points to."""

_ALIASES = {"egrep": "grep", "fgrep": "grep"}


def rule_for(name: str) -> str:
    return _ALIASES.get(name, name)


class BashGuardOptions(Options):
    mode: Literal["block", "warn", "strict"] = "block"
    rules: dict[str, str | bool] = {}  # noqa: RUF012 - pydantic copies defaults
    """Advice for a command's name, or false to switch its rule off."""

    @field_validator("rules", mode="before")
    @classmethod
    def _check_rules(cls, rules: object) -> object:
        for name, rule in rules.items() if isinstance(rules, dict) else ():
            if not re.fullmatch(r"\w[\w.+-]*", str(name)):
                raise ValueError(f'"{name}" is not the bare name of a command, such as "pip"')
            has_advice = isinstance(rule, str) and rule.strip()
            if not (has_advice or rule is False or (rule is True and rule_for(name) in BUILT_IN)):
                raise ValueError(f'"{name}" needs advice to give, such as "Use uv.", or false')
        return rules

    @cached_property
    def names(self) -> frozenset[str]:
        """The commands that have a rule in force."""
        return frozenset(
            name
            for name in (*BUILT_IN, *_ALIASES, *self.rules)
            if self.rules.get(name, self.rules.get(rule_for(name), True))
        )

    @cached_property
    def added(self) -> frozenset[str]:
        """The commands that only the user has a rule for."""
        return frozenset(name for name in self.names if rule_for(name) not in BUILT_IN)

    @cached_property
    def mention(self) -> re.Pattern[str]:
        """Finds any of `names` in text. Text without one is not worth parsing."""
        names = "|".join(map(re.escape, sorted(self.names))) or "(?!)"
        return re.compile(rf"\b(?:{names})(?![\w.-])")

    def note(self, name: str) -> str:
        """The user's own words about a command."""
        rule = self.rules.get(name, self.rules.get(rule_for(name)))
        return rule if isinstance(rule, str) else ""
