"""What `--patch` writes, `accept --patch` loads to the byte."""

import os

import pytest

from tests.support.model import edit, patch, write

TEXT = "one\ntwo\ncafé\n"
ODD_NAMES = ["with space", "naïve 日本", 'quo"te', "tab\tbed", "back\\slash", "-dash", "b/a", "./~/tilde", "[x]*"]
EDITED = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "mixed": b"one\r\ntwo\nthree\r\n",
    "bom": TEXT.encode("utf-8-sig"),
    "inner bom": "one\ntwo\n\ufeffthree\n".encode(),
    "utf-16le": ("\ufeff" + TEXT).encode("utf-16-le"),
    "utf-16be": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode("utf-16-be"),
    "latin-1": TEXT.encode("latin-1"),
    "unended": b"one\ntwo",
    "like a diff": b"-- a\n++ b\n@@ two\n\f\n\n",
    "script": b"#!/bin/sh\ntwo\n",
    **{name: TEXT.encode() for name in ODD_NAMES},
}
MOVED = {f"old/{name}": EDITED[name] for name in ("crlf", "bom", "utf-16le", "latin-1", "script")}


def state(project):
    return {name: (data, os.access(project.root / name, os.X_OK)) for name, data in project.tree().items()}


def commit(project):
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "start")


def load(project, data):
    (project.home / "p").write_bytes(data if isinstance(data, bytes) else data.encode())
    return project.cli("accept", "--apply", "--patch", project.home / "p")


@pytest.mark.parametrize("folder", ["", "sub folder"])
def test_every_kind_of_file_and_change_round_trips(project, folder):
    top, project.root = project.root, project.root / folder
    project.write({**EDITED, **MOVED, "gone": EDITED["utf-16be"], "empty": "", "replaced": "x\n", "replacer": "y\n"})
    for name in ("script", "old/script", "replacer"):
        (project.root / name).chmod(0o755)
    project.git("init", "-q", cwd=top)
    before = state(project)
    turn = write("new/crlf", "a\r\nb") + write("new/empty", "") + write("new/é x", "é\n")
    for name in EDITED:
        turn += edit(name, "two", "2  ")
    moves = {**{name: name.replace("old/", "moved/") for name in MOVED}, "replacer": "replaced"}
    turn += patch(
        "".join(f"*** Delete File: {name}\n" for name in ("gone", "empty", "replaced"))
        + "".join(f"*** Update File: {old}\n*** Move to: {new}\n" for old, new in moves.items())
    )
    project.run(turn, flags=["--apply", "--patch", project.home / "ci.patch"])
    after = state(project)
    assert not [name for name in before if before[name] == after.get(name)], project.model.results
    assert project.cli("undo").returncode == 0

    loaded = project.cli("accept", "--patch", project.home / "ci.patch")
    assert (loaded.returncode, state(project)) == (0, before), loaded.stderr
    project.cli("accept")
    assert state(project) == after
    project.cli("undo")
    assert state(project) == before
    project.git("apply", "--whitespace=nowarn", project.home / "ci.patch")
    assert state(project) == after


def test_gits_own_renames_load_and_the_users_git_settings_change_nothing(project):
    commit(project.write({"a": TEXT * 3}))
    project.git("mv", "a", "b")
    project.write({"b": TEXT * 3 + "more \n"})
    made, after = project.git("diff", "HEAD"), project.tree()
    project.git("reset", "-q", "--hard")
    (project.home / ".gitconfig").write_text("[core]\nautocrlf = true\n[apply]\nwhitespace = fix\n")
    assert "rename from a" in made and load(project, made).returncode == 0
    assert project.tree() == after


CHANGE = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"


@pytest.mark.parametrize(
    ("data", "before", "after"),
    [
        (CHANGE, "zero\r\none\r\ntwo\r\n", "zero\r\none\r\n2\r\n"),
        (CHANGE, "one\r\ntwo\r\nthree\r\n", "one\r\n2\r\nthree\r\n"),
        (CHANGE.replace("\n", "\r\n").encode("utf-16"), "one\ntwo\n", "one\n2\n"),
        (CHANGE.encode("utf-8-sig"), "one\ntwo\n", "one\n2\n"),
        ("", "one\n", "one\n"),
    ],
)
def test_a_patch_loads_where_it_or_the_file_was_saved_differently(project, data, before, after):
    loaded = load(project.write({"f": before}), data)
    assert (loaded.returncode, project.read("f")) == (0, after), loaded.stderr


def new_file(name, mode="100644"):
    return f"diff --git a/{name} b/{name}\nnew file mode {mode}\n--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+f\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (new_file("g") + CHANGE.replace("two", "other"), "f: "),
        (CHANGE.replace("-two\n+2", "-2\n+two"), "already have"),
        (new_file("../g"), "not among the repository's files"),
        (new_file(".git/hooks/pre-commit"), "not among the repository's files"),
        (new_file(".envrc"), "Not allowed"),
        ("Not Found", "names no file"),
    ],
)
def test_a_patch_that_cannot_be_loaded_says_why_and_changes_nothing(project, data, cause):
    before = state(project.write({"f": "one\ntwo\n"}))
    loaded = load(project, data)
    assert loaded.returncode in (1, 2) and cause in loaded.stderr
    assert state(project) == before and not (project.root.parent / "g").exists()


def test_a_patch_whose_lines_were_padded_says_so(project):
    lines = ["diff --git a/a b/a", "--- a/a", "+++ b/a", "@@ -1 +1 @@", "-one", "+two"]
    project.write({"a": "one\n", "p": "".join(f"{line:30}\n" for line in lines)})
    assert "added spaces" in project.cli("accept", "--apply", "--patch", "p").stderr and project.read("a") == "one\n"
