"""A connection through the SDK, which is slow to import: `server.py` loads this module in a thread."""

import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.message import SessionMessage
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from lsp_agent.errors import AgentError, Refusal
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.text.lines import well_formed
from lsp_agent.tools.mcp.config import Entry
from lsp_agent.tools.mcp.listing import Listed, ListedPrompt
from lsp_agent.tools.mcp.program import Program
from lsp_agent.tools.mcp.remote import Remote

_MOST_PAGES, _MOST_ITEMS = 1000, 10_000
_WE = types.Implementation(name="lsp-agent", version=version("lsp-agent"))

for _name in ("mcp", "client"):  # the SDK logs tracebacks, and URLs with their keys
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Link:
    """The SDK's client for one server."""

    def __init__(self, entry: Entry, program: Program | None, secrets: Secrets, changed: Callable[[], None]) -> None:
        """`changed` is called when the server says that its tools have."""
        self._entry, self._secrets, self._changed = entry, secrets, changed
        self._remote = Remote(entry.address, secrets)
        transport = _over_pipes(program) if program else self._remote.transport()
        self.client = Client(
            transport, client_info=_WE, message_handler=self._hear, cache=None, validate_tool_results=False
        )

    async def listen(self) -> None:
        """Subscribes to changes of the tools, which a server of the newer generation tells only to subscribers."""
        offered = self.client.server_capabilities.tools
        if offered and offered.list_changed and self.client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            with suppress(Exception):  # RefreshMcpTools still works
                async with self.client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._changed()

    async def tools(self) -> list[Listed]:
        """Lists the server's tools."""
        tools = await _pages(self.client.list_tools, "tools") if self.client.server_capabilities.tools else []
        usable = (each for each in tools if not (each.execution and each.execution.task_support == "required"))
        return [await self._listed(each) for each in usable]

    async def prompts(self) -> list[ListedPrompt]:
        """Lists the server's prompts. A fault there must not cost its tools."""
        found = []
        with suppress(MCPError, ValidationError, Refusal):
            found = await _pages(self.client.list_prompts, "prompts") if self.client.server_capabilities.prompts else []
        return [
            ListedPrompt(each.name, each.description or "", {a.name: bool(a.required) for a in each.arguments or ()})
            for each in found
        ]

    async def prompt(self, name: str, arguments: dict[str, str]) -> str:
        """Returns the text in a prompt's messages."""
        blocks = [message.content for message in (await self.client.get_prompt(name, arguments)).messages]
        texts = (getattr(block.resource if block.type == "resource" else block, "text", "") for block in blocks)
        return "\n\n".join(filter(None, texts))

    async def resources(self) -> list[types.Resource | types.ResourceTemplate]:
        """Lists the server's resources and URI templates."""
        if not self.client.server_capabilities.resources:
            return []
        found = await _pages(self.client.list_resources, "resources")
        try:
            return found + await _pages(self.client.list_resource_templates, "resource_templates")
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND:
                raise
            return found

    def is_lost(self, error: Exception) -> bool:
        """Tells whether an error means that the connection is gone."""
        return isinstance(error, ConnectionClosedError | SessionNotFoundError)

    def cause(self, error: BaseException) -> str:
        """Explains an error of the SDK in a few words."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        match error:
            case AuthorizationRequiredError():
                return f"it needs a login. The user can run `lsp-agent mcp login {self._entry.name}`"
            case ValidationError():
                first = error.errors()[0]
                return f"its reply is not valid MCP ({'.'.join(map(str, first['loc']))}: {first['msg']})"
            case MCPError():
                return f"{error.message} (HTTP {self._remote.refused})" if self._remote.refused else error.message
            case httpx2.ConnectError():
                return f"{self._entry.address.shown} cannot be reached ({error}). Check that it runs, and its `url`"
            case AgentError():
                return str(error)
        return f"{type(error).__name__}: {error}".removesuffix(": ")

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._changed()

    async def _listed(self, tool: types.Tool) -> Listed:
        description = await self._secrets.mask(well_formed(tool.description or tool.title or ""))
        schema = json.loads(well_formed(json.dumps(tool.input_schema, ensure_ascii=False)))
        return Listed(tool.name, description, schema, bool(tool.annotations and tool.annotations.read_only_hint))


async def _pages(request: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
    items, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await request(cursor=cursor)
        items += getattr(page, field)
        if len(items) > _MOST_ITEMS:
            break
        if not (cursor := page.next_cursor):
            return items
    raise Refusal(f"its list is over the limit of {_MOST_PAGES:,} pages or {_MOST_ITEMS:,} items")


@asynccontextmanager
async def _over_pipes(program: Program) -> AsyncIterator[Any]:
    """Connects the SDK to our own child's pipes.

    The SDK's own stdio transport starts a child that would outlive a SIGKILL.
    """
    arrived, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, departing = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        async for line in program.lines():
            if b'"jsonrpc"' in line:  # many servers also print banners and logs here
                try:
                    parsed = json.loads(line.decode("utf-8-sig", "replace"))
                    message = types.jsonrpc_message_adapter.validate_python(parsed, by_name=False)
                except (ValueError, RecursionError):
                    continue
                program.has_answered = True
                with suppress(anyio.BrokenResourceError):
                    await arrived.send(SessionMessage(message))
        raise Refusal(await program.exit_message())

    async def write() -> None:
        async for each in departing:
            await program.send(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode())

    with arrived, incoming, outgoing, departing:
        async with anyio.create_task_group() as group:
            group.start_soon(read)
            group.start_soon(write)
            yield incoming, outgoing
            group.cancel_scope.cancel()
