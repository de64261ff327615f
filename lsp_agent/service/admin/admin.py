"""The service's rarely used parts, each of which is imported only when it is needed."""

from typing import TYPE_CHECKING

from lsp_agent.agent.session.session import Session
from lsp_agent.models.providers import has_model
from lsp_agent.models.remedies import editor_commands

if TYPE_CHECKING:
    from lsp_agent.permissions.decide import Decision
    from lsp_agent.service.admin.doctor import Finding
    from lsp_agent.service.admin.first_run import FirstRun
    from lsp_agent.service.admin.mcp import McpServers
    from lsp_agent.service.admin.pages import Pages


def name_editor_commands(set_up: str, set_key: str) -> None:
    """Has errors about the model and its key name the editor's commands, instead of a terminal's."""
    editor_commands.set_up, editor_commands.set_key = set_up, set_key


class Admin:
    """Reports on one workspace's set-up, and manages its MCP servers and pages."""

    def __init__(self, session: Session) -> None:
        self._session = session

    async def doctor(self, *, live: bool = False) -> "list[Finding]":
        """Reports what is set up, and the remedy for what is not. `live` also tries the model."""
        from lsp_agent.service.admin.doctor import findings

        return [finding async for finding in findings(self._session, live=live)]

    async def explain(self, text: str) -> "Decision":
        """Decides a shell command, or a call written as `Tool(subject)`, without running it."""
        from lsp_agent.service.admin.permissions import explain

        return await explain(self._session, text)

    async def has_model(self) -> bool:
        """Whether a model is named or can be found."""
        return await has_model(self._session.settings)

    @property
    def first_run(self) -> "FirstRun":
        """The steps of a first run."""
        from lsp_agent.service.admin.first_run import FirstRun

        return FirstRun(self._session)

    @property
    def mcp(self) -> "McpServers":
        """The MCP servers."""
        from lsp_agent.service.admin.mcp import McpServers

        return McpServers(self._session)

    @property
    def pages(self) -> "Pages":
        """The published pages."""
        from lsp_agent.service.admin.pages import Pages

        return Pages(self._session)
