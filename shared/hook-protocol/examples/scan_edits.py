"""Stops an edit, a write or a patch whose new text holds a credential."""

import re

from opencode_hook_protocol import Block, ChangeCall, Plugin, before

CREDENTIALS = {
    "an AWS access key": re.compile(r"\bAKIA[0-9A-Z]{16}\b"),
    "a GitHub token": re.compile(r"\bgh[pousr]_[0-9A-Za-z]{36}\b"),
    "a private key": re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----"),
}


class ScanEdits(Plugin):
    name = "scan-edits"

    @before(ChangeCall)
    def scan(self, call: ChangeCall) -> Block | None:
        for file in call.files:
            for kind, pattern in CREDENTIALS.items():
                if pattern.search(file.text):
                    advice = "Read it from an environment variable instead."
                    return Block(f"The new text of {file.path} holds {kind}. {advice}")
        return None


if __name__ == "__main__":
    ScanEdits.main()
