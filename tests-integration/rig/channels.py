"""The channels.json that points remote-permission at the chat stand-ins."""

import json

from opencode_remote_permission import store

from .chats import APPROVER, Discord, Slack, Telegram

SERVICES = [Slack, Discord, Telegram]


def stored(*services, approvers=(APPROVER,)):
    channels = {s.name: s.settings | {"server": s.url, "approvers": approvers} for s in services}
    return json.dumps({"version": 1, **channels})


def configure(*services, **keys):
    store.path().parent.mkdir(parents=True, exist_ok=True)
    store.path().write_text(stored(*services, **keys))
