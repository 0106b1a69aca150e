"""Keeps the values in the project's `.env` out of every result, whichever tool came upon them."""

import re

from opencode_hook_protocol import Call, Plugin, Replace, after

# Shorter values, such as `true` or a port, are no secrets and turn up everywhere.
ENTRY = re.compile(r"""^(?:export )?(\w+) *= *(?:"(.{8,})"|'(.{8,})'|([^\s"']\S{7,}))""", re.M)


class HideDotenv(Plugin):
    name = "hide-dotenv"

    @after(Call, result=True)
    def hide(self, call: Call) -> Replace | None:
        file, text = self.directory / ".env", call.result
        entries = ENTRY.findall(file.read_text("utf-8-sig")) if file.is_file() else []
        names = {"".join(spellings): name for name, *spellings in entries}
        for value in sorted(names, key=len, reverse=True):
            text = text.replace(value, f"[the value of {names[value]}]")
        return None if text == call.result else Replace(text)


if __name__ == "__main__":
    HideDotenv.main()
