"""The channels that `setup` made, with their secrets."""

import json
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, SecretStr, field_validator

from opencode_hook_protocol import Options, PluginError, jsonc
from opencode_hook_protocol.files import write_atomically
from opencode_hook_protocol.paths import xdg_home

from .addresses import check_url

LIBRARIES = {"slack": "slack_sdk", "discord": "hikari"}
Id = Annotated[str, Field(pattern=r"^[\w@-]+$", coerce_numbers_to_str=True)]


def _check_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[A-Za-z0-9_.:=-]+", token.get_secret_value()):
        raise ValueError("that is not a token; copy it again, with nothing around it")
    return token


Token = Annotated[SecretStr, AfterValidator(_check_token)]


class ChannelSettings(Options):
    server: str

    @property
    def destination(self) -> str:
        """Where on the server the cards go. It may be a secret."""
        raise NotImplementedError


class NtfySettings(ChannelSettings):
    topic: Token
    reply_topic: Token
    token: Token | None = None

    @property
    def destination(self) -> str:
        return self.topic.get_secret_value()


class ChatSettings(ChannelSettings):
    approvers: tuple[Id, ...] = Field((), validate_default=True)

    @field_validator("approvers")
    @classmethod
    def _somebody(cls, approvers: tuple[str, ...]) -> tuple[str, ...]:
        if not approvers:
            raise ValueError("a channel needs the user id of at least one approver")
        return approvers


class SlackSettings(ChatSettings):
    server: str = "https://slack.com/api"
    app_token: Token
    bot_token: Token
    channel: Id

    @property
    def destination(self) -> str:
        return self.channel


class DiscordSettings(ChatSettings):
    server: str = "https://discord.com/api/v10"
    token: Token
    channel: Id

    @property
    def destination(self) -> str:
        return self.channel


class TelegramSettings(ChatSettings):
    server: str = "https://api.telegram.org"
    token: Token
    chat: Id

    @property
    def destination(self) -> str:
        return self.chat


class Store(Options):
    version: Literal[1] = 1
    ntfy: NtfySettings | None = None
    slack: SlackSettings | None = None
    discord: DiscordSettings | None = None
    telegram: TelegramSettings | None = None

    @property
    def channels(self) -> dict[str, ChannelSettings]:
        return {name: value for name, value in self if isinstance(value, ChannelSettings)}


def secrets_in(model: BaseModel) -> Iterator[str]:
    for _, value in model:
        if isinstance(value, SecretStr) and value:
            yield value.get_secret_value()
        elif isinstance(value, BaseModel):
            yield from secrets_in(value)


def path() -> Path:
    """Outside OpenCode's config folder, which people sync."""
    return xdg_home("config") / "opencode-remote-permission" / "channels.json"


def load() -> Store:
    try:
        return Store.parse(jsonc.read(path()))
    except FileNotFoundError:
        return Store()
    except jsonc.JsoncError:
        raise
    except (PluginError, OSError) as error:
        raise PluginError(f"{path()}: {error}") from None


def check_library(channel: str) -> None:
    if channel in LIBRARIES and not find_spec(LIBRARIES[channel]):
        raise PluginError(
            f"{channel} needs a library: install this package again, with [{channel}]"
        )


def usable(*, insecure: bool) -> Store:
    """The store, once every channel in it is known to be fit for use."""
    stored = load()
    for name, settings in stored.channels.items():
        check_library(name)
        try:
            check_url(settings.server, f"the {name} server", insecure=insecure)
        except ValueError as error:
            raise PluginError(f"{path()}: {error}") from None
    return stored


def save(store: Store) -> None:
    data = store.model_dump(by_alias=True, exclude_none=True)
    text = json.dumps(data, indent=2, default=SecretStr.get_secret_value)
    write_atomically(path(), f"{text}\n".encode(), private=True)
