import random

import pytest

from opencode_allowlist import mcp
from opencode_hook_protocol import Block, ExternalCall

REMOTE = {"owner": "acme", "repo": "app"}


def call(tool, arguments):
    return ExternalCall(tool=tool, arguments=arguments)


# Each use is a path, then `w` if it is changed and `d` if the tool reaches below it.
USES = [
    ("fs_read_text_file", {"path": "/a", "head": 3}, ["/a"]),
    ("fs_read_multiple_files", {"paths": ["/a", "b"]}, ["/a", "/p/b"]),
    ("fs_list_directory", {"path": "/a"}, ["/a"]),
    ("fs_list_directory", {"path": "/a", "recursive": True}, ["/a d"]),
    ("fs_directory_tree", {"path": "/a", "excludePatterns": ["/a/b"]}, ["/a d"]),
    ("fs_search_files", {"path": "/a", "pattern": "/b", "exclude_paths": ["/c"]}, ["/a d"]),
    ("fs_write_file", {"path": "a", "content": "/b"}, ["/p/a w"]),
    ("fs_edit_file", {"path": "/a", "edits": [{"oldText": "/b", "newText": "/c"}]}, ["/a w"]),
    ("fs_create_directory", {"path": "/a"}, ["/a w"]),
    ("fs_delete_file", {"path": "/a"}, ["/a wd"]),
    ("fs_move_file", {"source": "/a", "destination": "/b"}, ["/a wd", "/b w"]),
    ("fs_rename", {"oldPath": "/a", "newPath": "/b"}, ["/a wd", "/b w"]),
    ("fs_copy_file", {"source": "/a", "destination": "/b"}, ["/a d", "/b w"]),
    ("fs_copy", {"from": "/x/a", "to": "/"}, ["/x/a d", "/ w", "/a wd"]),
    ("fs_search_and_replace", {"dir": "/a", "replace": "/b"}, ["/a wd"]),
    ("fs_read", {"path": "/a/**/b"}, ["/a/**/b", "/a d"]),
    ("fs_write_many", {"files": {"a/b": "/c"}}, ["/p/a/b w"]),
    ("search_read_file", {"path": "/a"}, ["/a"]),
    ("x_editor", {"command": "view", "path": "/a"}, ["/a"]),
    ("x_editor", {"command": "str_replace", "path": "/a"}, ["/a w"]),
    ("x_getEditHistory", {"filePath": "/a"}, ["/a"]),
    ("x_frobnicate", {"input": "/a", "outputFile": "b"}, ["/a", "/p/b w"]),
    ("git_git_status", {"repo_path": "/r"}, ["/r"]),
    ("git_git_commit", {"repo_path": "/r", "message": "/a"}, ["/r w"]),
    ("git_git_add", {"repo_path": "/r", "files": ["a"]}, ["/r", "/r/a w"]),
    ("git_git_diff", {"repo_path": "/r", "target": "main"}, ["/r"]),
    ("github_push_files", {**REMOTE, "files": [{"path": "a", "content": "b"}]}, []),
    ("github_get_repository_tree", {**REMOTE, "path": "/"}, ["/"]),
    ("github_create_issue", {**REMOTE, "title": "/a", "body": "/b"}, []),
    ("pw_browser_navigate", {"url": "https://example.test/a"}, []),
    ("pw_browser_navigate", {"url": "file:///a%20b#top"}, ["/a b"]),
    ("pw_browser_file_upload", {"paths": ["/a"]}, ["/a"]),
    ("pw_browser_take_screenshot", {"filename": "a.png"}, ["/p/a.png w"]),
    ("mail_create_draft", {"to": "a@example.test", "attachments": ["/a"]}, ["/a"]),
    ("send_message", {"to": "backend", "message": "/a"}, []),
    ("x_log", {"remark": "/a is broken"}, []),
    ("execute", {"code": "// a comment"}, []),
]


@pytest.mark.parametrize(("tool", "arguments", "expected"), USES)
def test_what_a_tool_does_to_its_paths(tool, arguments, expected):
    uses = mcp.uses(call(tool, arguments), "/p")
    found = [f"{use.path} {'w' * use.writes}{'d' * use.descends}".strip() for use in uses]
    assert sorted(found) == sorted(expected)


@pytest.fixture
def refusal(home):
    driver = home.start(
        allowed=["code"],
        read_only=["sdks/one", "project/vendor"],
        denied=["code/vault", "project/private"],
    )

    def judge(tool, **arguments):
        verdict = driver.before(call(tool, arguments))
        return verdict.reason if isinstance(verdict, Block) else ""

    return judge


def test_restricted_paths_are_refused(home, refusal):
    home.link("project/link", "code/vault")
    assert "denied" in refusal("fs_read_file", path="link/a")
    assert "denied" in refusal("fs_read_file", path="~/code/vault/a\0.txt")
    assert "denied" in refusal("fs_read_file", path="a/../" * 2000 + "private/a")
    assert "read-only" in refusal("fs_move_file", source="vendor/a", destination="a")
    assert "only the person" in refusal("fs_write_file", path=str(home.config))
    assert not refusal("fs_write_file", path=home / "unlisted/a")


def test_a_read_only_file_can_be_copied_as_advised(refusal):
    assert "copy it into the project" in refusal("fs_edit_file", path="~/sdks/one/a")
    assert not refusal("fs_copy_file", source="~/sdks/one/a", destination="a")
    assert not refusal("fs_edit_file", path="a")


def test_a_descent_is_refused_and_its_advice_works(refusal):
    assert "beside that one" in refusal("fs_directory_tree", path="~/code")
    assert not refusal("fs_directory_tree", path="~/code/app")
    assert not refusal("fs_list_directory", path="~/code")
    assert "read-only" in refusal("fs_delete", path="~/sdks")
    assert not refusal("fs_delete", path="~/sdks/two")
    assert not refusal("fs_search_files", path="~/sdks")
    assert "allowlist itself" in refusal("fs_delete", path="~/.config")


def test_a_remote_path_counts_only_where_a_denied_file_has_its_name(home, refusal):
    (home.project / "private/key").touch()
    (home.project / "vendor/a").touch()
    assert "denied" in refusal("github_get_file_contents", **REMOTE, path="private/key")
    assert not refusal("github_get_file_contents", **REMOTE, path="private/other")
    assert not refusal("github_delete_file", **REMOTE, path="vendor/a")


def test_too_much_is_refused_and_passes_when_split(refusal):
    paths = [f"f{n}" for n in range(mcp.MOST_PATHS + 1)]
    assert "smaller calls" in refusal("fs_read", paths=paths)
    assert not refusal("fs_read", paths=paths[1:])
    assert "smaller calls" in refusal("x_y", rows=["a"] * (mcp.MOST_VALUES + 1))
    deep = []
    for _ in range(mcp.DEEPEST):
        deep = [deep]
    assert "smaller calls" in refusal("x_y", rows=deep)


@pytest.mark.parametrize("seed", range(5))
def test_a_denied_path_is_found_at_any_depth_and_prose_never_is(home, refusal, seed):
    chance = random.Random(seed)
    spellings = [home / "code/vault/a", "~/code/vault", f"file://{home / 'code/vault/a'}"]
    spellings += ["private/a", "../code/x/../vault/\ud800"]
    noise = [None, 1, True, "", "\0", "\ud800", "/", "~nobody", "file:", "*", [], {}]

    def buried(value):
        for _ in range(chance.randrange(6)):
            other = chance.choice(noise)
            value = {"items": chance.choice([[other, value], {"a": value, "b": other}])}
        return value

    for _ in range(60):
        tool, path = chance.choice(USES)[0], chance.choice(spellings)
        assert refusal(tool, **buried({chance.choice(["path", "fileName", "dir"]): path}))
        assert not refusal("x_post", **buried({chance.choice(["body", "newText"]): path}))
