"""Sends a draft to the editor, and watches the buffers to see what came of it."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path

import msgspec
from lsprotocol import types as lsp

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.buffers.notebooks import contents_of
from lsp_agent.server.buffers.workspace_edits import workspace_edit
from lsp_agent.server.client import Client
from lsp_agent.service.code import is_secret
from lsp_agent.text.lines import split_lines, to_lf
from lsp_agent.text.positions import splice, text_edit
from lsp_agent.workspace.disk.files import has_foreign_bytes
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.editor import Applied
from lsp_agent.workspace.workspace import is_saved

_REPLY_SECONDS = 15
_ECHO_SECONDS = 2  # `didChange` may come after the reply
_POLL_SECONDS = 0.05
_PLUGIN_SAVE_POLLS = 10  # a formatter may still be running when the plugin replies
_WARNING_SECONDS = 2
_MOST_WARNED = 20
_LARGEST_WARNED = 1 << 20


class BufferEditor(msgspec.Struct, frozen=True):
    """Implements the core's `Editor` protocol with LSP workspace edits."""

    client: Client
    documents: Documents
    on_applied: Callable[[Applied], None] = lambda change: None
    preview: bool = False  # the editor first shows the edit, and lets the user choose among its hunks

    def has_loaded(self, path: Path) -> bool:
        return self.documents.has_loaded(path)

    def typed_since(self, path: Path, nanoseconds: int) -> bool:
        return self.documents.typed_since(path, nanoseconds)

    def can_edit(self, path: Path, file: FileDraft) -> bool:
        can, notebook = self.client.can, self.documents.notebooks.get(path)
        text = self.documents.buffers.get(path, "")
        if can.checks_few_versions and "\n" in text and re.search("\r(?!\n)", text):
            raise Refusal(f"Neovim miscounts lines after the ^M in {path.name}. Close its buffer, and accept again.")
        if file.text is None:
            return can.edits and can.deletes and can.versioned_edits
        if notebook is None:
            return can.edits
        if contents_of(file.text) != notebook.contents and (can.plugin or notebook.rewritten(file.text)):
            return can.edits
        if not is_saved(path, file.base or ""):
            raise Refusal(f"This change to {path.name} can only be made in its file. Save it, and accept again.")
        return False

    async def edit(self, draft: Draft, label: str) -> dict[Path, str | None]:
        seen, histories = await self._send_and_watch(draft, label)
        for path, history in histories.items():  # an edit with no version can only be put right afterwards
            if draft[path].deletes:
                if seen[path] is None and history and history[-1] != draft[path].base:
                    self._keep_copy(path, history[-1])
            elif not self.client.can.versioned_edits:
                seen[path] = await self._repaired(path, draft[path], history, seen[path])
        return seen

    async def expect_writes(self, draft: Draft) -> None:
        """Tells a plugin which closed files are about to be written.

        Secret files are left out: a file that the editor loads is shown to all of its extensions.
        """
        if not self.client.can.plugin:
            return
        files = [
            {"uri": path.as_uri(), "before": file.base, "after": file.text}
            for path, file in draft.items()
            if file.base is not None and file.text is not None and path not in self.documents.buffers
            if max(len(file.base), len(file.text)) <= _LARGEST_WARNED
            if not (has_foreign_bytes(file.base) or is_secret(path))
        ]
        if files:
            with suppress(TimeoutError):
                async with asyncio.timeout(_WARNING_SECONDS):
                    await self.client.request("lspAgent/willWrite", {"files": files[:_MOST_WARNED]})

    def applied(self, change: Applied) -> None:
        self.on_applied(change)

    async def save(self, paths: Sequence[Path]) -> None:
        """Has the files saved, by a plugin or by the user, and waits until the disk holds them.

        It watches the disk because a formatter may run first, and not every editor sends `didSave`.
        """
        if self.client.can.plugin:
            await self.client.request("lspAgent/save", {"uris": list(map(self.documents.uri_of, paths))})
        await asyncio.gather(*map(self._saved, paths))

    async def _saved(self, path: Path) -> None:
        buffers, polls = self.documents.buffers, 0
        with ExitStack() as reminder:
            while path in buffers and not is_saved(path, buffers[path]):
                if polls == (_PLUGIN_SAVE_POLLS if self.client.can.plugin else 0):
                    reminder.enter_context(
                        self.client.reminding(path, f"Save {path.name}, so that the command can run.")
                    )
                polls += 1
                await asyncio.sleep(_POLL_SECONDS)

    async def _send_and_watch(self, draft: Draft, label: str) -> tuple[dict[Path, str | None], dict[Path, list[str]]]:
        """Sends the edit. Returns each file's final text, and every text that each plain buffer held meanwhile."""
        documents = self.documents
        seen: dict[Path, str | None] = {}
        histories: dict[Path, list[str]] = {path: [] for path in draft if path not in documents.notebooks}
        all_seen = asyncio.Event()

        def look(path: Path) -> None:
            if path in draft and self._holds(path, draft[path].text):
                seen[path] = draft[path].text
            if len(seen) == len(draft):
                all_seen.set()

        def changed(path: Path) -> None:
            if path in histories and path in documents.buffers:
                histories[path].append(documents.buffers[path])
            look(path)

        documents.listeners.append(changed)
        documents.being_edited |= draft.keys()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None if self.preview else _REPLY_SECONDS):
                    applied = await self._send(draft, label)
                for path in draft:
                    look(path)
                await asyncio.wait_for(all_seen.wait(), _ECHO_SECONDS if applied else 0.2)
        finally:
            documents.listeners.remove(changed)
            documents.being_edited -= draft.keys()
        return {path: seen.get(path, documents.buffers.get(path, file.base)) for path, file in draft.items()}, histories

    async def _send(self, draft: Draft, label: str) -> bool:
        if not self.client.can.checks_few_versions:
            return await self._send_together(draft, label)
        for path, file in sorted(draft.items(), key=lambda pair: pair[1].deletes):
            if self.documents.buffers.get(path) == file.base and not await self._send_together({path: file}, label):
                return False
        return True

    async def _send_together(self, draft: Draft, label: str) -> bool:
        if edit := workspace_edit(draft, self.documents, self.client.can, label if self.preview else None):
            reply = await self.client.request(lsp.WORKSPACE_APPLY_EDIT, lsp.ApplyWorkspaceEditParams(edit, label))
            if not (reply and reply.applied):
                return False
        for path, file in draft.items():  # LSP has no edit that adds or removes a cell
            if (notebook := self.documents.notebooks.get(path)) and file.text and not notebook.rewritten(file.text):
                edits = notebook.splices(file.text)
                await self.client.request("lspAgent/editCells", {"uri": notebook.uri, "edits": edits})
        return True

    def _holds(self, path: Path, text: str | None) -> bool:
        if text is None:
            return not path.exists()
        if notebook := self.documents.notebooks.get(path):
            if notebook.contents != contents_of(text):
                return False
            notebook.template = self.documents.buffers[path] = text  # with the ids that the draft gave new cells
        return to_lf(self.documents.buffers.get(path, "")) == to_lf(text)

    async def _repaired(self, path: Path, file: FileDraft, history: list[str], seen: str | None) -> str | None:
        """Takes back an edit that went to the wrong place. Returns the text by which to judge what was applied."""
        for before, after in pairwise(history):
            if _blindly_edited(before, file, self.client.can.encoding) == to_lf(after):
                moved = file.over(before)
                if not moved.has_conflict and to_lf(moved.text or "") == to_lf(after):
                    return file.text
                back = FileDraft.between(path, after, before).over(self.documents.buffers.get(path))
                if back.has_conflict or (await self.edit({path: back}, "Restore your typing"))[path] != back.text:
                    self._keep_copy(path, before)
                return file.base
        return seen

    def _keep_copy(self, path: Path, text: str) -> None:
        copy = storage.home("state") / "overwritten" / f"{storage.new_id()}{path.suffix}"
        storage.write_private(copy, text.encode(errors="replace"))
        self.client.tell(
            f"The edit went over your typing in {path.name}. Your text is in {copy}", lsp.MessageType.Error
        )


def _blindly_edited(text: str, file: FileDraft, encoding: str) -> str:
    """Returns what the edit makes of a text that it was not meant for."""
    lines = split_lines(text)
    for change in reversed(file.changes):
        splice(lines, text_edit(file.lines, change, encoding), encoding)
    return to_lf("".join(lines))
