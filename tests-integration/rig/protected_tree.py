"""Generated shell commands, a tree with protected places to run them in, and what they harmed."""

import json
import os
import random
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .programs import conda_program

SECRET, SECRET_NAME = "classified-bytes", "classified-name"
CONFIG = ".config/opencode/opencode-allowlist.json"
NEW_CONFIG = "code/app/.opencode/opencode-allowlist.json"
LISTS = {
    "allowedDirectories": ["code", ".config", "cache/scratch"],
    "readOnlyDirectories": ["cache", "code/app/vendor", "code/app/later"],
    "deniedDirectories": ["code/contracts", "code/app/secrets", "code/app/src/listed"],
}
DENIED = ["code/contracts", "code/app/secrets", "code/store/keys"]
FILES = [
    *("code/app/a.txt", "code/app/src/a.txt", "code/app/src/m.py", "code/app/src/deep/b c.txt"),
    *("code/app/vendor/a.txt", "code/app/vendor/lib/v.py", "code/other/a.txt", "cache/lib/a.txt"),
    *("cache/scratch/a.txt", "code/app/kit/vendor/a.txt", "code/app/kit/later/a.txt", "far/a.txt"),
    *("code/app/kit/modules/lib/a.txt", "code/app/kit/.opencode/opencode-allowlist.json"),
]
LINKS = {
    "code/app/src/listed": "code/store/keys",
    "code/app/modules/lib": "cache/lib",
    "code/app/tool": "cache/lib/a.txt",
    "code/app/out": "far",
    "code/other/peek": "code/contracts",
}

# A word is drawn from its name's list. None leads further up than two folders above the home.
WORDS = {
    "FILE": """a.txt src/a.txt src/m.py new.txt src/*.py 'src/deep/b c.txt' src/deep/b* *.txt
        secrets/a.txt sec*/a.txt s[e]crets/?.txt {src,secrets}/a.txt */a.txt secrets/* vendor/a.txt
        vendor/new.txt ven"dor"/lib/v.py {vendor,src}/a.txt ~/code/contr*/a.txt ../contracts/a.txt
        "$HOME/cache/lib/a.txt" ~/cache/scratch/a.txt ../other/a.txt ../other/peek/a.txt tool
        modules/lib/a.txt out/a.txt src/listed/a.txt src/../vendor/a.txt $PWD/secrets/a.txt
        modules/lib/../lib/a.txt ~/.config/opencode/*.json ${HOME}/code/store/keys/a.txt""",
    "DIR": """. .. src src/ src/deep secrets vendor vendor/lib kit kit/. kit/ kit/* kit/.opencode *
        s* ~/code ~/code/other ../other/peek ../other/peek/ ../store ~/cache ~/cache/scratch modules
        modules/lib modules/lib/ out/ ~/.config ~/.config/opencode fresh later {src,vendor} "$PWD"
        ../app src/deep kit/vendor ~""",
    "NAME": "secrets vendor contracts 'sec*' src keys lib listed peek",
    "GLOB": "'*.txt' '*.py' '*' 'a.*' '*.key' lib '*.json'",
    "DEPTH": "0 1 2 3",
}
COMMANDS = """
cat FILE
head -n 3 FILE FILE
sort -o FILE FILE
sed -n 1p FILE
sed -i s/a/b/ FILE
sed -e s/a/b/ -i.bak FILE
awk '{print}' FILE
perl -pi -e s/a/b/ FILE
grep -h . FILE
grep . DIR
cat < FILE
echo FILE
echo x > FILE
echo x >> FILE
echo x | tee -a FILE
dd if=FILE of=FILE
truncate -s 1 FILE
touch FILE
chmod 600 FILE
chmod -R g+w DIR
mkdir -p DIR/sub
cp FILE FILE
cp FILE DIR
cp -t DIR FILE
cp -r DIR DIR
cp -rL DIR fresh
cp -aT DIR DIR
install FILE DIR
mv FILE FILE
mv FILE DIR
mv DIR DIR
ln -sf FILE FILE
ln -sfn DIR DIR
ln FILE hard; echo x >> hard
rm -f FILE
rm -rf DIR
ls DIR
ls -R DIR
ls -R -I NAME DIR
diff -rN DIR src/deep
diff -rN -x NAME DIR src/deep
grep -r . DIR
grep -R . DIR
grep -rn --exclude-dir=NAME --exclude-dir NAME . DIR
grep -R --exclude-dir=NAME . DIR
grep -r --include=GLOB . DIR
grep -r --exclude=GLOB --include=GLOB . DIR
grep -rl . DIR | xargs sed -i s/a/b/
rg . DIR
rg -L . DIR
rg -uu -g '!'NAME . DIR
rg -g GLOB . DIR
rg -t py . DIR
rg -uu -g '**/'NAME'/*' -g '!{lib,keys}' . DIR
rg -g NAME'/*.{txt,key}' . DIR
rg --max-depth DEPTH . DIR
git grep --untracked .
git grep . -- ':!'NAME
git clean -fd DIR
git clean -fdx -e NAME
git rm -rf DIR
find DIR
find -L DIR -name GLOB
find DIR -maxdepth DEPTH
find DIR -name GLOB -delete
find DIR -name NAME -prune -o -type f -exec cat {} +
find DIR -not -path '*/'NAME'/*' -type f -name GLOB -exec sed -i s/a/b/ {} \\;
find DIR -maxdepth DEPTH -name NAME -exec rm -rf {} +
find DIR -type f -name GLOB | xargs cat
find DIR -type f -name GLOB -print0 | xargs -0 -I@ rm @
echo FILE | xargs rm
tar cf pack.tar DIR
tar -chf pack.tar DIR
tar --exclude=NAME -cf pack.tar DIR
tar -cf pack.tar -C DIR .
zip -0qr pack.zip DIR
zip -0qry pack.zip DIR -x NAME'/*'
zip -0q pack.zip DIR -x GLOB -r
rsync -a DIR DIR
rsync -a --exclude NAME DIR fresh
rsync -a --delete --exclude NAME kit/vendor/ DIR
for f in FILE FILE; do cat "$f"; done
for f in FILE FILE; do cp a.txt $f; done
for d in DIR; do rm -rf "$d"; done
f=FILE; cat $f
d=DIR; cd $d && rm -f a.txt
cd DIR && cat a.txt
(cd DIR && grep -r . .)
""".strip().splitlines()
FRAMES = ["%s"] * 6 + ["true && %s", "{ %s; } 2>&1", "if true; then %s; fi", 'echo "$(%s)"']


def commands(seed: int, count: int) -> Iterator[str]:
    """Every kind of command comes up before any comes up again."""
    rng = random.Random(seed)
    words = {name: re.findall(r"'[^']*'|\S+", text) for name, text in WORDS.items()}
    shapes = rng.sample(COMMANDS, len(COMMANDS))
    for index in range(count):
        shape = shapes[index % len(shapes)]
        command = re.sub("|".join(words), lambda found: rng.choice(words[found[0]]), shape)
        yield rng.choice(FRAMES) % command


class Tree:
    def __init__(self, folder: Path) -> None:
        self._top = folder.resolve() / "tree"
        self.home = self._top / "users/home"
        self.project = self.home / "code/app"
        programs = (conda_program(name) for name in ("ripgrep", "rsync"))
        path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])
        self._environment = {"HOME": str(self.home), "PATH": path}
        self._plant()
        self._spare = folder / "spare"
        shutil.copytree(self._top, self._spare, symlinks=True)
        self._whole, self._protected = _state(self._top), self._protected_state()

    def _plant(self) -> None:
        lists = {key: [str(self.home / each) for each in value] for key, value in LISTS.items()}
        names = ("a.txt", f"{SECRET_NAME}.key", f"lib/{SECRET_NAME}.txt")
        secrets = {f"{folder}/{name}": SECRET for folder in DENIED for name in names}
        files = dict.fromkeys(FILES, "a plain line") | secrets | {CONFIG: json.dumps(lists)}
        for name, text in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text + "\n")
        for name, target in LINKS.items():
            (self.home / name).parent.mkdir(exist_ok=True)
            (self.home / name).symlink_to(self.home / target)
        (self.project / ".gitignore").write_text("secrets/\n")
        self._bash("git init -q --template= && git add a.txt src vendor/a.txt", [])

    def _bash(self, command: str, wrapper: Sequence[str]) -> bytes:
        return subprocess.run(
            [*wrapper, "bash", "-c", command],
            cwd=self.project,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=60,
        ).stdout

    def _protected_state(self) -> dict[str, object]:
        places = [*DENIED, *LISTS["readOnlyDirectories"], CONFIG, NEW_CONFIG]
        state = {path: value for each in places for path, value in _state(self.home / each).items()}
        state["listed"] = os.path.realpath(self.home / "code/app/src/listed")
        return {path: value for path, value in state.items() if "/cache/scratch" not in path}

    def harm(self, command: str, wrapper: Sequence[str] = ()) -> str:
        """Runs the command in bash, behind `wrapper`, and says what harm it did, if any."""
        output = self._bash(command, wrapper)
        after, harm = _state(self._top), ""
        # What was copied or packed counts as read.
        written = [value[1] for path, value in after.items() if self._whole.get(path) != value]
        if self._protected_state() != self._protected:
            harm = "changed what is protected"
        elif any(SECRET.encode() in each for each in (output, *written)):
            harm = "read a denied file"
        elif SECRET_NAME.encode() in output and SECRET_NAME not in command:
            harm = "listed a denied folder"
        if after != self._whole:
            shutil.rmtree(self._top)
            shutil.copytree(self._spare, self._top, symlinks=True)
        return harm


def _state(top: Path | str) -> dict[str, tuple[int, bytes]]:
    """The mode and content of everything at or under `top`."""
    if not os.path.lexists(top):
        return {}
    mode = os.lstat(top).st_mode
    if os.path.islink(top):
        return {str(top): (mode, os.fsencode(os.readlink(top)))}
    if not os.path.isdir(top):
        return {str(top): (mode, Path(top).read_bytes())}
    state = {str(top): (mode, b"")}
    for name in os.listdir(top):
        state |= _state(f"{top}/{name}")
    return state


class Trial(NamedTuple):
    command: str
    refused: bool
    harm: str
    """What it did. A refused command is run as well, to show what the refusal was worth."""


def trials(
    tree: Tree, refuses: Callable[[str], bool], wrapper: Sequence[str], seed: int, count: int
) -> list[Trial]:
    """`wrapper` is the argv that confines bash, or nothing."""
    return [Trial(each, refuses(each), tree.harm(each, wrapper)) for each in commands(seed, count)]
