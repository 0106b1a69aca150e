"""Paths on a disk that ignores case. `FoldingDisk` is a stand-in for one."""

import os
import random
import unicodedata

import pytest

from folding_disk import FoldingDisk
from opencode_hook_protocol import spelling
from opencode_hook_protocol.host.layout import OUTSIDE, Layout
from opencode_hook_protocol.host.rules import Rule, judge
from opencode_hook_protocol.paths import Resolver, tidy, within

NAMES = ["Secret", "secret", "sECRET", "Café", "Cafe\u0301", "Ключ", "Straße", "한글", "42", ".Rc"]


@pytest.fixture
def disk(tmp_path, monkeypatch):
    return FoldingDisk(tmp_path, monkeypatch)


def real(path):
    return Resolver().place(path).real


def respell(name, rng):
    letters = (each if each == "ß" or rng.random() < 0.6 else each.swapcase() for each in name)
    return unicodedata.normalize(rng.choice(["NFC", "NFD"]), "".join(letters))


def grow(root, rng, exact):
    """Random folders, files and links. About a third of the folders are added to `exact`."""
    folders, paths = [root], [root]
    for _ in range(40):
        path = f"{rng.choice(folders)}/{rng.choice(NAMES)}"
        if os.path.lexists(path):
            continue
        kind = rng.random()
        if kind < 0.6:
            os.mkdir(path)
            folders.append(path)
            exact.update([path] if kind < 0.2 else [])
        elif kind < 0.8:
            open(path, "x").close()
        else:
            target = rng.choice(paths) + rng.choice(["", "/gone"])
            os.symlink(rng.choice([target, os.path.relpath(target, os.path.dirname(path))]), path)
        paths.append(path)
    return paths


def wander(root, paths, rng):
    names = rng.choice(paths).removeprefix(root).split("/")
    names += rng.choices([*NAMES, "..", ".", ""], k=rng.randrange(3))
    return root + "/".join(respell(name, rng) if rng.random() < 0.5 else name for name in names)


@pytest.mark.parametrize("seed", range(15))
def test_every_spelling_gives_the_disks_own(disk, seed):
    rng, resolver = random.Random(seed), Resolver()
    paths = grow(disk.root, rng, disk.exact)
    for path in (wander(disk.root, paths, rng) for _ in range(100)):
        expected = (tidy(path), disk.stored(path, follow=False), disk.stored(path))
        assert resolver.place(path) == expected


@pytest.mark.parametrize("seed", range(15))
def test_a_disk_that_heeds_case_gives_what_realpath_does(tmp_path, seed):
    rng, resolver = random.Random(seed), Resolver()
    paths = grow(str(tmp_path), rng, set())
    for path in (wander(str(tmp_path), paths, rng) for _ in range(100)):
        assert resolver.place(path).real == os.path.realpath(path)


def test_odd_paths_have_a_place(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for name in ("loop/x", "a\0b/c", "x" * 5000, "\ud800/x"):
        assert real(f"{tmp_path}/{name}") == f"{tmp_path}/{name}"
    assert Resolver().place("/..") == ("/", "/", "/")


@pytest.mark.parametrize("folds", [True, False])
@pytest.mark.parametrize("made", ["a", "a/secret", "a/Secret/x"])
def test_within_holds_before_and_after_a_folder_is_made(disk, made, folds):
    disk.exact.update([] if folds else [disk.root, f"{disk.root}/a"])
    os.makedirs(f"{disk.root}/{made}")
    assert within(f"{disk.root}/a/secret/x", f"{disk.root}/a/Secret") is folds
    assert not within(f"{disk.root}/a/secrets", f"{disk.root}/a/Secret")


def test_twins_stay_apart_where_case_is_heeded(disk):
    disk.exact.add(disk.root)
    for name in ("Secret", "secret"):
        os.mkdir(f"{disk.root}/{name}")
    for unlistable in ([], [disk.root]):
        disk.unlistable.update(unlistable)
        assert real(f"{disk.root}/Secret") == f"{disk.root}/Secret"
        assert not within(f"{disk.root}/secret", f"{disk.root}/Secret")


def test_a_folder_that_cannot_be_listed_gives_one_spelling(disk):
    os.makedirs(f"{disk.root}/Secret/Inner")
    disk.unlistable.add(disk.root)
    found = {real(f"{disk.root}/{name}/INNER") for name in ("Secret", "SECRET", "secret")}
    assert found == {f"{disk.root}/secret/Inner"}


def test_a_folder_is_listed_again_only_after_a_change(disk):
    os.mkdir(f"{disk.root}/Secret")
    os.utime(disk.root, (1, 1))
    assert {real(f"{disk.root}/SECRET") for _ in range(5)} == {f"{disk.root}/Secret"}
    assert disk.listed[disk.root] == 1
    os.rename(f"{disk.root}/Secret", f"{disk.root}/secret")
    assert real(f"{disk.root}/Secret") == f"{disk.root}/secret"


def test_a_large_busy_folder_is_not_listed_for_each_change(disk, monkeypatch):
    monkeypatch.setattr(spelling, "LARGE", 0)
    for number in range(5):
        os.mkdir(f"{disk.root}/Name{number}")
        assert real(f"{disk.root}/Name0") == f"{disk.root}/Name0"
    assert disk.listed[disk.root] == 1
    assert real(f"{disk.root}/name4") == f"{disk.root}/Name4"


@pytest.mark.parametrize("folds", [True, False])
def test_a_deny_rule_holds_for_other_spellings(disk, folds):
    root = disk.root
    for folder in ("Code/Public", "Code/Private", "App/Keys"):
        os.makedirs(f"{root}/{folder}")
    disk.exact.update([] if folds else [root, f"{root}/Code", f"{root}/App"])
    layout = Layout(2, f"{root}/app", f"{root}/app")
    rules = [
        Rule("*", "*", "allow"),
        Rule(OUTSIDE, f"{root}/code/*", "deny"),
        Rule(OUTSIDE, f"{root}/code/public/*", "allow"),
        Rule("read", "Keys/*", "deny"),
    ]
    expected = "deny" if folds else "allow"
    assert judge(rules, layout, f"{root}/CODE/private/a", "read") == expected
    assert judge(rules, layout, f"{root}/app/keys/a", "read") == expected
    assert judge(rules, layout, f"{root}/code/public/a", "read") == "allow"
    assert judge(rules, layout, f"{root}/app/a", "read") == "allow"
