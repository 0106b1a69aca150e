"""The ways to reach an approver. A channel's module is imported only if it is configured."""

import importlib

from ..options import RemoteOptions
from ..store import Store
from ..ticket import Tickets
from .base import Channel


def open_channels(options: RemoteOptions, store: Store, tickets: Tickets) -> list[Channel]:
    """Each module has a `create(settings, tickets)`, which does no I/O."""
    settings = {"webhook": options} if options.webhook_url else {}
    channels = []
    for name, value in {**settings, **store.channels}.items():
        channel: Channel = importlib.import_module(f".{name}", __name__).create(value, tickets)
        channel.kinds = options.webhook_events if name == "webhook" else options.events
        channels.append(channel)
    return channels
