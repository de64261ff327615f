"""Fixes what the checkers report."""

from collections.abc import Iterable
from pathlib import Path

from lsp_agent.agent.events import Fixes, Frontend, Outcome, Result
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.lifecycle import take_turn
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.fixing.finding import Finding
from lsp_agent.fixing.fix import TITLE, Fixer
from lsp_agent.fixing.selection import Selection
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.workspace.workspace import Workspace


class Fix(TaskRequest, frozen=True):
    """Fixes the errors in `paths`, which are files or folders."""

    paths: tuple[Path, ...]
    since: str | None = None  # only the errors that were added since the branch left this revision
    shard: tuple[int, int] = (1, 1)  # only the Ith of N shares of the files
    limit: int | None = None  # the most errors to take on
    _found: list[Finding] = []

    async def run(self, session: Session, frontend: Frontend) -> Result:
        fixer = Fixer(Selection(list(self.paths), self.since, self.shard, self.limit))

        async def work(turn: Turn) -> str:
            try:
                summary = await fixer.run(turn)
            finally:
                self._found.extend(fixer.findings)
            frontend.emit(Fixes(tuple(_outcome(each, session.workspace) for each in fixer.findings)))
            return summary

        return await take_turn(session, Task("", TITLE), frontend, work)

    def findings(self, workspace: Workspace, result: Result) -> Iterable[Finding]:
        return self._found


def _outcome(finding: Finding, workspace: Workspace) -> Outcome:
    error = finding.error
    return Outcome(workspace.name(error.path), error.row + 1, error.message, finding.outcome, finding.is_fixed)
