"""Keeps one folder's store in step with the disk. No editor is relied on to say what has changed."""

import asyncio
import time
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.index.grammars import is_source
from lsp_agent.index.stored.entries import Entry
from lsp_agent.index.stored.pace import Pace
from lsp_agent.index.stored.stamps import changed_at, is_settled, stamp_of
from lsp_agent.index.stored.store import IndexStore
from lsp_agent.index.stored.watch import Watch
from lsp_agent.index.stored.workers import make_entries
from lsp_agent.workspace.ignores import Ignores, Scan
from lsp_agent.workspace.workspace import Workspace

_MOST_FILES = 200_000
_NEVER_INDEXED = ("node_modules", "site-packages", "__pycache__")  # even where nothing ignores them


class Folder:
    """One root of the workspace, with its stored index."""

    def __init__(self, root: Path, workspace: Workspace) -> None:
        self.root, self.store, self.watch = root, IndexStore(root), Watch(root)
        self.names: set[str] = set()  # of its source files
        self._workspace = workspace
        self._shape: dict[str, int] = {}  # when each folder and ignore file that the names depend on last changed
        self._swept: int | None = None  # the watch's version before the last sweep that ran to its end
        self._syncing, self._writing = asyncio.Lock(), asyncio.Lock()

    async def sync(self, pace: Pace) -> None:
        """Brings the stored index up to date, pausing whenever `pace` says so."""
        async with self._syncing:
            if (version := await asyncio.to_thread(self.watch.version)) != self._swept:
                await self._sweep(pace)
                self._swept = version

    async def _sweep(self, pace: Pace) -> None:
        if not await asyncio.to_thread(self._has_its_shape):
            await asyncio.to_thread(self._list, pace)
        if len(self.names) > _MOST_FILES:
            raise Refusal(f"{self.root} has over {_MOST_FILES:,} source files, too many to index. Use Grep.")
        await pace.wait()
        stale, gone = await asyncio.to_thread(self._differences)
        if gone:
            await asyncio.to_thread(self.store.update, {}, gone)
        if stale:
            await make_entries(self.root, stale, self._keep, self._workspace.roots, pace)

    async def _keep(self, entries: dict[str, Entry]) -> None:
        async with self._writing:
            await asyncio.to_thread(self.store.update, entries)

    def _has_its_shape(self) -> bool:
        return bool(self._shape) and list(map(changed_at, self._shape)) == list(self._shape.values())

    def _list(self, pace: Pace) -> None:
        began, self._shape = time.time_ns(), {}
        ignores = Ignores(self._workspace, self.root, hidden=False)
        sources: set[str] = set()
        inside = []  # each folder that a source file could appear in, and each file there that says what is ignored
        for scan in _scans(ignores, lambda name: is_source(name) or name == ".gitignore"):
            pace.wait_in_thread()
            folder = f"{self.root}/{scan.prefix}"
            inside.append(folder)
            if ".gitignore" in scan.skipped:
                inside.append(f"{folder}.gitignore")
            if scan.files:
                sources.update(scan.prefix + name for name in scan.files)
        above = [str(file) for file in ignores.outer_files()]
        shape = {path: changed_at(path) for path in (*above, *inside)}
        self.names = sources
        if all(is_settled(at, began) for at in set(shape.values())):
            # Files are watched too, since a folder is not told of a write through a hard link.
            watched = [*inside, *(f"{self.root}/{name}" for name in sources)]
            self.watch.follow(watched, [*above, self.root, self.store.path])
            self._shape = shape
        else:
            self.watch.follow((), ())

    def _differences(self) -> tuple[list[str], set[str]]:
        stored, root = self.store.stamps(), str(self.root)
        stale = [name for name in self.names if not stored.get(name) or stored[name] != stamp_of(f"{root}/{name}")]
        return stale, stored.keys() - self.names


def is_project(workspace: Workspace, root: Path, sources: int = 10, folders: int = 500) -> bool:
    """Tells whether a glance finds enough source files for an outline to be of use."""
    if Path.home().resolve().is_relative_to(root):
        return False
    scans = islice(_scans(Ignores(workspace, root, hidden=False), is_source), folders)
    return any(found >= sources for found in accumulate(len(scan.files) for scan in scans))


def _scans(ignores: Ignores, wanted: Callable[[str], bool]) -> Iterator[Scan]:
    for scan in ignores.walk(wanted):
        if scan.folders:
            scan.folders[:] = [name for name in scan.folders if name not in _NEVER_INDEXED]
        yield scan
