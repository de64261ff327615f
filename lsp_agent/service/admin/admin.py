"""The service's rarely used parts, each of which is imported only when it is needed."""

from typing import TYPE_CHECKING

from lsp_agent.agent.session.session import Session

if TYPE_CHECKING:
    from lsp_agent.permissions.decide import Decision
    from lsp_agent.service.admin.doctor import Finding
    from lsp_agent.service.admin.mcp import McpServers
    from lsp_agent.service.admin.pages import Pages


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
