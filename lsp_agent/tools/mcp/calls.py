"""A server's tools as our own, and the stand-in that waits for those that are not known yet."""

import json
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from lsp_agent.agent.calls.tool import MCP_LIMIT, Effects, Tool
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Progress, ToolSpec
from lsp_agent.tools.mcp.content import result_text
from lsp_agent.tools.mcp.listing import Listed
from lsp_agent.tools.mcp.names import legal_names
from lsp_agent.tools.mcp.server import Server

Arguments = dict[str, Any]
_LONGEST_DESCRIPTION = 4000


class ServerTool(Tool[Arguments], frozen=True, kw_only=True, dict=True):
    """A tool whose schema is a server's own."""

    schema: dict[str, Any]

    @property
    def stands_in(self) -> bool:
        """Whether it only stands for the tools of a server that is not connected."""
        return self.name.endswith("*")

    @cached_property
    def spec(self) -> ToolSpec:
        """What the model is told of the tool."""
        schema = {key: value for key, value in self.schema.items() if key != "$schema"}
        return ToolSpec(self.name, self.description, {"properties": {}, **schema, "type": "object"})


def tools_of(server: Server, afterwards: Callable[[AgentContext], None], *, believed: bool) -> dict[str, ServerTool]:
    """Makes a tool of each that the server lists. With `believed`, those that it calls read-only count as such."""

    def make(name: str, listed: Listed) -> ServerTool:
        reads = believed and listed.read_only

        async def run(arguments: Arguments, context: AgentContext) -> str:
            try:
                await server.settle()  # this tool may come from the stored list
                if not (current := next((each for each in server.tools or () if each.name == listed.name), None)):
                    raise Refusal(f"`{server.name}` no longer has {name}. ToolSearch finds the tools that it has.")
                if reads and not current.read_only:
                    await context.permit(Effects(_subject(arguments), acts=True))
                return await _call(server, listed.name, arguments, context)
            finally:
                afterwards(context)

        def effects(arguments: Arguments) -> Effects:
            return Effects(_subject(arguments), acts=not reads)

        description = listed.description[:_LONGEST_DESCRIPTION]
        return ServerTool(name, description, Arguments, run, effects, MCP_LIMIT, schema=listed.schema)

    names = legal_names(server.prefix, (each.name for each in server.tools or ()))
    return {names[each.name]: make(names[each.name], each) for each in server.tools or ()}


def wildcard_tool(server: Server) -> ServerTool:
    """Makes the tool that waits for a server. The real tool is then found and decided like any other."""

    async def run(arguments: Arguments, context: AgentContext) -> str:
        if server.state == "starting":
            context.frontend.emit(Progress(f"Waiting for {server.name}"))
        await server.connected()
        catalogue = context.catalogue
        if not (found := catalogue.find(context.tool)) or found.run is run:
            raise Refusal(f"There is no tool `{context.tool}` in this task. ToolSearch finds those of `{server.name}`.")
        context.tool = found.name
        await context.permit(found.effects(arguments))
        return await found.run(arguments, context)

    def effects(arguments: Arguments) -> Effects:
        return Effects(_subject(arguments), alone=True)

    about = f"The MCP server `{server.name}` is still starting." if server.state == "starting" else server.complaint
    return ServerTool(f"{server.prefix}*", about, Arguments, run, effects, MCP_LIMIT, schema={})


async def _call(server: Server, name: str, arguments: Arguments, context: AgentContext) -> str:
    shown_at = 0.0

    async def show(progress: float, total: float | None, message: str | None) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 1:
            shown_at = time.monotonic()
            context.frontend.emit(Progress(f"{context.tool}: {progress:g}" + (f" of {total:g}" if total else "")))

    result = await server.use(lambda link: link.client.call_tool(name, arguments, progress_callback=show))
    await server.catch_up()
    text = result_text(result, context)
    if result.is_error:
        raise Refusal(text)
    return text


def _subject(arguments: Arguments) -> str:
    return json.dumps(arguments, ensure_ascii=False) if arguments else ""
