import json
import subprocess
import sys

import pytest

from opencode_hook_protocol import jsonc


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "config.jsonc"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return jsonc.read(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        '{"a": [1]}',
        '\ufeff{\r\n\t"a": [1] // one\r\n}\r\n',
        '// "quoted", [\r{"a": [1]}// no line end',
        '{/* " */"a"/**/:/*\n//\n*/[1]}',
        '{"a": [1,],}',
        '{"a": [1, /* , */ // ,\n]}',
        '{"a": 0, "a": [1]}',
        '{"a": [1]} // café'.encode("latin-1"),
    ],
)
def test_what_the_hosts_accept(read, content):
    assert read(content) == {"a": [1]}


@pytest.mark.parametrize("text", ["http://x", "/* a */", ",]", '\\" // ', "\\", "NaN", "\ufeffé"])
def test_strings_are_left_alone(read, text):
    assert read(json.dumps([text, text], ensure_ascii=False)) == [text, text]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "fault",
    [
        "'hunter2'",
        "{hunter2: 1}",
        '"hunter2" "b"',
        '"hunter2',
        '"hunter2\\q"',
        '"hunter2\t"',
        "[,]",
        "{,}",
        "[1,,]",
        "0x10",
        "+1",
        ".5",
        "NaN",
        "-Infinity",
        "# hunter2",
        "/* hunter2",
        "\u00a01",
    ],
)
def test_what_the_hosts_refuse_is_named_by_line_and_not_quoted(read, fault, line_end):
    with pytest.raises(jsonc.JsoncError, match=r"config\.jsonc, line 4: not valid JSON") as caught:
        read(line_end.join(["[/* one", "two */", '"NaN",', fault, "]"]))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: not valid JSON"),
        ("// nothing\n", "line 2: not valid JSON"),
        ("{}".encode("utf-16"), "line 1: not UTF-8"),
        ('[\n"café"]'.encode("latin-1"), "line 2: not UTF-8"),
        pytest.param("[" * 200_000, "too deep", id="deep"),
    ],
)
def test_files_without_a_value(read, content, message):
    with pytest.raises(jsonc.JsoncError, match=message):
        read(content)


@pytest.mark.parametrize("piece", ["/* ", '\\"'])
def test_a_long_file_of_what_never_closes(read, piece):
    with pytest.raises(jsonc.JsoncError, match="line 1: not valid JSON"):
        read(piece * 300_000)


def test_a_long_file(read):
    text = "[" + "".join(f'{{"path": "/a/{n}"}}, // note\n' for n in range(10_000)) + "]"
    assert len(read(text)) == 10_000


def test_the_worker_can_import_it_without_click():
    code = "import sys, opencode_hook_protocol.jsonc; sys.exit('click' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
