import asyncio
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lsp_agent.index.index import Index
from lsp_agent.index.stored.location import store_path
from lsp_agent.index.stored.store import IndexStore
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace
from tests.support.project import children_of, eventually, is_running

LARGE = {f"m{n}.py": f"def f{n}(): pass\n" + "# padding\n" * 1000 for n in range(60)}
LOOK_UP = """
import asyncio, pathlib
from lsp_agent.index.index import Index, View, Workspace
workspace = Workspace(pathlib.Path.cwd())
print(len(asyncio.run(Index(workspace).symbols(View(workspace), "f", 1000))))
"""


def workers_of(pid):
    return [child for child, command in children_of(pid).items() if "-m lsp_agent.index" in command]


async def names(index, view=None, query=""):
    found = await index.symbols(view or View(index.workspace), query, 100)
    return [f"{index.workspace.name(each.path)} {each.name}" for each in found]


def test_it_follows_the_disk_the_buffers_and_the_draft(project):
    project.write({"a.py": "def a(): pass\n", ".gitignore": "built/\n", "built/x.py": "x = 1\n"})
    (project.root / "empty/deep").mkdir(parents=True)
    workspace = Workspace(project.root)
    index, view = Index(workspace), View(workspace)

    async def settled():
        await asyncio.sleep(0.05)  # so that the stamps are believed
        return await names(index, view)

    async def main():
        assert await settled() == ["a.py a"]
        before = (project.root / "a.py").stat()
        project.write({"a.py": "def b(): pass\n"})
        os.utime(project.root / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert await settled() == ["a.py b"]
        project.write({"empty/deep/c.go": "package p\nfunc c() {}\n"})
        assert await settled() == ["a.py b", "empty/deep/c.go c"]
        project.write({".gitignore": "built/\nempty/\n"})
        workspace.buffers |= {project.root / "a.py": "d = 1\n", project.root / "built/x.py": "x = 1\n"}
        assert await settled() == ["a.py d"]
        await view.edit(lambda stage: stage.move(project.root / "a.py", project.root / "e.py"))
        assert await settled() == ["e.py d"]
        assert await names(index) == ["a.py d"]

    asyncio.run(main())


def test_it_follows_a_branch_switch(project):
    project.write({"a.py": "old = 1\n"}).git("init", "-qb", "one")
    project.git("add", ".")
    project.git("commit", "-qm", "one")
    project.git("checkout", "-qb", "two")
    project.write({"a.py": "new = 1\n", "b/b.py": "more = 1\n"}).git("add", ".")
    project.git("commit", "-qm", "two")

    async def main():
        index = Index(Workspace(project.root))
        assert await names(index) == ["a.py new", "b/b.py more"]
        project.git("checkout", "-q", "one")
        assert await names(index) == ["a.py old"]

    asyncio.run(main())


def test_whole_names_come_before_beginnings_parts_and_scattered_letters(project):
    project.write({"a.py": "t_o_t = subtotal = totals_by_day = Total = tot = other = 1\n"})
    found = asyncio.run(names(Index(Workspace(project.root)), query="tot"))
    assert [each.split()[1] for each in found] == ["tot", "Total", "totals_by_day", "subtotal", "t_o_t"]


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5000], lambda data: b""])
def test_a_damaged_index_is_rebuilt(project, damage):
    project.write({"a.py": "a = 1\n"})
    path = store_path(project.root)

    async def main():
        index = Index(Workspace(project.root))
        await names(index)
        path.write_bytes(damage(path.read_bytes()))
        assert await names(index) == ["a.py a"]

    asyncio.run(main())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_two_processes_build_it_at_once_and_run_none_of_its_code(project):
    project.write(LARGE | {f"{name}.py": "open('ran', 'w'); raise SystemExit" for name in ("msgspec", "tree_sitter")})
    both = [
        subprocess.Popen([sys.executable, "-P", "-c", LOOK_UP], cwd=project.root, stdout=subprocess.PIPE) for _ in "ab"
    ]
    assert [each.communicate()[0] for each in both] == [b"60\n", b"60\n"]


def test_workers_die_with_us(project):
    project.write({f"m{n}.py": "x = [" + "1," * 100_000 + "]" for n in range(40)})
    parent = subprocess.Popen([sys.executable, "-P", "-c", LOOK_UP], cwd=project.root)
    workers = eventually(lambda: workers_of(parent.pid))
    for worker in workers:
        os.kill(worker, signal.SIGSTOP)  # as if it were stuck in a file
    time.sleep(0.3)  # it can be seen a moment before its parent has its id
    parent.kill()
    parent.wait()
    eventually(lambda: not any(map(is_running, workers)))


def test_closing_ends_a_refresh(project):
    project.write({f"m{n}.py": "x = [" + "1," * 1_000_000 + "]" for n in range(10)})

    async def main():
        index = Index(Workspace(project.root))
        index.refresh_soon()
        await asyncio.to_thread(eventually, lambda: workers_of(os.getpid()))
        await index.close()
        assert not workers_of(os.getpid())

    asyncio.run(main())


def test_a_refresh_waits_until_no_tool_runs(project):
    project.write(LARGE)

    async def main():
        index = Index(Workspace(project.root))
        with index.giving_way():
            index.refresh_soon()
            await asyncio.sleep(1)
            assert not store_path(project.root).exists()
        await asyncio.to_thread(eventually, lambda: IndexStore(project.root).is_ranked())
        await index.close()

    asyncio.run(main())


def test_a_query_from_a_tool_finishes_a_paused_refresh(project):
    project.write(LARGE)

    async def main():
        index = Index(Workspace(project.root))
        with index.giving_way():
            refresh = asyncio.create_task(index.refresh())
            await asyncio.sleep(0.5)
            assert not refresh.done()
            assert len(await asyncio.wait_for(names(index, query="f"), 60)) == len(LARGE)
        await refresh
        await index.close()

    asyncio.run(main())


def test_a_small_workspace_is_not_refreshed(project):
    project.write({"a.py": "a = 1\n"} | {f"{n}.txt": "" for n in range(30)})
    asyncio.run(Index(Workspace(project.root)).refresh())
    assert not store_path(project.root).exists()


def test_opening_a_file_in_the_home_folder_indexes_no_other(project):
    (project.home / "private.py").write_text("secret = 1\n")
    workspace = Workspace(Path.home(), buffers={project.home / "open.py": "shown = 1\n"}, loose=True)
    assert asyncio.run(names(Index(workspace))) == ["open.py shown"]
