"""The guard on a disk that ignores case. `FoldingDisk` is a stand-in for one."""

import pytest

from folding_disk import FoldingDisk
from opencode_remote_permission import audit, store
from opencode_remote_permission.guard import Guard


@pytest.mark.parametrize("folds", [True, False])
def test_the_store_and_the_log_are_guarded_in_any_spelling(tmp_path, monkeypatch, folds):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    store.save(store.Store())
    if folds:
        FoldingDisk(tmp_path, monkeypatch)
    guard = Guard([])
    for path in (store.path(), audit.path()):  # the log's folder does not exist yet
        shouted = f"{tmp_path}/{str(path.relative_to(tmp_path)).upper()}"
        assert bool(guard.changing([shouted])) is folds
