"""Our copy of the editor's open documents."""

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lsprotocol import types as lsp

from lsp_agent.server.buffers.notebooks import Document, Notebook, cell_document
from lsp_agent.server.client import Client
from lsp_agent.text.lines import split_lines
from lsp_agent.text.positions import Position, TextEdit, splice
from lsp_agent.workspace.disk.entries import Stamp, stamp_at
from lsp_agent.workspace.disk.spelling import spelled_as_on_disk
from lsp_agent.workspace.disk.uris import real_path_of
from lsp_agent.workspace.workspace import is_saved

_PAUSE = 1.5  # seconds without a keystroke, after which the user is not typing


class Documents:
    """Mirrors the editor's open files and notebooks, and tells `listeners` of each change."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._by_uri: dict[str, Document] = {}  # notebooks' cells too
        self._last_typed = 0.0
        self._typed_at: dict[Path, int] = {}  # in nanoseconds
        self._loaded: dict[Path, Stamp | None] = {}  # each file on disk, when its buffer last agreed with it
        self.roots: list[Path] = []  # the workspace folders, which keep the editor's spelling
        self.buffers: dict[Path, str] = {}  # what every workspace reads
        self.by_path: dict[Path, Document] = {}  # the one used last comes last
        self.notebooks: dict[Path, Notebook] = {}
        self.being_edited: set[Path] = set()  # by us
        self.listeners: list[Callable[[Path], None]] = []

    def get(self, uri: str) -> Document | None:
        """Returns an open document or notebook cell."""
        return self._by_uri.get(uri)

    def path_of(self, uri: str) -> Path | None:
        """Returns the real path of a URI. For a cell, that is its notebook's."""
        return self._by_uri[uri].path if uri in self._by_uri else self._file_of(uri)

    def uri_of(self, path: Path) -> str:
        """Returns a file's URI as the editor spells it, which may be through a symlink."""
        known = self.notebooks.get(path) or self.by_path.get(path)
        return known.uri if known else path.as_uri()

    def has_loaded(self, path: Path) -> bool:
        """Whether the buffer has held what the disk holds now."""
        return path in self._loaded and self._loaded[path] == stamp_at(path)

    def typed_since(self, path: Path, nanoseconds: int) -> bool:
        """Whether the buffer has changed since that time, other than by a reload."""
        return self._typed_at.get(path, 0) >= nanoseconds

    def opened(self, params: lsp.DidOpenTextDocumentParams) -> None:
        """Handles `textDocument/didOpen`."""
        item = params.text_document
        if path := self._file_of(item.uri):
            self._by_uri[item.uri] = Document(item.uri, path, item.version, split_lines(item.text))
            self._update(self._by_uri[item.uri])

    def changed(self, params: lsp.DidChangeTextDocumentParams) -> None:
        """Handles `textDocument/didChange`."""
        if document := self._edit(params.text_document, params.content_changes):
            self._update(document)

    def closed(self, params: lsp.DidCloseTextDocumentParams) -> None:
        """Handles `textDocument/didClose`. The file may still be open under another URI."""
        if not (document := self._by_uri.pop(params.text_document.uri, None)):
            return
        if twin := next((other for other in self._by_uri.values() if other.path == document.path), None):
            self._update(twin)
        else:
            self.by_path.pop(document.path, None)
            self._set(document.path, None)

    def notebook_opened(self, params: lsp.DidOpenNotebookDocumentParams) -> None:
        """Handles `notebookDocument/didOpen`."""
        item = params.notebook_document
        if (path := self._file_of(item.uri)) and path.suffix == ".ipynb":
            notebook = self.notebooks[path] = Notebook(
                item.uri, path, self._cells(path, item.cells, params.cell_text_documents)
            )
            notebook.reload()
            self._set(path, notebook.text)

    def notebook_changed(self, params: lsp.DidChangeNotebookDocumentParams) -> None:
        """Handles `notebookDocument/didChange`: cells that were added, removed, moved or edited."""
        if not (notebook := self._notebook(params.notebook_document.uri)) or not (cells := params.change.cells):
            return
        if structure := cells.structure:
            start, added = structure.array.start, structure.array.cells or ()
            notebook.cells[start : start + structure.array.delete_count] = self._cells(
                notebook.path, added, structure.did_open or ()
            )
            for closed in structure.did_close or ():
                self._by_uri.pop(closed.uri, None)
        for content in cells.text_content or ():
            self._edit(content.document, content.changes)
        self._set(notebook.path, notebook.text)

    def notebook_saved(self, params: lsp.DidSaveNotebookDocumentParams) -> None:
        """Handles `notebookDocument/didSave`, by reading the saved ids and outputs."""
        if notebook := self._notebook(params.notebook_document.uri):
            notebook.reload()
            self._set(notebook.path, notebook.text)

    def notebook_closed(self, params: lsp.DidCloseNotebookDocumentParams) -> None:
        """Handles `notebookDocument/didClose`."""
        if notebook := self._notebook(params.notebook_document.uri):
            for cell in self.notebooks.pop(notebook.path).cells:
                self._by_uri.pop(cell.uri, None)
            self._set(notebook.path, None)

    async def pause_in_typing(self, seconds: float = _PAUSE) -> None:
        """Waits until the user has not typed for `seconds`."""
        while (wait := self._last_typed + seconds - time.monotonic()) > 0:
            await asyncio.sleep(wait)

    def _file_of(self, uri: str) -> Path | None:
        path = real_path_of(uri)
        return path and spelled_as_on_disk(path, self.roots)

    def _notebook(self, uri: str) -> Notebook | None:
        return next((notebook for notebook in self.notebooks.values() if notebook.uri == uri), None)

    def _cells(
        self, path: Path, cells: Sequence[lsp.NotebookCell], items: Sequence[lsp.TextDocumentItem]
    ) -> list[Document]:
        """Returns the documents of `cells`, and registers the new ones.

        A cell that has only moved comes without its text.
        """
        opened = {item.uri: item for item in items}
        self._by_uri |= {c.document: cell_document(path, c, opened[c.document]) for c in cells if c.document in opened}
        return [self._by_uri[cell.document] for cell in cells]

    def _edit(
        self, which: lsp.VersionedTextDocumentIdentifier, changes: Sequence[lsp.TextDocumentContentChangeEvent]
    ) -> Document | None:
        if not (document := self._by_uri.get(which.uri)):
            return None
        for change in changes:
            if isinstance(change, lsp.TextDocumentContentChangePartial):
                start, end = (Position(place.line, place.character) for place in (change.range.start, change.range.end))
                splice(document.lines, TextEdit(start, end, change.text), self._client.can.encoding)
            else:
                document.lines = split_lines(change.text)
        document.version = which.version
        if document.path not in self.being_edited:
            self._last_typed = time.monotonic()
        return document

    def _update(self, document: Document) -> None:
        if notebook := self.notebooks.get(document.path):
            self._set(document.path, notebook.text)
        else:
            self.by_path.pop(document.path, None)
            self.by_path[document.path] = document
            self._set(document.path, "".join(document.lines))

    def _compare_with_disk(self, path: Path, old: str | None, new: str) -> None:
        """Tells typing from a reload. The disk is only read while it holds something that the buffer never did."""
        stamp = stamp_at(path)
        is_unseen = stamp != self._loaded.get(path)
        if is_unseen and is_saved(path, new):
            self._loaded[path] = stamp
        elif old is not None and old != new:
            self._typed_at[path] = time.time_ns()
            if is_unseen and is_saved(path, old):  # it was saved before this keystroke
                self._loaded[path] = stamp

    def _set(self, path: Path, text: str | None) -> None:
        if text is None:
            self.buffers.pop(path, None)
            self._loaded.pop(path, None)
        else:
            self._compare_with_disk(path, self.buffers.get(path), text)
            self.buffers[path] = text
        for listener in self.listeners:
            listener(path)
