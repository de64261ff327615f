"""Long-lived helpers, such as the index or the running commands, that are made on first use."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeVar, cast

from lsp_agent.workspace.workspace import Workspace


class Resource(Protocol):
    """A long-lived helper that has to be closed."""

    async def close(self) -> None:
        """Releases whatever it holds."""


R = TypeVar("R", bound=Resource)
T = TypeVar("T")


class Resources:
    """Holds one resource of each kind for a workspace, and closes them all."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._made: dict[object, Resource] = {}

    def get(self, kind: Callable[[Workspace], R]) -> R:
        """Returns the one `kind(workspace)`, and makes it if this is its first use."""
        return self.get_for(kind, self._workspace)

    def get_for(self, kind: Callable[[T], R], owner: T) -> R:
        """Returns the one `kind(owner)`, for a resource that needs more than the workspace."""
        if kind not in self._made:
            self._made[kind] = kind(owner)
        return cast(R, self._made[kind])

    def find(self, kind: Callable[..., R]) -> R | None:
        """Returns the resource only if it has been made already."""
        return cast(R | None, self._made.get(kind))

    async def close(self) -> None:
        """Closes every resource that was made."""
        await asyncio.gather(*(each.close() for each in self._made.values()))


class Background:
    """Owns work that may outlast the call that began it, and cancels it when the session closes."""

    def __init__(self, workspace: Workspace) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Runs `work` as a task."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        """Cancels what still runs."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
