"""Keeps one folder's store in step with the disk. No editor is relied on to say what has changed."""

import asyncio
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.index.entries import Entry
from lsp_agent.index.grammars import is_source
from lsp_agent.index.stamps import changed_at, is_settled, stamp_of
from lsp_agent.index.store import Store
from lsp_agent.index.watch import Watch
from lsp_agent.index.workers import make_entries
from lsp_agent.workspace.listing import Ignores, list_saved_files
from lsp_agent.workspace.workspace import Workspace, repository_of

_MOST_FILES = 200_000
_DEPENDENCIES = ("node_modules", "site-packages")  # left out even where nothing ignores them
_IN_DEPENDENCY = re.compile(f"(?:{'|'.join(_DEPENDENCIES)})/")


class Folder:
    def __init__(self, root: Path, workspace: Workspace) -> None:
        self.root, self.store, self.watch = root, Store(root), Watch(root)
        self.names: set[str] = set()  # of its source files
        self._workspace = workspace
        self._shape: dict[str, int] = {}  # when each folder and ignore file that the names depend on last changed
        self._swept: int | None = None  # the watch's version before the last sweep that ran to its end
        self._syncing, self._writing = asyncio.Lock(), asyncio.Lock()

    async def sync(self) -> None:
        async with self._syncing:
            if (version := await asyncio.to_thread(self.watch.version)) != self._swept:
                await self._sweep()
                self._swept = version

    async def _sweep(self) -> None:
        if not await asyncio.to_thread(self._has_its_shape):
            await self._list()
        if len(self.names) > _MOST_FILES:
            raise Refusal(f"{self.root} has over {_MOST_FILES:,} source files, too many to index. Use Grep.")
        stale, gone = await asyncio.to_thread(self._differences)
        if gone:
            await asyncio.to_thread(self.store.update, {}, gone)
        if stale:
            await make_entries(self.root, stale, self._keep, self._workspace.roots)

    async def _keep(self, entries: dict[str, Entry]) -> None:
        async with self._writing:
            await asyncio.to_thread(self.store.update, entries)

    def _has_its_shape(self) -> bool:
        return bool(self._shape) and list(map(changed_at, self._shape)) == list(self._shape.values())

    async def _list(self) -> None:
        began, self._shape = time.time_ns(), {}
        names = await list_saved_files(self._workspace, self.root)

        def note() -> tuple[set[str], dict[str, int]]:
            own = [name for name in names if not _IN_DEPENDENCY.search(name)]
            sources, above, inside = set(filter(is_source, own)), self._rules_above(), list(self._shaping(own))
            shape = {path: changed_at(path) for path in (*above, *inside)}
            if not all(is_settled(at, began) for at in shape.values()):
                self.watch.follow((), ())
                return sources, {}
            # Files are watched too, since a folder is not told of a write through a hard link.
            watched = [*inside, *(f"{self.root}/{name}" for name in sources)]
            self.watch.follow(watched, [*above, self.root, self.store.path])
            return sources, shape

        self.names, self._shape = await asyncio.to_thread(note)

    def _rules_above(self) -> list[str]:
        top = repository_of(self.root) or self.root
        parents = (parent for parent in self.root.parents if parent.is_relative_to(top))
        return [f"{top}/.git/info/exclude", *(f"{parent}/.gitignore" for parent in parents)]

    def _shaping(self, names: list[str]) -> Iterator[str]:
        """Each folder that a source file could appear in, and each file in them that says what is ignored."""
        listed = {""}
        for name in names:
            while (name := name.rpartition("/")[0]) not in listed:
                listed.add(name)
        todo, ignores = [""], Ignores(self._workspace, self.root, hidden=False)

        def is_searched(folder: str) -> bool:
            is_cache = folder.endswith("__pycache__")
            return folder in listed or not (is_cache or ignores.hides(self.root / folder, is_folder=True))

        while todo:
            name = todo.pop()
            yield (path := f"{self.root}/{name}")
            with suppress(OSError), os.scandir(path) as found:
                entries = list(found)
                yield from (entry.path for entry in entries if entry.name == ".gitignore")
                shown = filter(_is_shown, entries)
                folders = (name + entry.name for entry in shown if entry.is_dir(follow_symlinks=False))
                todo += [f"{folder}/" for folder in folders if is_searched(folder)]

    def _differences(self) -> tuple[list[str], set[str]]:
        stored, root = self.store.stamps(), str(self.root)
        stale = [name for name in self.names if not stored.get(name) or stored[name] != stamp_of(f"{root}/{name}")]
        return stale, stored.keys() - self.names


def is_project(root: Path, sources: int = 10, looks: int = 5000) -> bool:
    """Whether a glance finds enough source files for an outline to be of use. It starts no process."""

    def names() -> Iterator[str]:
        folders = [str(root)]
        for folder in folders:  # it grows, so the shallowest come first
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in islice(entries, looks // 10):
                    yield entry.name
                    if _is_shown(entry) and entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)

    if Path.home().resolve().is_relative_to(root):
        return False
    return len(list(islice(filter(is_source, islice(names(), looks)), sources))) == sources


def _is_shown(entry: os.DirEntry[str]) -> bool:
    return entry.name[0] != "." and entry.name not in _DEPENDENCIES
