"""A session's servers: kept in step with their files, offered as tools, and reported to the user and the model."""

import asyncio
from collections.abc import Collection

from lsp_agent.agent.calls.catalogue import Provided
from lsp_agent.agent.calls.host import Host
from lsp_agent.agent.calls.tool import Context
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Notice, Progress
from lsp_agent.permissions.rules import MCP_PREFIX, names_tool
from lsp_agent.tools.mcp.calls import ServerTool, tools_of, wildcard_tool
from lsp_agent.tools.mcp.entries import entries
from lsp_agent.tools.mcp.offers import changes, offers
from lsp_agent.tools.mcp.server import Server

_USUAL_WINDOW = 128_000
_SEARCH_TIMEOUT = 10  # seconds that a search waits for a server that it does not name


class Hub:
    """Owns a session's MCP servers, and keeps their tools in its catalogue."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.servers: dict[str, Server] = {}
        self.problems: list[str] = []  # with the files
        self._window = _USUAL_WINDOW
        self._sources: set[str] = set()
        self._listener: Context | None = None  # of the latest turn, whose user hears of failures
        self._reported: set[str] = set()

    async def begin(self, context: AgentContext) -> None:
        """Starts the servers that a turn may use, and waits only for those that it cannot do without."""
        if not context.is_subagent:  # a subagent takes the servers as they are
            self._listener = context
            self._window = (await context.model(context.conversation.model or None)).window
            await self.load()
            self._report(context)
        settings, catalogue = context.settings, context.offered_tools
        chosen = [*(settings.allowed_tools or ()), *settings.tools]
        if context.forced_tool:
            chosen.append(context.forced_tool)
        unsearchable = catalogue.direct and "ToolSearch" not in catalogue.tools
        awaited = []
        for server in self.servers.values():
            offered = any(name.startswith(server.prefix) for name in catalogue.tools)
            if offered:
                server.start()
            # Only a request that would be of no use without its tools waits for a server.
            needed = _any_is_from(server, chosen) or (offered and unsearchable)
            if needed and server.tools is None and not settings.no_tools:
                context.frontend.emit(Progress(f"Waiting for {server.name}"))
                awaited.append(server)
        await settle(awaited)
        self.tell(context)

    async def load(self, restart: Collection[Server] = ()) -> None:
        """Reads the files. A server whose entry is the same stays as it is, even if it has failed."""
        host = self._host
        self.problems, before = [], self.servers
        self.servers = {
            name: old
            if (old := before.get(name)) and old.entry == entry and old not in restart
            else Server(entry, host, self._hear_change)
            for name, entry in entries(host, self.problems.append).items()
        }
        self._publish()
        await asyncio.gather(*(old.close() for old in before.values() if old not in self.servers.values()))

    def chosen(self, name: str | None) -> list[Server]:
        """Returns the server of that name, or all of them."""
        servers = list(self.servers.values())
        if not servers:
            raise Refusal(" ".join(self.problems) or "No MCP server is set up. McpConfig adds one.")
        found = [each for each in servers if not name or name == each.name]
        if not (found := found or [each for each in servers if each.prefix == f"{MCP_PREFIX}{name}__"]):
            raise Refusal(f"There is no MCP server `{name}`. The servers are: {', '.join(s.name for s in servers)}.")
        return found

    async def await_tools(self, query: str) -> None:
        """Waits for the servers that a search needs. One whose last list is stored is not among them."""
        unknown = [each for each in self.servers.values() if each.tools is None and each.state == "starting"]
        named = [each for each in unknown if each.prefix[len(MCP_PREFIX) : -2].casefold() in query.casefold()]
        try:
            await asyncio.wait_for(settle(named or unknown), None if named else _SEARCH_TIMEOUT)
        except TimeoutError:
            return  # its stand-in tells of it

    def tell(self, context: AgentContext) -> None:
        """Tells the model of changed and dropped tools.

        Call it only where a request follows anyway, or it costs one.
        """
        tools = context.offered_tools.tools
        now = {n: each.spec for n, each in tools.items() if isinstance(each, ServerTool) and not each.stands_in}
        if (before := context.conversation.server_tools) is None:
            prefix = context.history.prefix
            before = {spec.name: spec for spec in (prefix.tools if prefix else ()) if spec.name.startswith(MCP_PREFIX)}
        context.conversation.server_tools = now
        if message := changes(before, now):
            context.conversation.tell(message)

    async def close(self) -> None:
        """Stops every server."""
        self._listener = None
        await asyncio.gather(*(server.close() for server in self.servers.values()))

    def _hear_change(self, server: Server) -> None:
        self._publish()
        if (context := self._listener) and context.conversation.is_running:
            self._report(context)  # otherwise the next turn does

    def _publish(self) -> None:
        host, tools = self._host, dict[str, dict[str, ServerTool]]()
        for server in self.servers.values():
            believed = server.name in host.settings.mcp.believe_read_only
            own = tools_of(server, self.tell, believed=believed)
            if server.state != "connected":
                own[f"{server.prefix}*"] = wildcard_tool(server)
            tools.setdefault(server.prefix, own)
        provided = dict(offers(tools, self._window))
        for source in self._sources - provided.keys():
            host.tools.provide(source, Provided({}))
        for source, more in provided.items():
            if more.tools or source in self._sources:
                host.tools.provide(source, more)
        self._sources = {source for source, more in provided.items() if more.tools}

    def _report(self, context: Context) -> None:
        problems = [*self.problems, *(server.complaint for server in self.servers.values() if server.problem)]
        for problem in problems:
            if problem not in self._reported:
                context.frontend.emit(Notice(problem))
        self._reported = set(problems)


async def hub_of(context: AgentContext) -> Hub:
    """Returns the session's hub, with the files as they are now."""
    hub = context.hosted(Hub)
    await hub.load()
    return hub


async def settle(servers: Collection[Server]) -> None:
    """Waits until each server has connected or failed."""
    await asyncio.gather(*(server.settle() for server in servers))


def _any_is_from(server: Server, tools: Collection[str]) -> bool:
    return any(names_tool(f"{server.prefix}*", name) or names_tool(name, f"{server.prefix}*") for name in tools)
