"""Lists a workspace's MCP servers, and logs in to one."""

import msgspec

from lsp_agent.agent.session.session import Session
from lsp_agent.errors import AgentError, Refusal, UsageError
from lsp_agent.settings.mcp import project_servers_files, user_servers_file
from lsp_agent.settings.trust import not_trusted
from lsp_agent.tools.mcp.hub import Hub, settle
from lsp_agent.tools.mcp.names import legal_names
from lsp_agent.tools.mcp.server import Server


class ServerReport(msgspec.Struct, frozen=True):
    """How one server is doing."""

    name: str
    scope: str
    state: str
    problem: str
    tools: list[str]
    summary: str


class McpServers:
    """Manages the MCP servers of one workspace. Call `load` first."""

    def __init__(self, session: Session) -> None:
        self._session, self._hub = session, session.hosted(Hub)

    @property
    def has_broken_file(self) -> bool:
        """Whether a file that lists servers could not be read."""
        return bool(self._hub.problems)

    async def load(self) -> list[str]:
        """Reads the files that list the servers, and returns what the user should know of them."""
        await self._hub.load()
        notes = list(self._hub.problems)
        workspace = self._session.workspace
        shared = project_servers_files(workspace.root, other_agents=self._session.settings.other_agents)
        if shared and not workspace.trusted:
            notes.insert(0, not_trusted(", ".join(map(workspace.name, shared))))
        if not (self._hub.servers or self._hub.problems):
            notes.append(
                f"No MCP server is set up. List yours in {user_servers_file()}, or the project's in .mcp.json."
            )
        return notes

    async def report(self, name: str | None = None) -> list[ServerReport]:
        """Connects to the server `name`, or to all, and says how that went."""
        servers = [self._named(name)] if name else list(self._hub.servers.values())
        await settle(servers)
        return [_report(server) for server in servers]

    async def log_in(self, name: str | None) -> None:
        """Has the user authorise us with a remote server, in their browser."""
        from mcp.client.oauth import OAuthError, PreRegistrationRequiredError, authorize_in_browser

        from lsp_agent.tools.mcp.login import log_in

        try:
            await log_in(self._remote(name).entry.address, authorize_in_browser)
        except PreRegistrationRequiredError as error:
            raise AgentError(
                f"Register a client with {error.issuer}, and put it in the `oauth` of `{name}`."
            ) from error
        except (OAuthError, ValueError) as error:
            raise AgentError(f"The login to `{name}` failed: {error}") from error

    async def log_out(self, name: str | None) -> None:
        """Deletes our tokens for a remote server."""
        from lsp_agent.tools.mcp.login import log_out

        await log_out(self._remote(name).entry.address)

    def _named(self, name: str | None) -> Server:
        if name not in self._hub.servers:
            raise UsageError(f"Name a server. Those that are set up: {', '.join(self._hub.servers) or 'none'}.")
        return self._hub.servers[name]

    def _remote(self, name: str | None) -> Server:
        server = self._named(name)
        if server.entry.problem:
            raise Refusal(server.complaint)
        if not server.entry.address.url:
            raise UsageError(f"`{name}` is a program, so it has no login. Give it its key in `env`.")
        return server


def _report(server: Server) -> ServerReport:
    tools = legal_names(server.prefix, (each.name for each in server.tools or ()))
    return ServerReport(server.name, server.entry.scope, server.state, server.problem, [*tools.values()], str(server))
