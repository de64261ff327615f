"""Puts drafts in the form of an LSP workspace edit, as far as the editor understands one."""

from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types as lsp

from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.buffers.notebooks import Document
from lsp_agent.server.client import Abilities, to_range
from lsp_agent.text.positions import text_edit
from lsp_agent.workspace.draft import Draft, FileDraft


def workspace_edit(draft: Draft, documents: Documents, can: Abilities, preview: str | None) -> lsp.WorkspaceEdit | None:
    """Builds the LSP edit for a draft, or returns None if LSP can express none of it.

    With a `preview` label, each hunk needs the user's confirmation.
    """
    texts = [pair for path, file in draft.items() for pair in _text_drafts(documents, path, file)]
    deleted = {path: file for path, file in draft.items() if file.deletes}
    if not (texts or deleted):
        return None

    def edits(file: FileDraft) -> list[lsp.TextEdit]:
        return list(_text_edits(file, can.encoding, annotated=preview is not None))  # type: ignore[arg-type]

    if not can.versioned_edits:
        return lsp.WorkspaceEdit(changes={document.uri: edits(file) for document, file in texts})
    changes: list[lsp.TextDocumentEdit | lsp.DeleteFile] = []
    for document, file in texts:
        # Neovim skips an edit that is older than its buffer, and the first change makes that 2 or more.
        version = (document.version or 1) if can.checks_few_versions else document.version
        which = lsp.OptionalVersionedTextDocumentIdentifier(uri=document.uri, version=version)
        changes.append(lsp.TextDocumentEdit(which, edits(file)))
    # Deletions go last: editors stop at the first stale document, and keep what came before it.
    for path, file in deleted.items():
        note = None if preview is None else file.hunks[0].id
        changes.append(lsp.DeleteFile(documents.uri_of(path), annotation_id=note))
    if preview is None:
        return lsp.WorkspaceEdit(document_changes=changes)
    notes = {
        hunk.id: lsp.ChangeAnnotation(preview, needs_confirmation=True, description=f"{path.name}:{hunk.start + 1}")
        for path, file in (*((document.path, file) for document, file in texts), *deleted.items())
        for hunk in file.hunks
    }
    return lsp.WorkspaceEdit(document_changes=changes, change_annotations=notes)


def _text_drafts(documents: Documents, path: Path, file: FileDraft) -> Iterator[tuple[Document, FileDraft]]:
    if file.text is None:
        return
    if notebook := documents.notebooks.get(path):
        for cell, source in notebook.rewritten(file.text) or ():
            if source != "".join(cell.lines):
                yield cell, FileDraft.between(Path(cell.uri), "".join(cell.lines), source)
    else:
        yield documents.by_path[path], file


def _text_edits(file: FileDraft, encoding: str, *, annotated: bool) -> Iterator[lsp.TextEdit | lsp.AnnotatedTextEdit]:
    for hunk in file.hunks:
        for change in hunk.changes:
            start, end, text = text_edit(file.lines, change, encoding)
            if annotated:
                yield lsp.AnnotatedTextEdit(annotation_id=hunk.id, range=to_range(start, end), new_text=text)
            else:
                yield lsp.TextEdit(to_range(start, end), text)
