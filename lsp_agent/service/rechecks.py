"""Checks of a proposal after its task has ended, while the user reviews it."""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.agent.session import Session
from lsp_agent.workspace.apply import chosen_hunks
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.verdict import Problem, Verdict
from lsp_agent.workspace.view import View


async def recheck(session: Session, proposal: Proposal) -> Verdict:
    """Makes a proposal's verdict again, for the text as it is now."""
    in_worktree = any(Path(name).is_relative_to(session.workspace.state) for name in proposal.files)
    folder = session.store.history(proposal.id).folder if in_worktree else None
    there = session.in_folder(Path(folder)) if folder else session
    verdict = await there.checker.check(proposal.whole(there.workspace))
    session.proposals.record_verdict(proposal, verdict)
    return verdict


async def with_current_verdict(session: Session, proposal: Proposal) -> Proposal:
    if proposal.is_stale(session.workspace):
        return replace(proposal, verdict=await recheck(session, proposal))
    return proposal


async def needs_the_rest(session: Session, proposal: Proposal, hunks: Collection[str] | None) -> list[Problem]:
    """The errors that these hunks add on their own, and that the whole proposal does not."""
    view = proposal.view(session.workspace)
    files, ids = view.files(), chosen_hunks(view.draft, hunks)
    if all(hunk.id in ids for file in files.values() for hunk in file.hunks):
        return []
    alone = await session.checker.check(View(view.workspace, {path: file.only(ids) for path, file in files.items()}))
    anyway = {(problem.path, problem.message) for problem in proposal.verdict.added} if proposal.verdict else set()
    return [problem for problem in alone.added if (problem.path, problem.message) not in anyway]
