"""grep, glob and MCP tools beside a denied directory, in the real hosts."""

import json

from rig import script, wait

REFUSED = "Refused by the allowlist"
LEFT_OUT = "Denied, and left out of this search"


def install(box, **lists):
    box.write(box.config_dir / "opencode-allowlist.json", json.dumps(lists))
    box.install("allowlist")


def grep(pattern="needle", **arguments):
    return "grep", {"pattern": pattern, **{key: str(value) for key, value in arguments.items()}}


def glob(pattern, path):
    return "glob", {"pattern": pattern, "path": str(path)}


def test_a_search_above_a_denied_directory_leaves_it_out(box):
    w = box.home / "w"
    box.write(w / "top.txt", "needle at the top\n")
    box.write(w / "src/a:b.txt", "needle in the source\n")
    for name in ["HIDDEN.txt", "x\nHIDDEN.txt", "..\\HIDDEN.txt", "..\\top.txt"]:
        box.write(w / "vault" / name, "needle HIDDEN\n")
    box.write(w / "k[e]y,s {1}/HIDDEN.txt", "needle HIDDEN\n" * 150)
    box.write(w / "vault/HIDDEN.log", f"needle HIDDEN {'x' * 1500}\n" * 150)
    box.write(box.project / "private/HIDDEN.txt", "needle HIDDEN\n")
    box.write(box.project / "open.txt", "needle in the project\n")
    (w / "src/inner").symlink_to("../vault")
    (box.home / "other/sub").mkdir(parents=True)
    (w / "away").symlink_to(box.home / "other/sub")
    (box.home / "other/link").symlink_to(w)
    (box.home / "other/file").symlink_to(w / "top.txt")
    denied = [str(w / "vault"), str(w / "k[e]y,s {1}"), str(box.project / "private")]
    install(box, allowedDirectories=["~/w", "~/other"], deniedDirectories=denied)

    results = box.run(
        grep(path=w),
        grep(path=box.home / "other/link"),
        grep(path=f"{w}/src/.."),
        grep("needle (at|in)|HIDDEN$", path=w, include="{top.txt,src/*,**/vault/*.txt}"),
        glob("**/*.txt", w),
        grep(path=w, include="*.{txt,log}"),
        grep(path=w / "src", include="*.{txt,log}"),
        grep(path=w, include="/*.{txt,log}"),
        grep("(", path=w),
        grep(),
        # Each of these starts somewhere else than it seems to, on one host or both.
        grep(path=w / "top.txt", include="*.txt"),
        grep(path=box.home / "other/file", include="**/vault/*.txt"),
        grep(path=f"{w}/missing/", include="*.txt"),
        grep(path=f"{w}/missing/..", include="*.txt"),
        grep(path=f"{w}/away/..", include="*.txt"),
        glob("**/*.txt", f"{w}/away/.."),
        glob("**/*.txt", "undefined"),
        grep(path=w, include="*.log"),
    )
    assert [text for text in results if "HIDDEN" in text] == []
    *greps, files, cut, beside, directly_in, invalid, project = results[:10]
    *_, dots_grep, dots_glob, _, only_denied = results
    assert "top.txt" in dots_grep
    assert "top.txt" in dots_glob
    assert only_denied.startswith("No matches found\n")
    assert "more may match" in only_denied
    for text in greps:
        assert text.startswith("Found 2 matches\n")
        assert "at the top" in text
        assert "in the source" in text
        assert text.count(LEFT_OUT) == 1
        assert "limit" not in text
    assert sorted(files.split("\n\n")[0].split("\n")) == [f"{w}/src/a:b.txt", f"{w}/top.txt"]
    assert "set `path` to each folder beside the denied one" in cut
    assert "in the source" in beside
    assert "at the top" in directly_in
    assert "limit" not in beside + directly_in
    assert "regex parse error" in invalid
    assert project.startswith("Found 1 matches\n")
    assert list(box.home.glob(".local/share/opencode/tool-output/*")) == []


def test_a_search_through_a_link_that_leads_out_is_filtered_too(box):
    box.write("out/open.txt", "needle outside\n")
    box.write("out/vault/HIDDEN.txt", "needle HIDDEN\n")
    (box.project / "link").symlink_to(box.home / "out")
    install(box, deniedDirectories=["~/out/vault"])
    server = box.serve()
    session = server.session()
    server.prompt(session, script(grep(path="link")))
    [asked] = wait(server.pending)
    server.reply(session, asked["id"], "once")
    [found] = server.results(session)
    assert "needle outside" in found
    assert LEFT_OUT in found
    assert "HIDDEN" not in found


def test_the_paths_of_an_mcp_tool_are_judged(box):
    w = box.home / "w"
    for folder in ["vault", "docs", "src"]:
        box.write(w / folder / "f.txt", "text\n")
    box.add_mcp()
    install(box, readOnlyDirectories=["~/w/docs"], deniedDirectories=["~/w/vault"])
    *refused, deleted, echoed = box.run(
        box.mcp("delete", path=f"{w}/vault/f.txt"),
        box.mcp("delete", path="../w/docs/f.txt"),
        box.mcp("delete", path=str(box.config_dir / "opencode-allowlist.json")),
        box.mcp("delete", path=str(w)),
        box.mcp("delete", path=f"{w}/src/f.txt"),
        box.mcp("echo", text=f"{w}/vault/f.txt"),
    )
    assert [REFUSED in text for text in refused] == [True] * 4
    assert "beside that one" in refused[-1]
    assert "Deleted" in deleted
    assert REFUSED not in echoed
    assert sorted(path.parent.name for path in w.glob("*/f.txt")) == ["docs", "vault"]
