"""The RefreshMcpTools tool."""

import asyncio
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import MCP_LIMIT, Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.tools.mcp.hub import hub_of
from lsp_agent.tools.mcp.server import Server


class Arguments(msgspec.Struct):
    server: str | None = None
    reconnect: Annotated[bool, msgspec.Meta(description="Also start again what has failed or dropped")] = False


def _effects(args: Arguments) -> Effects:
    which = args.server or "every server"
    return Effects(f"reconnect {which}" if args.reconnect else which, acts=args.reconnect, alone=True)


@tool("RefreshMcpTools", effects=_effects, limit=MCP_LIMIT)
async def refresh_mcp_tools(args: Arguments, context: AgentContext) -> str:
    """Asks one MCP server, or all, for its tools again."""
    hub = await hub_of(context)
    if args.reconnect:
        await hub.load(restart=[server for server in hub.chosen(args.server) if server.problem])
    outcomes = await asyncio.gather(*map(_refreshed, hub.chosen(args.server)))
    hub.tell(context)
    report = "\n".join(line for _, line in outcomes)
    if not any(worked for worked, _ in outcomes):
        raise Refusal(report)
    return report


async def _refreshed(server: Server) -> tuple[bool, str]:
    try:
        await server.refresh()
    except Refusal as error:
        kept = " Its last list of tools stands." if server.tools else ""
        return False, f"{str(error).rstrip('.')}.{kept}"
    return True, str(server)
