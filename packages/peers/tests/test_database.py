import fcntl
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from opencode_hook_protocol import PluginError
from opencode_peers import database


@pytest.fixture
def store(tmp_path):
    with closing(database.Database(tmp_path / "peers")) as store:
        yield store


def version(store):
    with store.reading() as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_setting_up_gives_way_to_a_plain_flock_and_then_recovers(store, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.03)
    store.path.parent.mkdir()
    with store.path.with_suffix(".lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with pytest.raises(PluginError, match=r"cannot use the peers' store.*peers\.lock"):
            version(store)
        assert not store.path.exists()
    assert version(store) == database.VERSION


def test_the_lock_file_stays_private_and_free(store):
    version(store)
    lock = store.path.with_suffix(".lock")
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (lock.parent, lock)] == [0o700, 0o600]


def test_loading_the_plugin_does_not_import_filelock():
    code = "import sys, opencode_peers.plugin; print('filelock' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
