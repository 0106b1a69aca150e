"""The plugin's options, and the environment variables that stand in for four of them."""

import base64
import os
from typing import Any, Literal, Self, get_args

from pydantic import Field, SecretStr, field_validator, model_validator

from opencode_hook_protocol import Options

from .addresses import check_url, is_loopback, may_hold_a_secret
from .rules import Rule

Kind = Literal["permission", "question", "finished", "failed"]
DAY_MS = 24 * 60 * 60 * 1000
VARIABLES = {
    "webhookUrl": "OPENCODE_PERMISSION_WEBHOOK_URL",
    "webhookSecret": "OPENCODE_PERMISSION_WEBHOOK_SECRET",
    "timeoutMs": "OPENCODE_PERMISSION_TIMEOUT_MS",
    "timeoutAction": "OPENCODE_PERMISSION_TIMEOUT_ACTION",
}


def signing_key(secret: str) -> bytes | None:
    """The Standard Webhooks key in a `whsec_` secret."""
    if not secret.startswith("whsec_"):
        return None
    encoded = secret.removeprefix("whsec_").rstrip("=")
    return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)


class RemoteOptions(Options):
    webhook_url: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    timeout_ms: int = Field(60_000, gt=0, le=DAY_MS)
    timeout_action: Literal["deny", "allow", "ask"] = "deny"
    question_timeout_ms: int | None = Field(None, gt=0, le=DAY_MS)
    delay_ms: int = Field(0, ge=0, le=DAY_MS // 24)
    local_prompt: bool = True
    events: tuple[Kind, ...] = get_args(Kind)
    webhook_events: tuple[Kind, ...] = ("permission",)
    rules: tuple[Rule, ...] = ()
    callback_host: str = "127.0.0.1"
    callback_port: int = Field(0, ge=0, le=65_000)
    callback_url: str | None = None
    allow_insecure_http: bool = False

    @property
    def secrets(self) -> list[str]:
        url, secret = (
            value.get_secret_value() if value else ""
            for value in (self.webhook_url, self.webhook_secret)
        )
        return list(filter(None, [url if may_hold_a_secret(url) else "", secret]))

    @property
    def timeout_is_set(self) -> bool:
        """By the user, in an option or a variable, even if to the default's value."""
        return bool({"timeout_ms", "timeout_action"} & self.model_fields_set)

    @model_validator(mode="before")
    @classmethod
    def _with_environment(cls, given: Any) -> Any:
        found = {key: os.environ[name] for key, name in VARIABLES.items() if os.environ.get(name)}
        return found | given if isinstance(given, dict) else given

    @field_validator("webhook_secret")
    @classmethod
    def _check_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        text = secret.get_secret_value() if secret else ""
        if not (text.isascii() and text.isprintable() and text == text.strip()):
            raise ValueError("a secret is printable ASCII, with no space or line end around it")
        try:
            signing_key(text)
        except ValueError:
            raise ValueError("what follows whsec_ must be base64") from None
        return secret

    @model_validator(mode="after")
    def _check_addresses(self) -> Self:
        insecure = self.allow_insecure_http
        if self.webhook_url:
            check_url(self.webhook_url.get_secret_value(), "webhookUrl", insecure=insecure)
        if self.callback_url:
            check_url(self.callback_url.replace("{port}", "1"), "callbackUrl", insecure=insecure)
        elif not is_loopback(self.callback_host):
            raise ValueError("a callbackHost beyond loopback needs callbackUrl, its public address")
        return self
