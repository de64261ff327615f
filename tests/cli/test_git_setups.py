"""Submodules, sparse checkouts and converted line endings."""

import pytest

from tests.support.model import edit, write


def commit(project, cwd=None):
    project.git("add", "-A", cwd=cwd)
    project.git("commit", "-qm", "Next", cwd=cwd)


@pytest.mark.parametrize("attributes", ["", "* text=auto\n", "a.txt text\n"])
def test_a_patch_made_under_autocrlf_applies_in_any_clone(project, attributes):
    project.write({"a.txt": "one\ntwo\n", "dos.txt": "one\r\ntwo\r\n"}).git("init", "-q")
    commit(project)
    project.write({".gitattributes": attributes}).git("add", ".gitattributes")
    project.git("commit", "-qm", "Attributes")
    project.git("clone", "-q", ".", clone := project.root.parent / "clone")
    project.git("config", "core.autocrlf", "true")
    project.write({"a.txt": "one\r\ntwo\r\n"})
    turns = edit("a.txt", "two", "2") + edit("dos.txt", "two", "2") + write("new.txt", "new\r\n")
    project.run(turns, flags=["--patch", patch := str(project.root.parent / "change.patch")])

    project.git("apply", "--whitespace=nowarn", patch, cwd=clone)
    found = [(clone / name).read_bytes() for name in ("a.txt", "dos.txt", "new.txt")]
    assert found == [b"one\n2\n", b"one\r\n2\r\n", b"new\n"]
    project.git("apply", "--check", patch)
    assert project.cli("accept", "--apply", "--patch", patch).returncode == 0
    assert project.read("a.txt") == project.read("dos.txt") == "one\r\n2\r\n"
