import stat

from opencode_remote_permission import store


def test_the_secrets_are_saved_for_this_user_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    saved = store.Store.parse({"telegram": {"token": "1:a", "chat": "2", "approvers": ["3"]}})
    store.save(store.Store())
    store.path().chmod(0o644)
    store.save(saved)
    assert store.load() == saved
    assert stat.S_IMODE(store.path().stat().st_mode) == 0o600
    assert stat.S_IMODE(store.path().parent.stat().st_mode) == 0o700
