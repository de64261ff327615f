"""The running servers. They start on demand, follow the disk, and stop when idle."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

import msgspec

from lsp_agent.checks.backends.lsp.reports import Reports
from lsp_agent.checks.backends.lsp.server import LanguageServer
from lsp_agent.checks.diagnostics import CheckerFailed
from lsp_agent.checks.project.launch import Launch
from lsp_agent.checks.project.sources import Sources, Stamps
from lsp_agent.checks.specs import Spec

T = TypeVar("T")
IDLE_SECONDS = 600.0
_CREATED, _CHANGED, _DELETED = 1, 2, 3  # as LSP numbers them
_Key = tuple[str, Path, Path]


class Running(msgspec.Struct):
    """A server, and what we know of its state."""

    server: LanguageServer
    stamps: Stamps  # of the disk as it was last told
    installed: tuple[int, ...]  # when the project's dependencies last changed
    used: float = 0
    needs_restart: bool = False
    base: tuple[object, Reports] | None = None  # the last answer without a draft, and what it was an answer to
    opened_base: tuple[object, Reports] | None = None  # the same for the changed files, opened as they were
    proven: set[Path] = set()  # files in which it has found a planted error


def is_read_at_start(spec: Spec, path: Path) -> bool:
    """Whether a server reads a file only from the disk, and only reliably when it starts."""
    return any(fnmatchcase(path.name, pattern) for pattern in (*spec.settings_files, *spec.manifests))


class Pool:
    """Keeps the servers. Its users hold `turn`, since each shows the servers its own texts."""

    def __init__(self, sources: Sources, turn: asyncio.Lock) -> None:
        self._sources, self._turn = sources, turn
        self._running: dict[_Key, Running] = {}
        self._sweeper: asyncio.Task[None] | None = None

    def always_open(self, launch: Launch) -> list[Path]:
        """Returns the files that a type checker has to be shown. A linter is asked about changed files only."""
        if launch.spec.role != "types":
            return []
        return [path for path in self._sources.overlooked if launch.spec.reads(path) and launch.folder in path.parents]

    async def use(self, launch: Launch, work: Callable[[Running], Awaitable[T]]) -> T:
        """Runs `work` with the server. If that crashes, a new one gets a second try."""
        running = await self._get(launch)
        try:
            return await work(running)
        except CheckerFailed:
            if running.server.connection.alive:
                raise
            running = await self._get(launch)
            return await work(running)
        finally:
            running.used = time.monotonic()

    async def close(self) -> None:
        """Stops every server."""
        if self._sweeper:
            self._sweeper.cancel()
            await asyncio.wait([self._sweeper])
        await asyncio.gather(*map(self._stop, list(self._running)))

    async def _get(self, launch: Launch) -> Running:
        key = launch.spec.name, launch.folder, launch.program.resolve()
        if running := self._running.get(key):
            if self._catch_up(running, launch):
                return running
            await self._stop(key)
        server = LanguageServer(launch, self.always_open(launch))
        await server.start()
        running = self._running[key] = Running(server, self._sources.stamps, launch.installed(), time.monotonic())
        if not self._sweeper or self._sweeper.done():
            self._sweeper = asyncio.create_task(self._sweep())
        return running

    def _catch_up(self, running: Running, launch: Launch) -> bool:
        """Tells a server what has changed on disk. Returns False if it has to start anew instead."""
        server, before, now = running.server, running.stamps, self._sources.stamps
        is_same = server.launch._replace(program=launch.program) == launch and running.installed == launch.installed()
        if not is_same or not server.connection.alive or running.needs_restart:
            return False
        changes = {
            Path(name): _CREATED if name not in before else _CHANGED if name in now else _DELETED
            for name, _ in (() if before is now else before.items() ^ now.items())
        }
        # Servers load new settings in the background, and answer from the old ones meanwhile.
        if any(is_read_at_start(launch.spec, path) or path.name == ".gitignore" for path in changes):
            return False
        if changes := {path: kind for path, kind in changes.items() if launch.spec.reads(path)}:
            server.disk_changed(changes)
            running.base = running.opened_base = None
            running.proven.difference_update(changes)
        running.stamps, server.always_open = now, self.always_open(launch)
        return True

    async def _stop(self, key: _Key) -> None:
        await self._running.pop(key).server.connection.aclose()

    async def _sweep(self) -> None:
        while self._running:
            await asyncio.sleep(IDLE_SECONDS / 10)
            async with self._turn:
                for key, running in list(self._running.items()):
                    if time.monotonic() - running.used > IDLE_SECONDS:
                        await self._stop(key)
