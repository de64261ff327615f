"""Submodules, sparse checkouts and converted line endings."""

import pytest

from tests.support.model import edit, write

LOCAL = ("-c", "protocol.file.allow=always")


def commit(project, cwd=None):
    project.git("add", "-A", cwd=cwd)
    project.git("commit", "-qm", "Next", cwd=cwd)


def errors_since(project, revision):
    done = project.cli("fix", "--json", "--since", revision)
    return [row["path"] for event in done.events if event["type"] == "fixes" for row in event["errors"]]


@pytest.fixture
def with_submodule(project):
    """`use.py` imports from the submodule `lib`."""
    (source := project.root.parent / "lib").mkdir()
    (source / "core.py").write_text("A = 1\n")
    project.git("init", "-q", cwd=source)
    commit(project, source)
    project.write({"use.py": "from lib.core import A\n\nprint(A)\n", "old.py": "print(old)\n"}).git("init", "-q")
    project.git(*LOCAL, "submodule", "add", "-q", str(source), "lib")
    commit(project)
    return project


def test_since_finds_the_errors_that_a_submodule_bump_adds(with_submodule):
    project = with_submodule.write({"lib/core.py": "B = 1\n"})
    commit(project, project.root / "lib")
    commit(project)
    assert errors_since(project, "HEAD~") == ["use.py"]


def test_since_blames_nothing_on_what_a_sparse_checkout_leaves_out(project):
    project.write({"app/use.py": "from lib.core import A\n\nprint(A)\n", "lib/core.py": "A = 1\n"}).git("init", "-q")
    commit(project)
    commit(project.write({"lib/core.py": "A = 2\n"}))
    project.git("sparse-checkout", "set", "app")
    assert errors_since(project.write({"app/new.py": "print(new)\n"}), "HEAD~") == ["app/new.py"]


@pytest.mark.parametrize(("module", "state"), [("lib.core", "unchecked"), ("lib.typo", "problems")])
def test_an_import_of_what_a_sparse_checkout_leaves_out_is_a_gap_and_no_error(project, module, state):
    project.write({"app/use.py": "print(1)\n", "lib/core.py": "A = 1\n"}).git("init", "-q")
    commit(project)
    project.git("sparse-checkout", "set", "app")
    done = project.run(edit("app/use.py", "print(1)", f"from {module} import A\n\nprint(A)"))
    check = done.result["proposal"]["check"]
    assert (check["state"], "sparse checkout" in str(check["gaps"])) == (state, state == "unchecked")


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
