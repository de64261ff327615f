"""Finds the pending proposal that an action is about, so that the action refines it instead of making a rival."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lsp_agent.agent.session.session import Session
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.errors import Refusal
from lsp_agent.text import notebook
from lsp_agent.text.diffs.diff import Change, rows_after
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.view import View


def changes_in(session: Session, proposal: Proposal, path: Path) -> list[Change]:
    """Returns a proposal's changes to one file, placed in its text as it is now."""
    stored = proposal.files.get(str(path))
    file = View(session.workspace, {path: stored}).files().get(path) if stored else None
    return file.changes if file else []


def placed(errors: Sequence[Diagnostic], pending: Sequence[Change]) -> list[Diagnostic]:
    """Moves one file's errors to the rows that they have once its pending changes are made."""
    return [error._replace(row=rows_after(range(error.row, error.row + 1), pending).start) for error in errors]


def refinable(session: Session, path: Path) -> Iterator[Proposal]:
    """Yields the pending proposals for a file whose conversations can take another turn, the newest first."""
    if session.settings.mode in ("accept-edits", "bypass"):  # the action would apply them, though nobody accepted them
        return
    for proposal in session.home.review.proposals.pending():
        has_conversation = str(path) in proposal.files and session.store.has(proposal.id)
        if has_conversation and not session.conversations.get(proposal.id).is_running:
            yield proposal


def proposal_changing(session: Session, path: Path, places: Sequence[range]) -> Proposal | None:
    """Finds the newest proposal that changes one of these runs of rows, and leaves some of it to refine."""
    for proposal in refinable(session, path):
        changes = changes_in(session, proposal, path)
        if any(rows_after(rows, changes) and any(change.touches(rows) for change in changes) for rows in places):
            return proposal
    return None


def proposal_changing_cell(session: Session, path: Path, index: int) -> tuple[Proposal, tuple[int, str]] | None:
    """Finds the newest proposal that changes a notebook's cell, with that cell's index and source in the proposal."""
    for proposal in refinable(session, path):
        with suppress(Refusal):  # the notebook is damaged, or the proposal deletes it
            old, new = (_cells(view, path) for view in (View(session.workspace), proposal.view(session.workspace)))
            for to, origin in notebook.cell_origins(old, new).items():
                if origin == index and new[to] != old[index]:
                    return proposal, (to, new[to][1])
    return None


def _cells(view: View, path: Path) -> list[tuple[str, str]]:
    return [(cell.type, cell.source) for cell in notebook.cells(view.read(path))]
