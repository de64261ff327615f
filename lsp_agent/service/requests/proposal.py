"""Tasks that make a proposal from a patch, or make its conflicting hunks again."""

from pathlib import Path

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.session.session import Session
from lsp_agent.service.load_patch import load_patch
from lsp_agent.service.requests import action_tasks
from lsp_agent.service.requests.request import TaskRequest


class LoadPatch(TaskRequest, frozen=True):
    """Loads a patch file as a checked proposal."""

    path: Path

    async def run(self, session: Session, frontend: Frontend) -> Result:
        return await load_patch(session, self.path, frontend)


class Redo(TaskRequest, frozen=True):
    """Has the model make hunks of the conversation's proposal again: by default, those that conflict."""

    hunks: tuple[str, ...] | None = None

    async def run(self, session: Session, frontend: Frontend) -> Result:
        proposal = session.home.review.proposals.choose(self.conversation)
        return await run_task(session, action_tasks.redo(proposal, session.workspace, self.hunks), frontend)
