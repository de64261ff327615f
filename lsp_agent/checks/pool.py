"""The running servers. They start on demand, follow the disk, and stop when idle."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from lsp_agent.checks.connection import ServerFailed
from lsp_agent.checks.diagnostics import Answer
from lsp_agent.checks.disk import Disk, Stamps
from lsp_agent.checks.launch import Launch, site_packages
from lsp_agent.checks.notebooks import is_notebook
from lsp_agent.checks.projects import Project, divide
from lsp_agent.checks.reports import Reports
from lsp_agent.checks.server import LanguageServer
from lsp_agent.checks.specs import Spec
from lsp_agent.workspace.workspace import Workspace

T = TypeVar("T")
IDLE_SECONDS = 600.0


@dataclass
class Running:
    server: LanguageServer
    stamps: Stamps
    installed: list[int]  # when the project's dependencies last changed
    used: float = 0
    spoiled: bool = False
    base: tuple[object, Reports] | None = None  # the last answer without a draft, and what it was an answer to
    proven: set[Path] = field(default_factory=set)  # files in which it has found a planted error


class Pool:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.stamps: Stamps = {}
        self.listed: list[Path] = []
        self.builds: dict[Path, tuple[object, Answer]] = {}  # like `Running.base`, for a checker that is no server
        self._unfound: list[Path] = []
        self._disks: dict[Path, Disk] = {}
        self._running: dict[tuple[str, Path], Running] = {}
        self._divided: dict[str, tuple[object, list[Project]]] = {}
        self._lock = asyncio.Lock()
        self._sweeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def turn(self, specs: Sequence[Spec]) -> AsyncIterator[None]:
        """Users take turns, since each shows the servers its own texts."""
        async with self._lock:
            self._disks = {root: self._disks.get(root) or Disk(root) for root in self.workspace.roots}
            for disk in self._disks.values():
                await disk.refresh(specs, self.workspace)
            self.stamps = {name: stamp for disk in self._disks.values() for name, stamp in disk.stamps.items()}
            self.listed = [path for disk in self._disks.values() for path in disk.listed]
            self._unfound = [path for path in self.listed if "." not in path.name or is_notebook(path)]
            yield

    async def projects(self, candidates: Sequence[Spec], also: Collection[Path] = ()) -> list[Project]:
        """`also` are files to count though they are ignored, or not on disk."""
        language, paths = candidates[0].language, {*self.listed, *also}
        question = candidates, self.workspace.roots, paths
        if language not in self._divided or self._divided[language][0] != question:
            self._divided[language] = question, await asyncio.to_thread(divide, candidates, self.workspace, paths)
        return self._divided[language][1]

    def sources(self, spec: Spec) -> list[Path]:
        """What a mirror must copy. Lock files count even if ignored, since a tool may write to them."""
        own = [path for path in self.listed if spec.reads(path) or spec.is_set_by(path)]
        return own + [Path(name) for name in self.stamps if name.endswith(spec.markers)]

    def unfound(self, launch: Launch) -> list[Path]:
        """The scripts and notebooks that a checker has to be shown. A linter is asked about changed files only."""
        spec = launch.spec
        return [] if spec.lints else [p for p in self._unfound if spec.reads(p) and p.is_relative_to(launch.folder)]

    async def use(self, launch: Launch, work: Callable[[Running], Awaitable[T]]) -> T:
        """Call it during a turn. If the server crashes, a new one gets a second try."""
        running = await self._get(launch)
        try:
            return await work(running)
        except ServerFailed:
            if running.server.connection.alive:
                raise
            running = await self._get(launch)
            return await work(running)
        finally:
            running.used = time.monotonic()

    async def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
            await asyncio.wait([self._sweeper])
        await asyncio.gather(*map(self._stop, list(self._running)))

    async def _get(self, launch: Launch) -> Running:
        key = launch.spec.name, launch.folder
        folders = (*site_packages(launch.venv), launch.folder / "node_modules")
        installed = [folder.stat().st_mtime_ns for folder in folders if folder.is_dir()]
        if running := self._running.get(key):
            before, now = running.stamps, self.stamps
            changes = {
                Path(name): 1 if name not in before else 2 if name in now else 3
                for name, _ in (() if before == now else before.items() ^ now.items())
            }
            same = (running.server.launch, running.installed) == (launch, installed)
            # Servers load new settings in the background, and answer from the old ones meanwhile.
            reset = any(launch.spec.is_set_by(path) or path.name == ".gitignore" for path in changes)
            if same and running.server.connection.alive and not (reset or running.spoiled):
                if changes := {path: kind for path, kind in changes.items() if launch.spec.reads(path)}:
                    running.server.disk_changed(changes)
                    running.base = None
                    running.proven.difference_update(changes)
                running.stamps, running.server.unfound = now, self.unfound(launch)
                return running
            await self._stop(key)
        server = LanguageServer(launch, self.unfound(launch))
        await server.start()
        running = self._running[key] = Running(server, self.stamps, installed, time.monotonic())
        if not self._sweeper or self._sweeper.done():
            self._sweeper = asyncio.create_task(self._sweep())
        return running

    async def _stop(self, key: tuple[str, Path]) -> None:
        await self._running.pop(key).server.connection.aclose()

    async def _sweep(self) -> None:
        while self._running:
            await asyncio.sleep(IDLE_SECONDS / 10)
            async with self._lock:
                for key, running in list(self._running.items()):
                    if time.monotonic() - running.used > IDLE_SECONDS:
                        await self._stop(key)
