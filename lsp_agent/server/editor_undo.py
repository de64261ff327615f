"""Carries the editor's own undo and redo of an accept to its other files, which that undo does not reach.

Closed files are not opened for the editor to change and save, since it would format them and re-encode their bytes.
"""

import asyncio
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp

from lsp_agent import storage
from lsp_agent.server.client import Client
from lsp_agent.server.documents import Documents
from lsp_agent.server.edits import BufferEditor
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.editor import Applied
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review import Review
from lsp_agent.workspace.transaction import remove_empty

_DEPTH = 50


@dataclass
class _Accept:
    change: Applied
    undone: bool = False


class EditorUndo:
    def __init__(self, client: Client, documents: Documents) -> None:
        self._client, self._documents = client, documents
        self._accepts: deque[_Accept] = deque(maxlen=_DEPTH)
        self._changes: dict[Path, tuple[str, str]] = {}  # each buffer's text before and after its last change
        self._stepped: set[Path] = set()  # where that was an undo or a redo
        self._turn = asyncio.Lock()

    def remember(self, change: Applied) -> None:
        if self._client.can.plugin and len(change.forward) > 1:
            self._accepts.append(_Accept(change))
            for path in self._stepped & change.in_editor:  # undone already, while the other files were being written
                self._client.in_background(self._follow(path, *self._changes[path]))

    def typed(self, path: Path) -> None:
        self._stepped.discard(path)
        if (text := self._documents.buffers.get(path)) is None:
            self._changes.pop(path, None)
        else:
            self._changes[path] = (self._changes.get(path, (text, text))[1], text)

    def stepped(self, path: Path) -> None:
        """The last change to `path` was an undo or a redo. The same text from typing or from git moves nothing."""
        if path in self._changes and path not in self._stepped:
            self._stepped.add(path)
            self._client.in_background(self._follow(path, *self._changes[path]))

    async def _follow(self, path: Path, before: str, after: str) -> None:
        async with self._turn:
            accepts = [accept for accept in self._accepts if path in accept.change.forward]
            undoable = [accept for accept in reversed(accepts) if not accept.undone]
            for accept in (*undoable, *(accept for accept in accepts if accept.undone)):
                step = (accept.change.forward if accept.undone else accept.change.back)[path]
                if _is_in(step, after) and not _is_in(step, before):
                    await self._carry(accept, path)

    async def _carry(self, accept: _Accept, origin: Path) -> None:
        change, client = accept.change, self._client
        files = change.forward if accept.undone else change.back
        reached = {origin}
        if client.can.undoes_across_files and origin in change.in_editor:
            reached = change.in_editor
            edited = (path for path in reached if not change.forward[path].deletes)
            if not all(_is_in(files[path], change.workspace.read(path)) for path in edited):
                return  # more is on its way, or the user chose to undo this file alone
        proposal = Proposal.of(storage.new_id(), change.label, {p: f for p, f in files.items() if p not in reached})
        rest = proposal.view(change.workspace).files()
        names = ", ".join(map(change.workspace.name, rest))
        verb = "redone" if accept.undone else "undone"
        if changed := [path for path, file in rest.items() if any(hunk.conflict for hunk in file.hunks)]:
            cause = f"{change.workspace.name(changed[0])} has changed since"
            client.tell(f"{cause}, so “{change.label}” was not {verb} in {names}.", lsp.MessageType.Warning)
            return
        accept.undone = not accept.undone
        if rest:  # on a stack of its own, since this is no new change for the agent's Undo to reverse
            review = Review(change.workspace, BufferEditor(client, self._documents), undo="editor")
            await review.accept_claimed(proposal)
            remove_empty(change.new_folders)
            client.tell(f"Also {verb} in {names}.")


def _is_in(file: FileDraft, text: str | None) -> bool:
    return not file.over(text).hunks
