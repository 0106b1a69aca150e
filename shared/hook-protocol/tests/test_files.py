import errno
import os
import stat

import pytest

from opencode_hook_protocol.cli.changes import Change
from opencode_hook_protocol.errors import PluginError
from opencode_hook_protocol.files import write_atomically


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    return path


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize(("private", "modes"), [(False, (0o755, 0o644)), (True, (0o700, 0o600))])
def test_a_new_file_and_its_folder_are_made(tmp_path, private, modes):
    path = tmp_path / "a" / "b" / "file"
    write_atomically(path, b"new", private=private)
    assert path.read_bytes() == b"new"
    assert (mode(path.parent), mode(path)) == modes
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("private", "expected"), [(False, 0o664), (True, 0o600)])
def test_a_file_keeps_its_mode_unless_it_is_private(old, private, expected):
    old.chmod(0o664)
    write_atomically(old, b"new", private=private)
    assert mode(old) == expected


def test_the_owner_is_set_while_the_draft_is_private_and_empty(old, monkeypatch):
    seen, before = [], old.stat()

    def note(descriptor, *owner):
        draft = os.fstat(descriptor)
        seen.append((owner, stat.S_IMODE(draft.st_mode), draft.st_size))

    monkeypatch.setattr(os, "fchown", note)
    write_atomically(old, b"new")
    assert seen == [((before.st_uid, before.st_gid), 0o600, 0)]


def test_an_owner_that_cannot_be_kept_does_not_stop_the_write(old, monkeypatch):
    monkeypatch.setattr(os, "fchown", failing(errno.EPERM))
    write_atomically(old, b"new")
    assert old.read_bytes() == b"new"


def test_a_reader_keeps_the_old_content(old):
    with old.open("rb") as reader:
        write_atomically(old, b"new")
        assert (reader.read(), old.read_bytes()) == (b"old", b"new")


def test_a_symlink_is_replaced_and_its_target_left_alone(old):
    link = old.with_name("link")
    link.symlink_to(old)
    write_atomically(link, b"new")
    assert not link.is_symlink()
    assert (old.read_bytes(), link.read_bytes()) == (b"old", b"new")


@pytest.mark.parametrize(("durable", "expected"), [(True, [(6, b"old")]), (False, [])])
def test_durable_content_is_synced_before_it_replaces_the_old(old, monkeypatch, durable, expected):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append((os.fstat(file).st_size, old.read_bytes()))
    )
    write_atomically(old, b"longer", durable=durable)
    assert synced == expected


def test_a_full_disk_leaves_the_old_file_and_no_draft(old, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(OSError, match="No space"):
        write_atomically(old, b"new")
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


def test_a_change_yields_to_an_edit_made_while_it_was_drafted(old, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: old.write_bytes(b"theirs"))
    with pytest.raises(PluginError, match="changed meanwhile"):
        Change(old, b"old", b"ours").apply()
    assert old.read_bytes() == b"theirs"
    assert list(old.parent.iterdir()) == [old]
