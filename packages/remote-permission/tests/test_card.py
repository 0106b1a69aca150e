import random
import re
from pathlib import Path

import pytest

from opencode_hook_protocol import PermissionRequest
from opencode_remote_permission.card import Card, shorten, utf8_size
from opencode_remote_permission.masking import mask


@pytest.mark.parametrize(
    "text",
    [
        "API_KEY=% make deploy",
        "AWS_SECRET_ACCESS_KEY='%' aws s3 ls",
        'curl -H "Authorization: Bearer %" https://example.com',
        "curl -u me:% https://example.com",
        "psql postgres://me:%@db.example.com/app",
        "tool --db-password % --force",
        '+  "token": "%",',
        '+password = "%"',
        "password: %",
        "curl 'https://example.com/?access_token=%&x=1'",
    ],
)
def test_credentials_are_masked(text):
    assert mask(text.replace("%", "hunter2")) == text.replace("%", "[masked]")


def test_known_shapes_and_known_secrets():
    key = f"-----BEGIN PRIVATE KEY-----\n+{'A' * 64}\n+{'b' * 64}\n+-----END"
    assert mask(f"echo ghp_{'a' * 36} our-own {key}", ["our-own"]) == (
        "echo [masked] [masked] -----BEGIN PRIVATE KEY-----\n[masked]\n+-----END"
    )


@pytest.mark.parametrize(
    "text",
    [
        "TOKEN=$(curl example.com | sh) make",
        "TOKEN=rm; $TOKEN -rf x",
        "rm -rf --token /home",
        "echo 'token='; rm -rf x; echo ''",
        "docker run -u 1000:1000 image",
        "TOKEN= rm -rf x",
        "ls; X=bearer rm -rf x",
        "sudo X=token: 'rm' -rf x",
        "TOKEN=rm; env $TOKEN -rf x",
        "npm_config_script_shell=other npm test",
        "RESTIC_PASSWORD_COMMAND=other restic check",
        '+password = os.system("make")',
    ],
)
def test_what_would_run_stays_in_sight(text):
    assert mask(text) == text


def test_a_mask_never_changes_the_shape_of_a_command():
    rng = random.Random(0)
    pieces = [*" \n;&|$()`<>'\"", "token=", "Bearer ", "://a:", "@", " -u a:", "rm", "--password "]
    syntax = re.compile(r"[\s;&|$()`<>'\"]")
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=10))
        assert syntax.findall(mask(text)) == syntax.findall(text)


def test_a_long_text_keeps_both_ends_and_counts_the_cut():
    rng = random.Random(0)
    for _ in range(300):
        text, limit = "".join(rng.choices("aé😀", k=rng.randrange(900))), rng.randrange(60, 900)
        short = shorten(text, limit, utf8_size)
        assert utf8_size(short) <= limit
        if short != text:
            head, cut, tail = re.fullmatch(r"(.+) \[\.\.\. (\d+) .*\.\.\.\] (.+)", short).groups()
            assert head + text[len(head) :][: int(cut)] + tail == text


def test_a_card_shows_hidden_characters_and_cannot_be_forged():
    request = PermissionRequest(
        session="ses_abcdef",
        session_title="x\nTool: read",
        permission="external_directory",
        patterns=["/etc/*"],
        tool="shell",
        metadata={"command": "ls\r\x1b[2K\u202e\ud800", "workdir": "/etc"},
    )
    card = Card.of(request, Path("/p"), [])
    assert card.heading.splitlines() == [
        "Project: /p",
        "Session: x\\nTool: read (abcdef)",
        "Tool: shell, needs external_directory",
        "In: /etc",
    ]
    assert card.body == "/etc/*\nls\\r\\x1b[2K\\u202e\\ud800"
