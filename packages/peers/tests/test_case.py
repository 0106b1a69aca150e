"""Peers on a disk that ignores case. `FoldingDisk` is a stand-in for one."""

import pytest

from folding_disk import FoldingDisk
from opencode_hook_protocol import PermissionRequest
from opencode_peers.trust import is_ordinary


@pytest.mark.parametrize("folds", [True, False])
@pytest.mark.parametrize("path", ["ME/.tool/token", "me/Dotfiles/ZSHRC", "Settings/gh/hosts.yml"])
def test_a_sensitive_path_is_one_in_any_spelling(tmp_path, monkeypatch, path, folds):
    (tmp_path / "me/api").mkdir(parents=True)
    (tmp_path / "me/.zshrc").symlink_to("dotfiles/zshrc")
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    if folds:
        FoldingDisk(tmp_path, monkeypatch)
    request = PermissionRequest(permission="edit", tool="edit", patterns=[f"{tmp_path}/{path}"])
    assert is_ordinary(request, tmp_path / "me/api") is not folds


def test_two_spellings_are_the_same_directory(window, tmp_path, monkeypatch):
    (tmp_path / "Api").mkdir()
    FoldingDisk(tmp_path, monkeypatch)
    sender, recipient = window("one", "API"), window("two", "api")
    sender.send("two")
    assert recipient.texts(1) == ["hello"]
    assert f"in {tmp_path}/Api]" in recipient.received[0][1]
