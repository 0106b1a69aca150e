"""Timing tool hooks through the real bridge, inside the real host."""

import json
from pathlib import Path
from typing import Literal

from rig import Box, Call

from .sampling import Samples

PROBE = Path(__file__).with_name("probe.js")


class Probed:
    """A server whose installed plugins stand between two probes."""

    def __init__(self, box: Box) -> None:
        self._file = box.root / "probes.jsonl"
        first, last = (self._write_probe(box, end) for end in ("first", "last"))
        box.configure(plugin=[first, *box.config().get("plugin", []), last])
        self.server = box.serve()

    def _write_probe(self, box: Box, end: str) -> str:
        folder = box.root / f"probe-{end}"
        box.write(folder / "probe.js", PROBE.read_text())
        export = f"export default probe(...{json.dumps([end, str(self._file)])})"
        box.write(folder / "index.js", f'import {{ probe }} from "./probe.js"\n{export}\n')
        return str(folder)

    def hook(self, stage: Literal["before", "after"], call: Call, times: int) -> Samples:
        """What the hooks of `stage` cost, for each of so many calls in one turn."""
        self._file.write_text("")
        results = self.server.turn(*[call] * times)
        marks = map(json.loads, self._file.read_text().splitlines())
        samples = [mark["ms"] for mark in marks if mark["stage"] == stage]
        if len(samples) != times:  # a refusal skips the hooks behind it
            raise RuntimeError(f"the call did not reach the last probe: {results[:1]}")
        return samples
