"""How often masking alters real source files, each shown as a diff that adds the file.

Run as a script, it takes the folders to read; `-v` prints each altered line.
"""

import sys
import sysconfig
import tempfile
from pathlib import Path

from opencode_remote_permission.masking import Masker

SUFFIXES = {".py", ".js", ".mjs", ".cjs", ".ts", ".json", ".md", ".sh", ".yml", ".yaml", ".toml"}
MAX_BYTES = 200_000
NOT_SOURCE = {"site-packages", "__pycache__"}


def sources(folder):
    """Each distinct text once, since packages are installed many times over."""
    seen = set()
    for path in sorted(folder.rglob("*")):
        wanted = path.suffix in SUFFIXES and not NOT_SOURCE & set(path.relative_to(folder).parts)
        if wanted and path.is_file() and 0 < path.stat().st_size <= MAX_BYTES:
            text = path.read_text(errors="replace")
            if hash(text) not in seen:
                seen.add(hash(text))
                yield path.relative_to(folder), text


def altered_lines(path, text, project):
    lines = text.split("\n")
    diff = f"--- /dev/null\n+++ {path}\n@@ -0,0 +1,{len(lines)} @@\n+" + "\n+".join(lines)
    shown = Masker(directory=project).diff(diff)
    return [(a, b) for a, b in zip(diff.split("\n"), shown.split("\n"), strict=True) if a != b]


def main(arguments):
    folders = [each for each in arguments if each != "-v"] or [sysconfig.get_path("stdlib")]
    with tempfile.TemporaryDirectory() as project:
        for folder in folders:
            results = {p: altered_lines(p, text, project) for p, text in sources(Path(folder))}
            altered = {path: lines for path, lines in results.items() if lines}
            print(f"{folder}: {len(altered)} of {len(results)} files altered")
            for path, lines in altered.items():
                print(f"  {path}: {len(lines)} lines")
                for before, after in lines if "-v" in arguments else ():
                    print(f"    {before[:160]}\n    {after[:160]}")


if __name__ == "__main__":
    main(sys.argv[1:])
