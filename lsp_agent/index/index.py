"""The index of a workspace's source files, as a view sees them. This module is on the path of every cold start."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from lsp_agent.errors import AgentError
from lsp_agent.index.stored.pace import Pace
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from lsp_agent.index.snapshot import Reference, Snapshot, Symbol
    from lsp_agent.index.stored.folder import Folder

T = TypeVar("T")
Withheld = Callable[[Path], object]  # true for a file that the model may not be shown
_SOON = 0.3  # seconds; a run that is over by then pays nothing


def nothing(_: Path) -> bool:
    """Withholds no file."""
    return False


class Index:
    """Answers questions about the definitions in a workspace, and keeps its stored index current."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._folders: dict[Path, Folder] = {}
        self._refresh: asyncio.Task[None] | None = None
        self._pace = Pace()

    @property
    def roots(self) -> list[Path]:
        """The folders that may be read unasked, without those that lie in another."""
        folders = list(dict.fromkeys(root for root in self.workspace.granted if root in self.workspace.roots))
        return [root for root in folders if not any(other in root.parents for other in folders)]

    async def symbols(self, view: View, query: str, limit: int) -> list["Symbol"]:
        """Finds the definitions whose names best match `query`, which may be part of a name or its letters in order."""
        return await self.ask(view, lambda snapshot: snapshot.symbols(query, limit))

    async def references(self, view: View, name: str, limit: int, like: Path | None = None) -> list["Reference"]:
        """Finds each line of code that uses `name`. Given `like`, only in that file's language, and that file first."""
        return await self.ask(view, lambda snapshot: snapshot.references(name, limit, like))

    async def ask(self, view: View, question: Callable[["Snapshot"], T], withheld: Withheld = nothing) -> T:
        """Brings the index up to date, and runs `question` off the event loop."""
        from lsp_agent.index.snapshot import Snapshot

        folders = self._open(self.roots)
        with self._pace.query_waiting():
            return await self._on_current(folders, lambda: question(Snapshot(view, folders, withheld)), Pace())

    def giving_way(self) -> AbstractContextManager[None]:
        """Pauses the background update while a tool runs, unless a query needs it."""
        return self._pace.tool_running()

    def refresh_soon(self) -> None:
        """Updates the index and its ranking in the background, unless the workspace has hardly any code."""
        if not self._pace.closed and (self._refresh is None or self._refresh.done()):
            self._refresh = asyncio.create_task(self._refresh_later())

    async def refresh(self) -> None:
        """Updates the index and the ranking of each root that is a project."""
        from lsp_agent.index.stored.folder import is_project
        from lsp_agent.index.stored.ranking import rank

        folders = self._open(await asyncio.to_thread(lambda: [r for r in self.roots if is_project(self.workspace, r)]))

        def rank_all() -> None:
            for folder in folders:
                rank(folder.store, self._pace)

        await self._on_current(folders, rank_all, self._pace)

    async def close(self) -> None:
        """Stops the background update and the watches."""
        self._pace.closed = True
        if self._refresh:
            self._refresh.cancel()
            await asyncio.wait([self._refresh])
        for folder in list(self._folders.values()):
            await asyncio.to_thread(folder.watch.close)

    async def _refresh_later(self) -> None:
        await asyncio.sleep(_SOON)
        with suppress(AgentError, OSError):  # the next query meets the same fault, and has someone to tell
            await self._pace.wait()
            await self.refresh()

    def _open(self, roots: list[Path]) -> list["Folder"]:
        from lsp_agent.index.stored.folder import Folder

        self._folders.update({root: Folder(root, self.workspace) for root in roots if root not in self._folders})
        return [self._folders[root] for root in roots]

    async def _on_current(
        self, folders: list["Folder"], job: Callable[[], T], pace: Pace, *, rebuild: bool = True
    ) -> T:
        import sqlite3

        try:
            for folder in folders:
                await folder.sync(pace)
            return await asyncio.to_thread(job)
        except sqlite3.Error as error:
            if not rebuild or "locked" in str(error):
                place = folders[0].store.path.parent
                raise AgentError(f"The index in {place} cannot be used ({error}). Use Grep instead.") from error
        for folder in folders:
            folder.store.discard()
        return await self._on_current(folders, job, pace, rebuild=False)
