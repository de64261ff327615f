"""The editor at the other end, as one session talks to it."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
from acp.connection import Connection
from acp.schema import ReadTextFileResponse, RequestPermissionResponse

from lsp_agent.text.clean import well_formed_data

Json = dict[str, Any]


class Client(msgspec.Struct, frozen=True):
    """Sends one session's updates and requests."""

    connection: Connection
    writer: asyncio.StreamWriter
    session: str
    can_read: bool
    can_write: bool

    def update(self, kind: str, /, **fields: Any) -> None:
        """Sends an update at once, so that updates keep their order with no queue."""
        params = {"sessionId": self.session, "update": {"sessionUpdate": kind, **well_formed_data(fields)}}
        if not self.writer.is_closing():
            message = {"jsonrpc": "2.0", "method": "session/update", "params": params}
            self.writer.write(msgspec.json.encode(message) + b"\n")

    def say(self, text: str, kind: str = "agent_message_chunk") -> None:
        """Adds Markdown to the chat."""
        self.update(kind, content={"type": "text", "text": text})

    async def choose(self, call: Json, options: Sequence[Json]) -> str | None:
        """Asks for permission. Returns the id of the chosen option, or None if the user cancelled."""
        reply = await self._request("session/request_permission", toolCall=call, options=list(options))
        outcome = RequestPermissionResponse.model_validate(reply).outcome
        return outcome.option_id if outcome.outcome == "selected" else None

    async def read(self, path: str) -> str:
        """Returns a file's text as the editor has it, saved or not."""
        return ReadTextFileResponse.model_validate(await self._request("fs/read_text_file", path=path)).content

    async def write(self, path: str, text: str) -> None:
        """Has the editor replace a file's text."""
        await self._request("fs/write_text_file", path=path, content=text)

    async def _request(self, method: str, **params: Any) -> Any:
        return await self.connection.send_request(method, {"sessionId": self.session, **well_formed_data(params)})
