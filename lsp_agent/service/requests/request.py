"""What every kind of task has in common."""

from abc import abstractmethod
from collections.abc import Iterable

import msgspec

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.session.session import Session
from lsp_agent.fixing.finding import Finding
from lsp_agent.workspace.workspace import Workspace


class TaskRequest(msgspec.Struct, frozen=True, kw_only=True):
    """A task as a front end asks for it. Only the service calls its methods."""

    conversation: str | None = None  # the one to go on with

    @property
    def may_mend_settings(self) -> bool:
        """Whether it runs even though a setting is wrong."""
        return False

    @abstractmethod
    async def run(self, session: Session, frontend: Frontend) -> Result:
        """Runs the task to its end, and returns its result."""

    def findings(self, workspace: Workspace, result: Result) -> Iterable[Finding] | None:
        """Lists what to report as SARIF once the task has ended. None stands for its change's verdict."""
        return None
