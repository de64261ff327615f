"""Repeats the editor's own undo or redo of an accept in the accept's other files, which the editor does not reach.

Closed files are not opened for the editor to change and save, since it would format them and re-encode their bytes.
"""

import asyncio
from collections import deque
from itertools import compress
from pathlib import Path

import msgspec
from lsprotocol import types as lsp

from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.buffers.edits import BufferEditor
from lsp_agent.server.client import Client
from lsp_agent.service.editor_undo import follow_editor, not_yet_made
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.editor import Applied
from lsp_agent.workspace.review.editor_history import is_in, steps_between, were_taken
from lsp_agent.workspace.workspace import is_saved

_DEPTH = 50


class _Accept(msgspec.Struct, eq=False):
    change: Applied
    undone: bool = False
    mirrored: set[Path] = set()  # where we undid or redid it, which the editor's undo reverses

    @property
    def step(self) -> Draft:
        """The change that the next undo or redo of this accept makes."""
        return self.change.forward if self.undone else self.change.back

    def can_be_stepped_over(self, path: Path, redo: bool | None) -> bool:
        return path in self.step and (redo in (None, self.undone) or path in self.mirrored)


class EditorUndo:
    """Keeps a change to several files whole when the user undoes or redoes it in one of them."""

    def __init__(self, client: Client, documents: Documents) -> None:
        self._client, self._documents = client, documents
        self._accepts: deque[_Accept] = deque(maxlen=_DEPTH)  # the one made, undone or redone last comes last
        self._changes: dict[Path, tuple[str, str]] = {}  # each buffer's text before and after its last change
        self._stepped: dict[Path, bool | None] = {}  # where that was a redo, an undo, or a jump of several
        self._lock = asyncio.Lock()

    def remember(self, change: Applied) -> None:
        """Records an accepted change, so that a later undo of it is recognised."""
        if self._client.can.plugin:
            self._accepts.append(_Accept(change))
            for path in self._stepped.keys() & change.in_editor:  # undone already, while the others were being written
                self._client.in_background(self._follow(path, *self._changes[path], self._stepped[path]))

    def typed(self, path: Path) -> None:
        """Notes a buffer's text before and after its latest change."""
        self._stepped.pop(path, None)
        if (text := self._documents.buffers.get(path)) is None:
            self._changes.pop(path, None)
        else:
            self._changes[path] = (self._changes.get(path, (text, text))[1], text)

    def stepped(self, path: Path, redo: bool | None) -> None:
        """Handles a plugin's report that the last change to `path` was an undo or a redo.

        The same text from typing or from git changes no other file.
        """
        if path in self._changes and path not in self._stepped:
            self._stepped[path] = redo
            self._client.in_background(self._follow(path, *self._changes[path], redo))

    async def _follow(self, path: Path, before: str, after: str, redo: bool | None) -> None:
        async with self._lock:
            accepts = [accept for accept in reversed(self._accepts) if accept.can_be_stepped_over(path, redo)]
            accepts.sort(key=lambda accept: accept.undone)
            if not _first_to_arrive(accepts, path, before, after):
                return
            for accept in [accepts[at] for at in steps_between([each.step[path] for each in accepts], before, after)]:
                accepts.remove(accept)
                before = accept.step[path].over(before).text or ""
                await self._mirror(accept, path)
            # The user had typed over its lines. A jump took back both, but a single step only the typing.
            if last := _first_to_arrive(accepts, path, before, after):
                chain = [each for each in accepts[: accepts.index(last) + 1] if each.undone == last.undone]
                for accept in compress(chain, were_taken([each.step[path] for each in chain], after)):
                    if not is_in(accept.step[path], before):
                        await self._mirror(accept, path, typed_over=redo is not None)

    async def _mirror(self, accept: _Accept, origin: Path, *, typed_over: bool = False) -> None:
        change, client, files = accept.change, self._client, accept.step
        reached = {origin}
        if client.can.undoes_across_files and origin in change.in_editor:
            reached = change.in_editor
            edited = (path for path in reached if not change.forward[path].deletes)
            if not all(is_in(files[path], change.workspace.read(path)) for path in edited):
                return  # more is on its way, or the user chose to undo this file alone
        elsewhere = {path: file for path, file in files.items() if path not in reached}
        rest = not_yet_made(change, elsewhere)
        names = ", ".join(map(change.workspace.name, rest))
        verb = "redone" if accept.undone else "undone"
        if changed := [origin] if typed_over else _changed_since(rest):
            cause = f"{change.workspace.name(changed[0])} has changed since"
            if rest:
                client.tell(f"{cause}, so “{change.label}” was not {verb} in {names}.", lsp.MessageType.Warning)
            return
        accept.undone = not accept.undone
        accept.mirrored |= rest.keys()
        if accept in self._accepts:
            self._accepts.remove(accept)
        self._accepts.append(accept)
        if rest:
            await follow_editor(change, elsewhere, BufferEditor(client, self._documents))
            client.tell(f"Also {verb} in {names}.")


def _first_to_arrive(accepts: list[_Accept], path: Path, before: str, after: str) -> _Accept | None:
    return next((a for a in accepts if is_in(a.step[path], after) and not is_in(a.step[path], before)), None)


def _changed_since(files: Draft) -> list[Path]:
    """Lists the files that the user has changed since the accept.

    A file that is to go must be untouched on disk too, which its buffer may not show.
    """
    return [
        path
        for path, file in files.items()
        if file.has_conflict or (file.deletes and not is_saved(path, file.base or ""))
    ]
