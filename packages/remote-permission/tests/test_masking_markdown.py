import re

import pytest

from opencode_remote_permission.masking import mask


@pytest.mark.parametrize(
    "form",
    [
        "**Password:** {}",
        "**Password:** `{}` for now",
        "Set **API key**: `{}`",
        "- `DB_PASSWORD`: `{}`",
        "Token: `{}`.",
    ],
)
def test_markdown_between_a_name_and_its_value_hides_no_secret(form):
    masked = mask(form.format("9f8a7b6c5d4e3f2a1b0c9d8e"))
    assert re.sub(r"\[masked:\w+\]", "{}", masked) == form


@pytest.mark.parametrize(
    "text",
    ["**Password:** required", "`token`: `string`", "**Key:** `src/a1.ts`", "`secret`: now read"],
)
def test_markdown_with_no_secret_is_unchanged(text):
    assert mask(text) == text
