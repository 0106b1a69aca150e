"""Changing files so that a failure at any point leaves each of them whole."""

from pathlib import Path
from typing import NamedTuple

from ..errors import PluginError
from ..files import content_of, drafted


class Change(NamedTuple):
    """One file's content before and after. None is no file. A symlink is replaced."""

    path: Path
    old: bytes | None
    new: bytes | None

    def apply(self) -> None:
        try:
            if self.new is None:
                self._check_unchanged()
                self.path.unlink()
            else:
                with drafted(self.path, self.new) as draft:
                    self._check_unchanged()  # last, because drafting waits for the disk
                    draft.replace(self.path)
        except OSError as error:
            raise PluginError(str(error.strerror)) from None

    def _check_unchanged(self) -> None:
        if content_of(self.path) != self.old:
            raise PluginError(f"{self.path} changed meanwhile; run the command again")


def changes_to(folder: Path, files: dict[str, bytes | None]) -> list[Change]:
    """What it takes to give the files in `folder` this content."""
    changes = (Change(folder / name, content_of(folder / name), new) for name, new in files.items())
    return [change for change in changes if change.old != change.new]
