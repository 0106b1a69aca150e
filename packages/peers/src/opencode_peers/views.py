"""Peers and messages in words."""

import time
from collections.abc import Iterable

from .frame import one_line
from .mailbox import Message
from .roster import Peer

MEANINGS = {
    "queued": "stored, and not yet in the receiver's session",
    "held": "waiting for the receiver's person to accept it",
    "delivered": "in the receiver's session",
    "expired": "it was not accepted or collected in time",
    "dropped": "the receiver's person declined it",
}


def state(peer: Peer) -> str:
    if not peer.online:
        return "offline"
    return "busy" if peer.busy else "idle" if peer.session else "no session yet"


def peer_lines(peers: Iterable[Peer], own: str | None = None) -> list[str]:
    return [
        f"{peer.name}{' (you)' * (peer.address == own)}  {peer.address}  {state(peer)}  "
        f"{one_line(peer.directory, 200)}  {one_line(peer.title, 60)}".rstrip()
        for peer in peers
    ] or ["No peer is online."]


def status(message: Message) -> str:
    now = message.current_status
    why = message.reason or MEANINGS[now]
    if now == "expired" and message.claim:
        why = "the receiver died while taking it, so it may have arrived"
    return f"Message {message.id} to {message.recipient_name}: {now} ({why})."


def age(moment: float) -> str:
    seconds = max(0, int(time.time() - moment))
    return (
        f"{seconds} s"
        if seconds < 120
        else f"{seconds // 60} min"
        if seconds < 7200
        else f"{seconds // 3600} h"
    )
