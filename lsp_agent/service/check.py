"""Gives the verdict on the user's own changes, with no model."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.agent.checking import check_with_progress
from lsp_agent.agent.events import Checked, Frontend, Result
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.since import back_to, with_other_changes
from lsp_agent.agent.summary import summarize
from lsp_agent.agent.weakened import weakened_tests
from lsp_agent.errors import Refusal, UsageError
from lsp_agent.service.findings import findings
from lsp_agent.text.markdown import literal
from lsp_agent.workspace.disk.files import read_text
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.reversal import Reversal
from lsp_agent.workspace.workspace import Workspace, repository_of

TITLE = "Check my changes"


async def check_working_tree(session: Session, frontend: Frontend, since: str | None) -> Result:
    """Judges the working tree, with its unsaved buffers, against a git revision or HEAD. Nothing is stored.

    The result's proposal describes the changes and holds the verdict. It is marked as applied, and has no id.
    """
    workspace = session.workspace
    back = await _back_to_revision(workspace, since)
    changes = Proposal("", TITLE, {}, applied=Reversal(files={str(path): file for path, file in back.items()}))
    view = await asyncio.to_thread(changes.whole, workspace)
    if not view.files():
        return Result("done", f"Nothing has changed since {since or 'HEAD'}.", "")
    verdict = await check_with_progress(frontend, session.home.checker, view)
    frontend.emit(Checked(verdict))
    summary = summarize(replace(changes, verdict=verdict), workspace)
    return Result("done", str(verdict), "", summary, weakened_tests=weakened_tests(view))


def as_markdown(result: Result) -> str:
    """Returns such a result as a chat shows it."""
    first, *others = map(literal, report_lines(result))
    return "\n".join([first, *(f"- {line}" for line in others)])


def report_lines(result: Result) -> list[str]:
    """Returns such a result as its verdict and then a line for each finding."""
    lines = [result.text, *(findings(result.proposal.check) if result.proposal else ())]
    return lines + [f"Look at this test change: {change}" for change in result.weakened_tests]


async def _back_to_revision(workspace: Workspace, since: str | None) -> Draft:
    if not (top := repository_of(workspace.root)):
        raise UsageError(f"{workspace.root} is not in a git repository, so there is nothing to compare it with.")
    back = await back_to(workspace, top, since, lambda path: _is_text(workspace, path))
    for path in workspace.unsaved():
        if path not in back and path.is_relative_to(top) and _is_text(workspace, path):
            saved = read_text(path)
            back[path] = FileDraft.between(path, workspace.read(path), saved[0] if saved else None)
    texts = {path: file for path, file in back.items() if file.hunks and "\0" not in (file.text or "")}
    return await with_other_changes(texts, workspace, top, since)


def _is_text(workspace: Workspace, path: Path) -> bool:
    """Whether a file can be read as text."""
    try:
        workspace.read(path)
    except (Refusal, OSError):
        return False
    return True
