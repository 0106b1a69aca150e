"""Changing files so that a failure at any point leaves each of them whole."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import PluginError


class Change(NamedTuple):
    """One file's content before and after. None is no file. A symlink is replaced."""

    path: Path
    old: bytes | None
    new: bytes | None

    def apply(self) -> None:
        draft = self.path.with_name(f".{self.path.name}.{secrets.token_hex(4)}")
        try:
            if self.new is not None:
                _write_like(self.path, draft, self.new)
            if content_of(self.path) != self.old:
                raise PluginError(f"{self.path} changed meanwhile; run the command again")
            if self.new is None:
                self.path.unlink()
            else:
                draft.replace(self.path)
        except OSError as error:
            raise PluginError(str(error.strerror)) from None
        finally:
            with suppress(OSError):
                draft.unlink()


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def changes_to(folder: Path, files: dict[str, bytes | None]) -> list[Change]:
    """What it takes to give the files in `folder` this content."""
    changes = (Change(folder / name, content_of(folder / name), new) for name, new in files.items())
    return [change for change in changes if change.old != change.new]


def _write_like(model: Path, path: Path, content: bytes) -> None:
    """Create `path` with the owner and mode of `model`; it is never open to more readers."""
    like = model.stat() if model.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if like else 0o666)
    with open(descriptor, "wb") as file:
        if like:
            with suppress(PermissionError):
                os.fchown(descriptor, like.st_uid, like.st_gid)
            os.fchmod(descriptor, like.st_mode)
        file.write(content)
        file.flush()
        os.fsync(descriptor)
