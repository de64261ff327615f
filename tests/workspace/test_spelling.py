"""One file under several spellings. On Linux, the calls that reach the disk are made to fold names as macOS does."""

import io
import os
import sys
import unicodedata
from functools import partial

import pytest

from lsp_agent.permissions.rules import Rule
from lsp_agent.workspace.disk.spelling import spelled_as_on_disk
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace

COMPOSED, DECOMPOSED = "caf\xe9", "cafe\u0301"
forms = pytest.mark.skipif(sys.platform == "win32", reason="Windows tells Unicode forms apart")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "Project/Src").mkdir(parents=True)
    for name in ("Main.py", f"{DECOMPOSED}.py"):
        (tmp_path / "Project/Src" / name).write_text("saved")
    return tmp_path.resolve() / "Project"


@pytest.fixture
def folding(root, monkeypatch):
    listdir, access, top = os.listdir, os.access, str(root.parent)

    def fold(name):
        return unicodedata.normalize("NFD", name).lower()

    def folded(call, path, *arguments, **options):
        if str(path).startswith(f"{top}/"):
            names, path = str(path).removeprefix(f"{top}/").split("/"), top
            for name in names:
                entries = listdir(path) if access(f"{path}/.", os.F_OK) else []
                path += "/" + next((each for each in entries if fold(each) == fold(name)), name)
        return call(path, *arguments, **options)

    if sys.platform == "linux":
        for module, name in ((os, "stat"), (os, "lstat"), (os, "listdir"), (os, "access"), (io, "open")):
            monkeypatch.setattr(module, name, partial(folded, getattr(module, name)))


@pytest.mark.parametrize(
    ("opened", "asked"),
    [
        ("Src/Main.py", "src/MAIN.PY"),
        ("src/main.py", "Src/Main.py"),
        ("Src/Unsaved.py", "SRC/unsaved.py"),
        pytest.param(f"Src/{COMPOSED}.py", f"Src/{DECOMPOSED}.py", marks=forms),
        pytest.param(f"Src/{DECOMPOSED}.py", f"src/{COMPOSED.upper()}.py", marks=forms),
    ],
)
def test_another_spelling_reads_the_unsaved_buffer(root, folding, opened, asked):
    view = Stage(Workspace(root, buffers={root / opened: "unsaved"}), {})
    assert view.read(view.resolve(asked)) == view.workspace.read(view.workspace.resolve(asked)) == "unsaved"


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        ("src/main.py", "SRC/MAIN.py", "Src/Main.py"),
        ("src/New.py", "SRC/new.py", "Src/New.py"),
        ("New/Deep/a.py", "new/deep/A.py", "New/Deep/a.py"),
        pytest.param(f"{COMPOSED}.md", f"{DECOMPOSED}.md", f"{COMPOSED}.md", marks=forms),
    ],
)
def test_two_spellings_make_one_entry_in_the_draft(root, folding, first, second, shown):
    view = Stage(Workspace(root), {})
    view.write(view.resolve(first), "first")
    view.write(view.resolve(second), "second")
    assert {view.workspace.name(path): file.text for path, file in view.files().items()} == {shown: "second"}


def test_a_root_keeps_the_spelling_that_it_was_opened_with(root, folding):
    opened = root.with_name("PROJECT")
    assert spelled_as_on_disk(root.with_name("project") / "src/main.py", [opened]) == opened / "Src/Main.py"


@pytest.mark.skipif(sys.platform != "linux", reason="case has to count")
def test_where_case_counts_they_are_two_files(root):
    view = Stage(Workspace(root, buffers={root / "Src/Main.py": "unsaved"}), {})
    names = ["Src/main.py", "Src/MAIN.py", f"Src/{COMPOSED}.py", "New/a.py", "new/a.py"]
    for name in names:
        view.create(view.resolve(name), name)
    assert {view.workspace.name(path) for path in view.files()} == set(names)


@pytest.mark.parametrize(("written", "asked"), [(COMPOSED, DECOMPOSED.upper()), (DECOMPOSED, COMPOSED)])
def test_a_deny_rule_covers_each_spelling(root, written, asked):
    assert Rule("Read", f"{written}/*.txt").matches_path(root / asked / "a.txt", [root], any_case=True)
