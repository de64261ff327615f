"""Gives the verdict on the user's own changes, with no model."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.agent.checking import check_in_view_of
from lsp_agent.agent.events import Checked, Frontend, Result, Started
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.since import back_to
from lsp_agent.agent.summary import summarize
from lsp_agent.agent.weakened import weakened_tests
from lsp_agent.errors import Refusal, UsageError
from lsp_agent.service.findings import findings
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.text.markdown import literal
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.files import read_text
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.reversal import Reversal
from lsp_agent.workspace.workspace import Workspace, repository_of

TITLE = "Check my changes"


@dataclass(frozen=True)
class Check(TaskRequest):
    """Judges the working tree, with its unsaved buffers, against a git revision. Nothing is stored.

    The result's proposal describes the changes and holds the verdict. It is marked as applied, and has no id.
    """

    since: str | None = None  # by default HEAD
    announces_itself: bool = False  # with a `Started` event, for a front end that needs one to show progress
    as_text: bool = False  # the result has the findings as Markdown and no proposal, for a chat

    async def run(self, session: Session, frontend: Frontend) -> Result:
        workspace, conversation = session.workspace, self.conversation or ""
        if self.announces_itself:
            frontend.emit(Started(conversation, TITLE))
        back = await _back_to_revision(workspace, self.since)
        changes = Proposal("", TITLE, {}, applied=Reversal(files={str(path): file for path, file in back.items()}))
        view = await asyncio.to_thread(changes.whole, workspace)
        if not view.files():
            return Result("done", f"Nothing has changed since {self.since or 'HEAD'}.", conversation)
        verdict = await check_in_view_of(frontend, session.home.checker, view)
        frontend.emit(Checked(verdict))
        summary = summarize(replace(changes, verdict=verdict), workspace)
        result = Result("done", str(verdict), conversation, summary, weakened_tests=weakened_tests(view))
        if not self.as_text:
            return result
        first, *others = map(literal, report_lines(result))
        return Result("done", "\n".join([first, *(f"- {line}" for line in others)]), conversation)


def report_lines(result: Result) -> list[str]:
    """Returns the result of a `Check` as its verdict and then a line for each finding."""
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
    return {path: file for path, file in back.items() if file.hunks and "\0" not in (file.text or "")}


def _is_text(workspace: Workspace, path: Path) -> bool:
    """A binary file stays as it is now on both sides of the comparison."""
    try:
        workspace.read(path)
    except (Refusal, OSError):
        return False
    return True
