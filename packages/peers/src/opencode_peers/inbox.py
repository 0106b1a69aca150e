"""`/peers-inbox`: the person's say over held messages."""

import re
import time

from . import bell, mailbox, views
from .database import Database
from .frame import one_line
from .mailbox import QUEUE_SECONDS
from .roster import Peer

USAGE = "Use /peers-inbox accept N, drop N, accept all or drop all."
MOST_SHOWN = 6


def review(database: Database, peer: Peer, arguments: str) -> str:
    asked = re.fullmatch(r"(accept|drop)\s+(all|\d{1,9})", arguments)
    if arguments and not asked:
        return USAGE
    with database.writing() as db:
        held = [m for m in mailbox.waiting(db, [peer.address]) if m.current_status == "held"]
        chosen = [m for m in held if asked and asked[2] in ("all", str(m.number))]
        for message in chosen:
            if asked and asked[1] == "accept":
                expires = time.time() + QUEUE_SECONDS
                mailbox.update(db, message, status="queued", approved=True, expires=expires)
            else:
                mailbox.update(db, message, status="dropped")
    for path in {peer.bell, *(message.sender_bell for message in chosen)}:
        if path:
            bell.answers(path, ring=True)
    if not held:
        return "No message is held."
    if asked and chosen:
        return f"{'Accepted' if asked[1] == 'accept' else 'Dropped'} {len(chosen)} of {len(held)}."
    width = 1200 // min(len(held), MOST_SHOWN)
    lines = [
        f"{m.number}. {m.sender_name}, {views.age(m.created)} ago: {one_line(m.text, width)}"
        for m in held
    ]
    lead = f"There is no held message {asked[2]}.\n" if asked else ""
    cut = "`opencode-peers log` shows them in full.\n" * any(line.endswith("...") for line in lines)
    return f"{lead}{views.capped(lines, MOST_SHOWN, 'opencode-peers log')}\n\n{cut}{USAGE}"
