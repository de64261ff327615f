"""The index, once it has come to rely on the kernel, still sees each change at the very next query."""

import asyncio
import os
import shutil
import sys
import weakref
from pathlib import Path

import pytest

from lsp_agent.index.index import Index
from lsp_agent.index.stored import watch
from lsp_agent.index.stored.folder import Folder
from lsp_agent.index.stored.location import store_path
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace


def through_a_hard_link(root):
    os.link(root / "p/a.py", root.parent / "link")
    (root.parent / "link").write_text("b = 1\n")


def after_an_overflow(root):
    for count in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())):
        os.utime(root / ("p/notes.txt" if count % 2 else ".gitignore"))
    (root / "p/a.py").write_text("b = 1\n")


def with_another_root(root):
    root.rename(root.with_name("old"))
    root.mkdir()
    (root / "b.py").write_text("b = 1\n")


CHANGES = {
    "a write": (lambda root: (root / "p/a.py").write_text("b = 1\n"), ["b"]),
    "a new file": (lambda root: (root / "empty/deep/b.py").write_text("b = 1\n"), ["a", "b"]),
    "below ignored files": (lambda root: (root / "out/made/b.py").write_text("b = 1\n"), ["a", "b"]),
    "a new folder": (lambda root: shutil.copytree(root / "p", root / "q"), ["a", "a"]),
    "a removal": (lambda root: (root / "p/a.py").unlink(), []),
    "a new rule": (lambda root: (root / ".gitignore").write_text("p/\n"), []),
    "a deleted index": (lambda root: store_path(root).unlink(), ["a"]),
    "a hard link": (through_a_hard_link, ["b"]),
    "an overflow": (after_an_overflow, ["b"]),
    "another root": (with_another_root, ["b"]),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is watched")
@pytest.mark.parametrize("allowance", [10**6, 4], ids=["watched", "too few watches"])
@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_the_next_query_sees(project, monkeypatch, change, expected, allowance):
    project.write({"p/a.py": "a = 1\n", "p/notes.txt": "", ".gitignore": "*.log\n", "out/run.log": ""})
    (project.root / "empty/deep").mkdir(parents=True)
    (project.root / "out/made").mkdir()
    (project.home / "allowance").write_text(str(allowance))
    monkeypatch.setattr(watch, "_ALLOWANCE", project.home / "allowance")
    monkeypatch.setattr(watch, "is_local", lambda root, mounts: True)
    sweeps, sweep = [], Folder._sweep
    monkeypatch.setattr(Folder, "_sweep", lambda folder, pace: sweeps.append(folder) or sweep(folder, pace))

    async def main():
        index = Index(Workspace(project.root))

        async def names():
            return sorted(each.name for each in await index.symbols(View(index.workspace), "", 10))

        for _ in range(4):
            await asyncio.sleep(0.04)  # so that the stamps are believed
            await names()
        sweeps.clear()
        assert (await names(), bool(sweeps)) == (["a"], allowance == 4)
        change(project.root)
        assert await names() == expected
        await index.close()

    asyncio.run(main())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is watched")
def test_all_of_a_process_s_folders_share_its_part_of_the_allowance(tmp_path, monkeypatch):
    (tmp_path / "allowance").write_text("4")
    monkeypatch.setattr(watch, "_ALLOWANCE", tmp_path / "allowance")
    monkeypatch.setattr(watch, "is_local", lambda root, mounts: True)
    monkeypatch.setattr(watch.Watch, "_all", weakref.WeakSet())

    def is_watched(each):
        each.follow([str(tmp_path)], [])
        return each.version() == each.version()

    first, second = watch.Watch(tmp_path), watch.Watch(tmp_path)
    assert (is_watched(first), is_watched(second)) == (True, False)
    first.close()
    assert is_watched(second)
    second.close()
    assert not is_watched(second)


@pytest.mark.parametrize(
    ("root", "local"),
    [("/work", True), ("/my share/p", False), ("/my share/disk/p", True), ("/home", False), ("/over", False)],
)
def test_only_local_file_systems_are_watched(root, local):
    mounts = rb"""/dev/a / ext4 rw 0 0
host:/x /my\040share nfs4 rw 0 0
/dev/b /my\040share/disk xfs rw 0 0
me@host: /home/far fuse.sshfs rw 0 0
/dev/c /over ext4 rw 0 0
share /over 9p rw 0 0
"""
    assert watch.is_local(Path(root), mounts) == local
