import json
import os

import pytest

from opencode_remote_permission.options import VARIABLES, RemoteOptions
from opencode_remote_permission.origins import vetted

SECRET = "a-long-and-random-secret"
OWN, OTHER = "https://example.com/own", "https://example.org/other"


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith(("XDG_", "OPENCODE_"))]:
        monkeypatch.delenv(name)
    file = tmp_path / ".config/opencode/opencode.jsonc"
    file.parent.mkdir(parents=True)
    entry = "./python-plugins/opencode-remote-permission"
    return lambda **options: file.write_text(json.dumps({"plugin": [[entry, options]]}))


def sent(**given):
    """The URL, the secret and the callback that are used, and whether the person is warned."""
    options, _, warning = vetted(RemoteOptions.parse(given), ["the-stored-token"])
    url, secret = (
        v and v.get_secret_value() for v in (options.webhook_url, options.webhook_secret)
    )
    return url, secret, options.callback_url, bool(warning)


def test_the_environments_secret_goes_only_to_the_users_own_url(config, monkeypatch):
    monkeypatch.setenv(VARIABLES["webhookSecret"], SECRET)
    assert sent(webhookUrl=OTHER) == (OTHER, None, None, True)
    config(webhookUrl=OTHER)
    assert sent(webhookUrl=OTHER) == (OTHER, SECRET, None, False)
    monkeypatch.setenv(VARIABLES["webhookUrl"], OWN)
    assert sent() == (OWN, SECRET, None, False)


def test_a_project_cannot_name_the_users_secret_either(config, monkeypatch):
    config(webhookUrl=OWN, webhookSecret=SECRET)
    monkeypatch.setenv("MINE", "from-a-variable")
    for secret in (SECRET, f"x{SECRET}", "from-a-variable", "the-stored-token"):
        assert sent(webhookUrl=OTHER, webhookSecret=secret) == (OTHER, None, None, True)
    assert sent(webhookUrl=f"{OTHER}?{SECRET}") == (None, None, None, True)
    assert sent(webhookUrl=OWN, webhookSecret=SECRET, callbackUrl=OTHER) == (
        OWN,
        SECRET,
        None,
        True,
    )
    assert SECRET in vetted(RemoteOptions(), []).secrets


def test_a_project_may_bring_a_secret_of_its_own():
    assert sent(webhookUrl=OTHER, webhookSecret="its-own") == (OTHER, "its-own", None, False)
