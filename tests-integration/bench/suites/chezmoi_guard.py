"""chezmoi-guard: reads, unmanaged and redirected edits, with few dotfiles and with many."""

from collections.abc import Iterator
from statistics import median

from rig import HOSTS, Box
from rig.dotfiles import Dotfiles

from .. import costs
from ..probes import Probed
from ..rows import row
from ..sampling import Effort

SIZES = (50, 5000)
MANAGED = ["managed", "--include=files,symlinks", "--path-style=all", "--format=json"]


def prepare(box: Box, files: int) -> Dotfiles:
    sources = {f"dot_config/app{n % (files // 10)}/file{n}": "one\n" for n in range(files)}
    box.install("chezmoi-guard")
    return Dotfiles(box.env, sources | {".chezmoiignore": "README.md\n"})


def in_host(major: int, effort: Effort) -> Iterator[str]:
    for files in SIZES:
        with Box(major) as ours, Box(major) as bare:
            for box in (ours, bare):
                box.configure(permission={"external_directory": "allow"})
                box.write("project/src/main.py", "one\n")
            dotfiles = prepare(ours, files)
            unmanaged, target = "src/main.py", ours.home / ".config/app3/file3"
            yield f"  With {files:,} dotfiles:"
            if files == SIZES[-1]:
                yield costs.first_request(ours, bare, effort, at_most=1.05)
                yield costs.agent_step(ours, bare, ours.file("read", unmanaged), effort)

            probed = Probed(ours, effort)
            probed.server.turn(ours.file("read", target))
            dotfiles.runs()
            read = probed.time("before", ours.file("read", target))
            yield read.rows("plain read", at_most=0.5)
            write = ours.file("write", unmanaged, content="two\n")
            yield probed.time("before", write).rows("unmanaged write", at_most=0.5)
            shell = ours.shell(f"test -f {target}")
            for stage in ("before", "after"):
                timing = probed.time(stage, shell, repeats=0)
                yield timing.rows(f"shell naming a dotfile, {stage}")
            yield row("chezmoi runs for those", len(dotfiles.runs()), "", at_most=0)
            listing = costs.command_time(ours, [dotfiles.program, *MANAGED], effort)
            for how, samples in read.sides.items():
                ratio, note = listing / median(samples), f"it takes {listing:.0f} ms"
                yield row(f"chezmoi managed / plain read, {how}", ratio, "x", note, at_least=50)

            edits = [ours.file("write", target, content=text) for text in ("two\n", "one\n")]
            for stage in ("before", "after"):
                yield probed.time(stage, *edits, repeats=0).rows(f"redirected write, {stage}")


def alone(effort: Effort) -> Iterator[str]:
    for files in SIZES:
        with Box(max(HOSTS)) as box:
            prepare(box, files)
            argv = ["opencode-chezmoi-guard", "explain", "~/.config/app3/file3"]
            yield row(f"explain, {files:,} dotfiles", costs.command_time(box, argv, effort), "ms")
