"""Open notebooks. The editor sends cells; the workspace sees the file that they would be saved as."""

from contextlib import suppress
from pathlib import Path

import msgspec
from lsprotocol import types as lsp

from lsp_agent.errors import Refusal
from lsp_agent.text import notebook as ipynb
from lsp_agent.text.diffs.diff import changes_between
from lsp_agent.text.lines import split_lines
from lsp_agent.workspace.disk.files import read_text


class Document(msgspec.Struct):
    """An open text document, or one cell of an open notebook."""

    uri: str
    path: Path
    version: int | None
    lines: list[str]
    kind: str = "code"  # where it is a notebook's cell


class Notebook(msgspec.Struct):
    """An open notebook: the editor's cells, over the file as it was last saved."""

    uri: str
    path: Path
    cells: list[Document]
    template: str = ipynb.EMPTY  # supplies what the editor does not send: ids, outputs and formatting

    def reload(self) -> None:
        """Reads the saved file as the template, unless it is damaged."""
        with suppress(Refusal, OSError):
            text = (read_text(self.path) or (ipynb.EMPTY,))[0]
            ipynb.cells(text)
            self.template = text

    @property
    def contents(self) -> list[tuple[str, str]]:
        """The kind and the source of each cell."""
        return [(cell.kind, "".join(cell.lines)) for cell in self.cells]

    @property
    def text(self) -> str:
        """The JSON that the notebook would be saved as."""
        return ipynb.with_cells(self.template, self.contents)

    def rewritten(self, text: str) -> list[tuple[Document, str]] | None:
        """Pairs each cell with its source in `text`. Returns None if `text` differs in more than sources."""
        try:
            wanted = contents_of(text)
        except Refusal:
            return None
        if [kind for kind, _ in wanted] != [cell.kind for cell in self.cells]:
            return None
        return [(cell, source) for cell, (_, source) in zip(self.cells, wanted, strict=True)]

    def splices(self, text: str) -> list[dict[str, object]]:
        """Lists the runs of cells to replace so as to get those of `text`, the last first.

        A cell that `was` at some index takes that cell's outputs and metadata with it. A new one gets the draft's id,
        by which undo knows it later.
        """
        old, new = self.contents, contents_of(text)
        origins = {to: at for to, at in ipynb.cell_origins(old, new).items() if old[at][0] == new[to][0]}
        ids = [None if cell.id == f"cell-{at}" else cell.id for at, cell in enumerate(ipynb.cells(text))]
        splices: list[dict[str, object]] = []
        shift = 0
        for change in changes_between(list(map(repr, old)), list(map(repr, new))):
            places = range(change.start + shift, change.start + shift + len(change.new))
            cells = [{"kind": new[to][0], "source": new[to][1], "id": ids[to], "was": origins.get(to)} for to in places]
            splices.append({"start": change.start, "end": change.end, "cells": cells})
            shift += len(change.new) - (change.end - change.start)
        return splices[::-1]


def contents_of(text: str) -> list[tuple[str, str]]:
    """Returns the kind and the source of each cell in a notebook's JSON."""
    return [(cell.type, cell.source) for cell in ipynb.cells(text)]


def cell_document(path: Path, cell: lsp.NotebookCell, item: lsp.TextDocumentItem) -> Document:
    """Makes a `Document` of a cell that the editor has opened."""
    kind = "markdown" if cell.kind == lsp.NotebookCellKind.Markup else "raw" if item.language_id == "raw" else "code"
    return Document(item.uri, path, item.version, split_lines(item.text), kind)
