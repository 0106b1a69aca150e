"""The channels that `setup` made, with their secrets."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, SecretStr

from opencode_hook_protocol import Options, PluginError, jsonc


class NtfySettings(Options):
    server: str
    topic: SecretStr
    reply_topic: SecretStr
    token: SecretStr | None = None


class Store(Options):
    version: Literal[1] = 1
    ntfy: NtfySettings | None = None

    @property
    def channels(self) -> dict[str, Options]:
        return {name: value for name, value in self if isinstance(value, Options)}


def secrets_in(model: BaseModel) -> Iterator[str]:
    for _, value in model:
        if isinstance(value, SecretStr) and value:
            yield value.get_secret_value()
        elif isinstance(value, BaseModel):
            yield from secrets_in(value)


def path() -> Path:
    """Outside OpenCode's config folder, which people sync."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return config / "opencode-remote-permission" / "channels.json"


def load() -> Store:
    try:
        return Store.parse(jsonc.read(path()))
    except FileNotFoundError:
        return Store()
    except jsonc.JsoncError:
        raise
    except (PluginError, OSError) as error:
        raise PluginError(f"{path()}: {error}") from None


def save(store: Store) -> None:
    data = store.model_dump(by_alias=True, exclude_none=True)
    text = json.dumps(data, indent=2, default=SecretStr.get_secret_value)
    path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path().parent, delete=False) as draft:  # mode 0600
        draft.write(text + "\n")
    os.replace(draft.name, path())
