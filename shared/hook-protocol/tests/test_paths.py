import pytest

from opencode_hook_protocol.paths import git_root


def make_repository(git):
    git.mkdir(parents=True)
    (git / "HEAD").write_text("ref: refs/heads/main\n")


def make_link(git):
    make_repository(git.with_name("elsewhere"))
    git.symlink_to("elsewhere")


MARKS = {
    "repository": (make_repository, True),
    "link to a repository": (make_link, True),
    "file of a worktree or submodule": (lambda git: git.write_text("gitdir: ../.git\n"), True),
    "nothing": (lambda git: None, False),
    "empty folder": (lambda git: git.mkdir(), False),
    "dangling link": (lambda git: git.symlink_to("gone"), False),
    "link to itself": (lambda git: git.symlink_to(".git"), False),
}


@pytest.mark.parametrize(("make", "is_root"), MARKS.values(), ids=MARKS)
def test_the_nearest_mark_that_git_heeds_is_the_root(tmp_path, make, is_root):
    make_repository(tmp_path / ".git")
    inner = tmp_path / "inner"
    (inner / "deep").mkdir(parents=True)
    make(inner / ".git")
    expected = str(inner if is_root else tmp_path)
    assert git_root(str(inner)) == git_root(str(inner / "deep")) == expected


def test_there_is_no_root_outside_a_repository(tmp_path):
    assert git_root(str(tmp_path)) is None
