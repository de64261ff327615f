"""A session's shadows."""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent.settings.schema import ShadowKind
from lsp_agent.shadow.errors import NoShadow
from lsp_agent.shadow.secrecy import Secrecy
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:  # a run without commands never loads them
    from lsp_agent.shadow.shadow import Shadow
    from lsp_agent.shadow.system import System

_MOST_IDLE = 8
_TRY_AGAIN_AFTER = 300  # seconds; finding that a workspace is too large takes long
_Key = tuple[str, tuple[Path, ...], str]  # the name, the shadowed folders and the setting


class Shadows:
    """Makes each named shadow at its first use. Without `secrecy`, which says what to hide, none of them confines."""

    def __init__(self, workspace: Workspace, kind: ShadowKind = "auto", secrecy: Secrecy | None = None) -> None:
        self.kind, self.secrecy = kind, secrecy
        self._workspace = workspace
        self._system: System | None = None
        self._shadows: dict[_Key, Shadow] = {}  # the last used comes last
        self._failed: dict[object, tuple[str, float]] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._opening = asyncio.Lock()

    async def get(self, name: str, workspace: Workspace | None = None, *, even_if_off: bool = False) -> "Shadow":
        """Returns the shadow of this name, for the session's workspace or another. Raises `NoShadow`."""
        from lsp_agent.shadow.folders import remove_abandoned
        from lsp_agent.shadow.layout import shadowed_folders
        from lsp_agent.shadow.shadow import Shadow
        from lsp_agent.shadow.system import System

        if self.kind == "off" and not even_if_off:
            raise NoShadow("The setting `shadow` is off.")
        tops = shadowed_folders(workspace or self._workspace)
        key = name, tops, self.kind
        async with self._opening:
            error, until = self._failed.get((tops, self.kind), ("", 0))
            if time.monotonic() < until:
                raise NoShadow(error)
            if self._system is None:
                self._system = System(tops)
                await asyncio.to_thread(remove_abandoned)
            if (shadow := self._shadows.pop(key, None)) is None:
                idle = [key for key, each in self._shadows.items() if not each.may_have_changes]
                self._close_soon(idle[:-_MOST_IDLE])
                await self._closed()  # so that a shadow that is made again gets its old path
                shadow = Shadow(name, tops, self._system, self.secrecy)
                try:
                    await shadow.open(self.kind)
                except BaseException as failure:
                    if isinstance(failure, NoShadow):
                        self._failed[tops, self.kind] = str(failure), time.monotonic() + _TRY_AGAIN_AFTER
                    await shadow.close()
                    raise
            self._shadows[key] = shadow
            return shadow

    def find(self, name: str) -> "Shadow | None":
        """Returns the last used shadow of this name, if one has been made."""
        return next((shadow for key, shadow in reversed(self._shadows.items()) if key[0] == name), None)

    def drop_soon(self, name: str) -> None:
        """Starts to remove the shadows of this name, with what was built in them, unless a program still runs there."""
        self._close_soon([key for key, each in self._shadows.items() if key[0] == name and not each.in_use])

    async def drop(self, name: str) -> None:
        """Removes a shadow, and waits until it is gone."""
        self.drop_soon(name)
        await self._closed()

    async def close(self) -> None:
        """Removes every shadow."""
        self._close_soon(list(self._shadows))
        await self._closed()

    def _close_soon(self, keys: list[_Key]) -> None:
        for key in keys:
            self._closing.add(task := asyncio.create_task(self._shadows.pop(key).close()))
            task.add_done_callback(self._closing.discard)

    async def _closed(self) -> None:
        if self._closing:
            await asyncio.wait(self._closing)
