"""The ListMcpResources and ReadMcpResource tools."""

import asyncio
import json

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import MCP_LIMIT, Effects, tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.tools.mcp.content import resource_text
from lsp_agent.tools.mcp.hub import hub_of
from lsp_agent.tools.mcp.server import Server

_SHOWN = {"uri", "uri_template", "name", "description", "mime_type"}


class ListArguments(msgspec.Struct):
    server: str | None = None


class ReadArguments(msgspec.Struct):
    server: str
    uri: str


@tool("ListMcpResources", effects=lambda args: Effects(args.server or ""), limit=MCP_LIMIT)
async def list_mcp_resources(args: ListArguments, context: AgentContext) -> str:
    """Lists the resources and URI templates of one MCP server, or of all."""

    async def lines(server: Server) -> list[str]:
        try:
            await _permit(server, "its resources", context)
            resources = await server.use(lambda link: link.resources())
        except Refusal as error:
            if args.server:
                raise
            return [str(error)]
        fields = (each.model_dump(include=_SHOWN, by_alias=True, exclude_none=True) for each in resources)
        return [json.dumps({"server": server.name, **each}, ensure_ascii=False) for each in fields]

    listed = await asyncio.gather(*map(lines, (await hub_of(context)).chosen(args.server)))
    return "\n".join(line for each in listed for line in each) or "There are no resources."


@tool("ReadMcpResource", effects=lambda args: Effects(f"{args.server} {args.uri}"), limit=MCP_LIMIT)
async def read_mcp_resource(args: ReadArguments, context: AgentContext) -> str:
    """Reads a resource of an MCP server."""
    server = (await hub_of(context)).chosen(args.server)[0]
    await _permit(server, args.uri, context)
    result = await server.use(lambda link: link.client.read_resource(args.uri))
    return "\n".join(resource_text(each, context) for each in result.contents) or "[The resource is empty.]"


async def _permit(server: Server, subject: str, context: AgentContext) -> None:
    """Has the gate decide it as a use of the server too, so that a rule about all of that holds for its resources."""
    await replace(context, tool=f"{server.prefix}*").permit(Effects(subject))
