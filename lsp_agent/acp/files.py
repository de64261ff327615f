"""Reads unsaved text through the editor, and writes accepted changes through it."""

import asyncio
import logging
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from acp import RequestError
from pydantic import ValidationError

from lsp_agent.acp.client import Client
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import to_lf, well_formed
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.editor import Applied
from lsp_agent.workspace.workspace import Workspace, is_saved

logger = logging.getLogger(__name__)


class ClientFiles:
    """The core's `Editor`, for a client that names no open files and reports no typing.

    Each file is asked for when it is needed. Its text is kept only while it differs from the disk's, since a kept
    copy would hide a later save.
    """

    def __init__(self, client: Client, workspace: Workspace) -> None:
        self._client, self._workspace = client, workspace

    async def load(self, paths: Collection[Path], to_apply: bool = False) -> None:
        """Brings these files' buffers up to date. With `to_apply` saved files get one too, to be edited in it."""
        if self._client.can_read:
            await asyncio.gather(*(self._load(path, to_apply) for path in {*paths, *self._workspace.buffers}))

    def has_loaded(self, path: Path) -> bool:
        """Says no: the protocol does not tell whether a buffer has followed the disk."""
        return False

    def typed_since(self, path: Path, nanoseconds: int) -> bool:
        """Says no: the protocol reports no typing."""
        return False

    def can_edit(self, path: Path, file: FileDraft) -> bool:
        """Says whether the change is only to a file's text, which is all that the protocol can write."""
        if file.kind != "edit" or file.form or file.moved_from or file.text is None:
            return False
        return self._client.can_write and well_formed(file.text) == file.text

    async def edit(self, draft: Draft, label: str) -> dict[Path, str | None]:
        """Writes each file through the editor, and returns the text that it then holds."""
        return {path: await self._write(path, file) for path, file in draft.items()}

    async def expect_writes(self, draft: Draft) -> None:
        """Does nothing: the editor watches the disk."""

    def applied(self, change: Applied) -> None:
        """Forgets the buffers that were kept only for this change."""
        buffers = self._workspace.buffers
        for path in buffers.keys() - set(self._workspace.unsaved()):
            del buffers[path]

    async def save(self, paths: Sequence[Path]) -> None:
        """Has these buffers saved, which editors do when a file is written through them."""
        await self.load(paths)
        for path in paths:
            if self._client.can_write and path in self._workspace.buffers:
                await self._client.write(str(path), self._workspace.buffers[path])
        await self.load(paths)
        if unsaved := [self._workspace.name(path) for path in paths if path in self._workspace.buffers]:
            raise Refusal(f"The editor did not save {', '.join(unsaved)}. Save it, and try again.")

    async def _load(self, path: Path, to_apply: bool) -> None:
        text, buffers = await self._read(path), self._workspace.buffers
        buffers.pop(path, None)
        if text is None or ((saved := is_saved(path, text)) and not to_apply):
            return
        with suppress(Refusal, OSError):  # it is not text, whatever the editor made of it
            if (on_disk := self._workspace.read(path)) is not None:
                buffers[path] = on_disk if saved else text  # the disk's has the line endings that the draft has

    async def _read(self, path: Path) -> str | None:
        if not (self._workspace.root_of(path) and os.path.isfile(path)):
            return None
        try:
            text = await self._client.read(str(path))
        except (RequestError, ValidationError) as error:
            logger.info("The editor did not read %s: %s", path, error)
            return None
        return None if "\0" in text else text  # UTF-16 that was read as UTF-8

    async def _write(self, path: Path, file: FileDraft) -> str | None:
        before = await self._read(path)
        current = file if before is None or to_lf(before) == to_lf(file.base or "") else file.over(before)
        if current.has_conflict:  # the user typed there while the earlier files were being written
            return file.base
        try:
            await self._client.write(str(path), current.text or "")
        except RequestError as error:
            logger.warning("The editor did not write %s: %s", path, error)
            return file.base
        after = await self._read(path)
        if after is None or after == before:
            return file.base
        self._workspace.buffers[path] = after
        return file.text  # `after` may differ, since an editor can format as it saves
