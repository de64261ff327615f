"""An editor's "Fix all errors in this file"."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.errors import AgentError
from lsp_agent.fixing.cells import as_code
from lsp_agent.fixing.fix import TITLE
from lsp_agent.fixing.selection import group_errors
from lsp_agent.fixing.silencing import silencing
from lsp_agent.permissions.restricted import is_restricted
from lsp_agent.service.requests.fix import Fix
from lsp_agent.service.requests.refining import changes_in, placed, proposal_changing, refinable
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View


class FixAll(TaskRequest, frozen=True):
    """Runs `fix` on one file.

    It is an open task instead where only the editor's own language servers report errors, or where a pending proposal
    changes the code around one. That task refines the proposal.
    """

    path: Path

    async def run(self, session: Session, frontend: Frontend) -> Result:
        if task := await self._open_task(session):
            return await run_task(session, task, frontend)
        return await Fix((self.path,)).run(session, frontend)

    async def _open_task(self, session: Session) -> Task | None:
        path, view = self.path, View(session.workspace)
        theirs = sorted(session.home.checker.forwarded.get(path, ()))
        if not (theirs or any(refinable(session, path))) or is_restricted(session.home.policy(), path):
            return None
        ours = await self._errors_in(session, view)
        places = [region.rows for region, _ in group_errors(view, ours or theirs)]
        if not (earlier := proposal_changing(session, path, places)):
            return _task(view, path, theirs) if theirs and not ours else None
        view = earlier.view(session.workspace)
        left = await self._errors_in(session, view) if ours else placed(theirs, changes_in(session, earlier, path))
        if not left:
            raise AgentError(f"“{earlier.title}” fixes these errors already. Accept it, or reject it and try again.")
        return _task(view, path, left, earlier.id)

    async def _errors_in(self, session: Session, view: View) -> list[Diagnostic]:
        root = session.workspace.root_of(self.path) or session.workspace.root
        with suppress(AgentError):  # no checker of ours can read the file
            return sorted(await session.home.checker.errors_in(view, root, [self.path]))
        return []


def _task(view: View, path: Path, errors: Sequence[Diagnostic], conversation: str | None = None) -> Task:
    before = view.read(path)

    def objection(draft: View, verdict: Verdict) -> str | None:
        return silencing(*as_code({path: FileDraft.between(path, before, draft.find(path))}, errors))

    listed = "\n".join(f"{view.workspace.name(path)}:{error.row + 1}: {error.message}" for error in errors)
    prompt = f"My editor reports these errors. Fix their causes.\n\n{listed}"
    return Task(prompt, TITLE, conversation, attachments=(path,), objection=objection)
