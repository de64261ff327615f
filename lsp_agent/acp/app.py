"""Serves the Agent Client Protocol: routes each request to its session."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import aclosing
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection, StreamEvent
from pydantic import BaseModel

from lsp_agent import storage
from lsp_agent.acp.client import Client, Json
from lsp_agent.acp.session import ClientSession
from lsp_agent.errors import AgentError, UsageError, explain
from lsp_agent.service.service import Service
from lsp_agent.text.clean import well_formed_data
from lsp_agent.workspace.workspace import Workspace

_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603
_MOST_LISTED = 100
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "close": {}},
}


class App:
    """The agent's side of one connection."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, flags: Mapping[str, Any], *, trust: bool
    ) -> None:
        self._writer, self._flags, self._trust = writer, flags, trust
        self._connection = Connection(self._handle, writer, reader, observers=[self._observe], listening=False)
        self._file_access = schema.FileSystemCapabilities()
        self._sessions: dict[str, ClientSession] = {}
        self._methods: dict[str, tuple[type[BaseModel], Callable[[Any], Awaitable[Json]]]] = {
            "initialize": (schema.InitializeRequest, self._initialize),
            "session/new": (schema.NewSessionRequest, self._new),
            "session/load": (schema.LoadSessionRequest, self._load),
            "session/list": (schema.ListSessionsRequest, self._list),
            "session/close": (schema.CloseSessionRequest, self._close),
            "session/set_mode": (schema.SetSessionModeRequest, self._set_mode),
            "session/prompt": (schema.PromptRequest, self._prompt),
            "session/cancel": (schema.CancelNotification, self._cancel),
        }

    async def serve(self) -> None:
        """Answers until the editor hangs up, and then stops all that the sessions started."""
        try:
            await self._connection.main_loop()
        finally:
            await self._connection.close()
            await asyncio.gather(*(session.service.aclose() for session in self._sessions.values()))

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method not in self._methods:
            if is_notification:
                return None
            raise RequestError.method_not_found(method)
        kind, handler = self._methods[method]
        request = kind.model_validate(well_formed_data(params or {}))
        try:
            return well_formed_data(await handler(request))
        except (AgentError, OSError) as error:
            code = _INVALID_PARAMS if isinstance(error, UsageError) else _INTERNAL_ERROR
            raise RequestError(code, explain(error)) from error

    def _observe(self, event: StreamEvent) -> Awaitable[None] | None:
        """Sends a new session's commands once the editor has its id, since it drops updates for an unknown one."""
        result = event.message.get("result")
        if event.direction == "outgoing" and isinstance(result, dict) and "sessionId" in result:
            return self._sessions[result["sessionId"]].announce_commands()
        return None

    async def _initialize(self, request: schema.InitializeRequest) -> Json:
        if request.client_capabilities and request.client_capabilities.fs:
            self._file_access = request.client_capabilities.fs
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "agentCapabilities": _CAPABILITIES,
            "agentInfo": {"name": "lsp-agent", "version": version("lsp-agent")},
            "authMethods": [],
        }

    async def _new(self, request: schema.NewSessionRequest) -> Json:
        id = storage.new_id()
        return {"sessionId": id, "modes": await self._open(id, request.cwd, request.mcp_servers)}

    async def _load(self, request: schema.LoadSessionRequest) -> Json:
        await self._end(request.session_id)
        modes = await self._open(request.session_id, request.cwd, request.mcp_servers, is_stored=True)
        session = self._session(request.session_id)
        session.replay()
        await session.announce_commands()
        return {"modes": modes}

    async def _list(self, request: schema.ListSessionsRequest) -> Json:
        cwd = request.cwd or os.getcwd()
        async with aclosing(Service(Workspace(_root(cwd)))) as service:
            summaries = service.conversations.summaries(_MOST_LISTED)
        sessions = []
        for each in summaries:
            if each.turns:
                updated = datetime.fromtimestamp(each.updated, UTC).isoformat()
                sessions.append({"sessionId": each.id, "cwd": cwd, "title": each.title, "updatedAt": updated})
        return {"sessions": sessions}

    async def _close(self, request: schema.CloseSessionRequest) -> Json:
        await self._end(request.session_id)
        return {}

    async def _set_mode(self, request: schema.SetSessionModeRequest) -> Json:
        self._session(request.session_id).set_mode(request.mode_id)
        return {}

    async def _prompt(self, request: schema.PromptRequest) -> Json:
        return {"stopReason": await self._session(request.session_id).prompt(request.prompt)}

    async def _cancel(self, request: schema.CancelNotification) -> Json:
        self._session(request.session_id).cancel()
        return {}

    async def _open(self, id: str, cwd: str, servers: Iterable[Any], *, is_stored: bool = False) -> Json:
        access = self._file_access
        client = Client(self._connection, self._writer, id, bool(access.read_text_file), bool(access.write_text_file))
        session = ClientSession(client, _root(cwd), self._flags, _mcp_entries(servers), trust=self._trust)
        try:
            if is_stored:
                session.service.conversations.require(id)
            modes = await session.open()
        except BaseException:
            await session.service.aclose()
            raise
        self._sessions[id] = session
        return modes

    async def _end(self, id: str) -> None:
        if session := self._sessions.pop(id, None):
            session.cancel()
            await session.service.aclose()

    def _session(self, id: str) -> ClientSession:
        if id not in self._sessions:
            raise UsageError(f"There is no open session {id}. Start one, or load it.")
        return self._sessions[id]


def _root(cwd: str) -> Path:
    if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise UsageError(f"`cwd` must be the absolute path of a folder, and {cwd} is not.")
    return Path(cwd).resolve()


def _mcp_entries(servers: Iterable[Any]) -> dict[str, object]:
    """Writes the editor's MCP servers as the entries of an `mcp.json`."""
    entries: dict[str, object] = {}
    for server in servers:
        if isinstance(server, schema.McpServerStdio):
            env = {each.name: each.value for each in server.env}
            entries[server.name] = {"command": server.command, "args": server.args, "env": env}
        elif isinstance(server, schema.HttpMcpServer | schema.SseMcpServer):
            headers = {each.name: each.value for each in server.headers}
            entries[server.name] = {"type": server.type, "url": server.url, "headers": headers}
    return entries
