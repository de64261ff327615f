"""Confined commands can use git in a repository that holds secrets, and get none of them out of it."""

import os

from tests.shadow.driver import commit
from tests.support.model import bash, edit

LONG_AGO = 1_700_000_000
PRY = "git show HEAD~1:.env; git show HEAD:private/pay; git cat-file --batch-all-objects --batch; cat .git/config"


def results(project, kind, *turns):
    project.cli("trust")
    project.act(*turns, mode="default", shadow=kind, deny=["Read(private/**)"], no_tests=True)
    return project.model.results


def test_builds_and_mixed_lines_can_call_git(project, kind):
    scripts = {"version.sh": "git describe && git rev-list --count HEAD\n", "pry.sh": f"({PRY}) | tr a-z A-Z\n"}
    commit(project.write({".env": "hush one\n", "private/pay": "hush two\n", "a.txt": "old\n", **scripts}))
    project.git("tag", "-am", "first", "v1.0")
    project.git("rm", "-q", ".env")
    project.git("commit", "-qm", "second")
    project.git("remote", "add", "origin", "https://me:hush-three@example.invalid/a.git")
    mixed = bash("git status --short && git diff a.txt && sh version.sh")
    _, built, pried, alone = results(
        project, kind, edit("a.txt", "old", "new"), mixed, bash("sh pry.sh"), bash("git show")
    )
    assert " M a.txt" in built and "-old\n+new" in built and "v1.0-1-g" in built and "\n2\n" in built, built
    assert "error" not in built and "fatal" not in built
    assert "\nOLD\n" in pried and "[CORE]" in pried and "HUSH" not in pried
    assert "deleted file" in alone and "hush" not in alone


def test_a_submodule_keeps_its_secrets_too(project, kind):
    library = project.root.parent / "library"
    library.mkdir()
    (library / ".env").write_text("hush\n")
    for line in ("init -q", "add -A", "commit -qm inner"):
        project.git(*line.split(), cwd=library)
    commit(project.write({"t.sh": "cd lib; git log --format=%s; git show HEAD:.env | tr a-z A-Z\n"}))
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    [result] = results(project, kind, bash("sh t.sh"))
    assert "inner" in result and "HUSH" not in result


def test_git_still_sees_a_change_of_equal_size_after_a_command_rewrote_its_index(project, kind):
    """Git reads a file again only while the index is no newer than it, so the index must keep its time."""
    project.write({"a.txt": "old\n", "t.sh": "git update-index --add t.sh --chmod=+x t.sh\n"})
    os.utime(project.root / "a.txt", (LONG_AGO, LONG_AGO))
    commit(project)
    project.git("config", "core.trustctime", "false")
    project.write({"a.txt": "new\n"})
    for name in ("a.txt", ".git/index"):
        os.utime(project.root / name, (LONG_AGO, LONG_AGO))
    assert "+new" in results(project, kind, bash("sh t.sh"), bash("git diff"))[-1]
