"""A stand-in for a disk that ignores case and Unicode normalisation, which a test cannot mount.

It patches the look-ups of `os` in this process, so other programs do not see it, and neither do
`open` and `mkdir`: make each file by the spelling that the disk is to keep.
"""

import errno
import os
import unicodedata
from collections import Counter

_LISTDIR, _READLINK = os.listdir, os.readlink


def _key(name):
    return unicodedata.normalize("NFD", name).lower()


class FoldingDisk:
    """Folds names in `root` and all folders below it, except those in `exact`."""

    def __init__(self, root, monkeypatch):
        self.root = os.path.realpath(root)
        self.exact = set()
        self.unlistable = set()
        self.listed = Counter()
        for name in ("stat", "lstat", "readlink", "listdir", "scandir"):
            monkeypatch.setattr(os, name, self._patched(name, getattr(os, name)))

    def _patched(self, name, original):
        def call(path=".", *arguments, **options):
            if isinstance(path, str | os.PathLike) and str(path).startswith(self.root):
                follow = options.get("follow_symlinks", name not in ("lstat", "readlink"))
                path = self.stored(os.fspath(path), follow=follow)
                if name in ("listdir", "scandir"):
                    if path in self.unlistable:
                        raise PermissionError(errno.EACCES, "Permission denied", path)
                    self.listed[path] += 1
            return original(path, *arguments, **options)

        return call

    def stored(self, path, *, follow=True):
        """The path on the disk underneath."""
        done, parts, links = "", path.split("/"), 0
        while parts:
            part = parts.pop(0)
            if part == "..":
                done = done.rpartition("/")[0]
            elif part not in ("", "."):
                here = f"{done}/{self._name(done, part)}"
                target = _target(here) if (parts or follow) and links < 40 else None
                if target is None:
                    done = here
                else:
                    done = "" if target.startswith("/") else done
                    parts, links = target.split("/") + parts, links + 1
        return done or "/"

    def _name(self, folder, name):
        if folder in self.exact or not f"{folder}/".startswith(f"{self.root}/"):
            return name
        try:
            return next((each for each in _LISTDIR(folder) if _key(each) == _key(name)), name)
        except OSError:
            return name


def _target(path):
    try:
        return _READLINK(path)
    except OSError:
        return None
