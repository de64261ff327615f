"""Files that other programs hold, and the other names that Windows gives a file."""

import _winapi
import ctypes
import json
from pathlib import Path

import pytest

from lsp_agent.errors import Refusal
from lsp_agent.shadow.copy.paths import PathMap
from lsp_agent.workspace.review import transaction
from lsp_agent.workspace.review.transaction import Write, commit, roll_back
from tests.support.model import call, edit, write

SHARE_READING = 1


def rewrite(project, *names):
    writes = [Write(str(project.root / name), b"the old text", b"new") for name in names]
    commit(project.home / "transaction.json", writes)


def test_a_file_that_another_program_has_open_is_written(project):
    project.write({"a": "the old text"})
    with open(project.root / "a") as held:
        rewrite(project, "a")
        assert held.read() == "new"
    assert project.tree() == {"a": b"new"}


@pytest.mark.parametrize(
    ("new", "left", "recovered"),
    [
        (b"new", b"new old text", b"the old text"),
        (b"THE NEW, LONGER TEXT", b"the old tLONGER\0\0", b"the old text"),
        (b"new", b"the old", b"the old"),  # these two are the user's own edits since
        (b"new", b"new OLD text", b"new OLD text"),
    ],
)
def test_a_write_in_place_that_a_power_cut_tore_is_taken_back(project, monkeypatch, new, left, recovered):
    project.write({"a": "the old text"})
    log = project.home / "transaction.json"

    def power_cut(target, _):
        target.write_bytes(left)
        raise SystemExit

    with monkeypatch.context() as patched, open(project.root / "a"), pytest.raises(SystemExit):
        patched.setattr(transaction, "_write_in_place", power_cut)
        patched.setattr(transaction, "roll_back", lambda _: None)
        commit(log, [Write(str(project.root / "a"), b"the old text", new)])
    roll_back(log)
    assert project.tree() == {"a": recovered}


def test_a_locked_file_is_named_and_nothing_changes(project, monkeypatch):
    before = project.write({"a": "the old text", "b": "the old text"}).tree()
    monkeypatch.chdir(project.root)  # `_winapi.CreateFile` takes only ASCII
    lock = _winapi.CreateFile("b", _winapi.GENERIC_READ, SHARE_READING, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        with pytest.raises(Refusal, match="b is locked by another program"):
            rewrite(project, "a", "b")
    finally:
        _winapi.CloseHandle(lock)
    assert project.tree() == before


def test_no_other_name_gets_round_a_deny_rule(project):
    project.write({"Private/long notes.txt": "the hidden words"})
    path = project.root / "Private/long notes.txt"
    short = ctypes.create_unicode_buffer(1000)
    ctypes.windll.kernel32.GetShortPathNameW(str(path), short, len(short))
    assert "~" in Path(short.value).name
    names = ["PRIVATE\\LONG NOTES.TXT", "private./long notes.txt. ", f"{path}::$DATA", f"\\\\?\\{path}", short.value]
    reads = [call("Read", file_path=name) for name in [*names, f"Private/{Path(short.value).name}"]]
    for rule in ("Private/long notes.txt", "private\\*.txt", str(path)):
        project.act(sum(reads[1:], reads[0]), mode="bypass", deny=[f"Read({rule})"])
        assert "hidden words" not in json.dumps(project.model.requests), rule
    assert "hidden words" in project.result_of(reads[-1])


@pytest.mark.parametrize("name", ["NUL", "src/con.txt", "a.txt:stream"])
def test_a_device_or_a_stream_is_not_written(project, name):
    assert "Name an ordinary file" in project.result_of(write(name, "text"))
    assert project.tree() == {}


def test_line_endings_survive(project):
    project.write({"crlf.txt": "a\r\nb\r\n", "lf.txt": "a\nb\n"})
    project.act(edit("crlf.txt", "a\n", "x\ny\n") + edit("lf.txt", "a\n", "x\ny\n"))
    assert project.tree() == {"crlf.txt": b"x\r\ny\r\nb\r\n", "lf.txt": b"x\ny\nb\n"}


@pytest.mark.parametrize(
    ("real", "copy"),
    [
        (r"type C:\code\app\a.txt", r"type D:\shadow\C\code\app\a.txt"),
        ("cat C:/code/app/a.txt", "cat D:/shadow/C/code/app/a.txt"),
        (r'{"cwd": "C:\\code\\app"}', r'{"cwd": "D:\\shadow\\C\\code\\app"}'),
        ("cat /c/code/app/a.txt", "cat /d/shadow/C/code/app/a.txt"),
        (r"dir \\host\share\app\a", r"dir D:\shadow\HOSTSHARE\app\a"),
        (r"dir C:\code\apple", r"dir C:\code\apple"),
    ],
)
def test_paths_lead_into_the_shadow_and_back_however_they_are_written(real, copy):
    paths = PathMap([Path(r"C:\code\app"), Path(r"\\host\share\app")], Path(r"D:\shadow"))
    assert paths.to_copy(real) == copy
    assert paths.to_copy(real.lower()).lower() == copy.lower()
    assert paths.to_real(copy) == real


def test_a_path_that_needed_no_quotes_needs_none_in_the_shadow(tmp_path):
    (base := tmp_path / "John Smith/shadow").mkdir(parents=True)
    paths = PathMap([Path(r"C:\app")], base)
    _, placed = paths.to_copy(r"Remove-Item C:\app\build").split()
    (base / "C/app/build").mkdir(parents=True)
    assert Path(placed).samefile(base / "C/app/build")
    assert paths.to_real(f"{placed} {base}\\C\\app") == r"C:\app\build C:\app"
