"""Completes an editor's own undo or redo of an accept, which reaches only some of its files."""

from lsp_agent import storage
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.editor import Applied, Editor
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.review.transaction import remove_empty
from lsp_agent.workspace.view import View


def not_yet_made(change: Applied, files: Draft) -> Draft:
    """Returns the part of `files` that the workspace of `change` does not hold yet."""
    return View(change.workspace, files).files()


async def follow_editor(change: Applied, files: Draft, editor: Editor) -> None:
    """Repeats the editor's own undo or redo of an accept in the files that the editor did not reach."""
    # On a stack of its own, since this is no new change for the agent's Undo to reverse.
    review = Review(change.workspace, editor, undo="editor")
    await review.accept_claimed(Proposal.of(storage.new_id(), change.label, files))
    remove_empty(change.new_folders)
