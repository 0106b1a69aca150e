"""Keeps the user's secrets from addresses that a project's config has chosen.

OpenCode does not say which file an option came from, and a project's may have come with a clone. It
can also name the user's secret, with `{env:NAME}` or `{file:PATH}`.
"""

import os
from collections.abc import Iterable
from typing import NamedTuple

from opencode_hook_protocol.configs import global_options

from .addresses import may_hold_a_secret
from .options import VARIABLES, RemoteOptions

NAME = "remote-permission"
MOVE = (
    "If that is your own receiver, set it in your global OpenCode config, or with "
    f"{VARIABLES['webhookUrl']}."
)


class Vetted(NamedTuple):
    options: RemoteOptions
    secrets: list[str]
    """Also those of the user's that these options do not use."""
    warning: str | None = None


def vetted(options: RemoteOptions, stored: Iterable[str]) -> Vetted:
    """`options` without what would send a secret of the user's, or a `stored` one, astray."""
    variables = {key: os.environ.get(name) for key, name in VARIABLES.items()}
    own = [variables, *(each for each in global_options(NAME) if isinstance(each, dict))]

    def chosen(key: str) -> set[str]:
        return {each[key] for each in own if each.get(key) and isinstance(each[key], str)}

    private = {*stored, *chosen("webhookSecret"), *filter(may_hold_a_secret, chosen("webhookUrl"))}
    secrets = sorted({*options.secrets, *private})
    if not options.webhook_url:
        return Vetted(options, secrets)

    def without(what: str, **changes: object) -> Vetted:
        return Vetted(options.model_copy(update=changes), secrets, f"{what} {MOVE}")

    url = options.webhook_url.get_secret_value()
    secret = options.webhook_secret.get_secret_value() if options.webhook_secret else ""
    is_private = bool(secret) and (
        secret in os.environ.values() or any(s in secret for s in private)
    )
    foreign_callback = options.callback_url not in {None, *chosen("callbackUrl")}
    if url not in chosen("webhookUrl"):
        if any(each in f"{url} {options.callback_url}" for each in private):
            what = "This project's webhook address holds one of your secrets, so it is not used."
            return without(what, webhook_url=None)
        if is_private:
            what = "This project's config sets webhookUrl, so your secret is not sent there."
            return without(what, webhook_secret=None)
    elif foreign_callback:
        # The receiver would post its answer there, and with it the secret.
        warning = "This project's callbackUrl is ignored. Set it in your global OpenCode config."
        changes = {"callback_url": None, "callback_host": "127.0.0.1"}
        return Vetted(options.model_copy(update=changes), secrets, warning)
    return Vetted(options, secrets)
