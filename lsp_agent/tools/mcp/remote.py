"""A server that has a URL, with its headers or its OAuth login."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from lsp_agent.permissions.secrets import Secrets
from lsp_agent.tools.mcp.config import Address
from lsp_agent.tools.mcp.login import login_of
from lsp_agent.tools.mcp.program import LARGEST_MESSAGE


class Remote:
    """Connects to a server over HTTP."""

    def __init__(self, address: Address, secrets: Secrets) -> None:
        self._address, self._secrets = address, secrets
        self.refused = 0  # the status of the last POST, if that was an error

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        """Opens the SDK's transport for the length of the block."""
        address = self._address
        has_key = any(name.lower() == "authorization" for name in address.headers) or httpx2.URL(address.url).userinfo
        http = await asyncio.to_thread(  # it loads the certificates
            httpx2.AsyncClient,
            headers=address.headers,
            auth=None if has_key else login_of(address),
            timeout=httpx2.Timeout(30, read=None),  # each request has its own limit
            event_hooks={"response": [self._note]},
        )
        if address.type == "sse":
            async with sse_client(
                address.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=LARGEST_MESSAGE
            ) as streams:
                yield streams
        else:
            async with (
                http,
                streamable_http_client(address.url, http_client=http, max_sse_event_size=LARGEST_MESSAGE) as streams,
            ):
                yield streams

    async def _note(self, response: httpx2.Response) -> None:
        self._secrets.known(response.request.headers.get("Authorization", "").rpartition(" ")[2])
        if response.request.method == "POST":
            self.refused = response.status_code if response.is_error else 0
