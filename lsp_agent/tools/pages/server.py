"""The one server of a workspace's pages. One process has it at a time, and another takes over when that one ends."""

import asyncio
import random
import re
import socket
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus

import filelock
import h11

from lsp_agent import storage
from lsp_agent.errors import AgentError, Refusal, explain
from lsp_agent.settings.pages import ArtifactSettings
from lsp_agent.tools.pages.replies import Reply, Site
from lsp_agent.tools.pages.store import PageStore
from lsp_agent.workspace.workspace import Workspace

_VERSION = 1
_LOOPBACK = "127.0.0.1"
_PORTS = range(20_000, 32_768)  # below those that systems hand out for outgoing connections
_REQUEST_SECONDS, _TAKEOVER_SECONDS = 30, 0.5
_LARGEST_REQUEST = 64 << 10
# It goes into headers, so it may hold nothing that means anything in one.
_PLAIN_ADDRESS = re.compile(r"https?://[a-z0-9.-]+(:\d+)?(/[\w.~@-]+)*", re.ASCII)


def port_of(store: PageStore, settings: ArtifactSettings) -> int:
    """Returns the port, which is chosen once for each workspace so that addresses last."""
    if settings.port:
        return settings.port
    file = storage.private_folder(store.folder) / "port.json"
    with filelock.FileLock(file.with_suffix(".lock")):
        if not file.exists():
            storage.write_private(file, storage.encode(_free_port(), _VERSION))
        return storage.load(file, int, _VERSION)


def origin_of(store: PageStore, settings: ArtifactSettings) -> str:
    """Returns the scheme, host and port of a workspace's pages."""
    return f"http://{_LOOPBACK}:{port_of(store, settings)}"


def note_forwarding(store: PageStore, address: str) -> None:
    """Stores the address that a remote editor forwards to the pages' port, for whichever process serves them."""
    if not _PLAIN_ADDRESS.fullmatch(address := address.removesuffix("/")):
        raise Refusal(f"Pages cannot be served at {address}. Forward their port to a plain http or https address.")
    storage.write_private(store.folder / "forwarded.json", storage.encode(address, _VERSION))


def _forwarding(store: PageStore) -> str | None:
    file = store.folder / "forwarded.json"
    return storage.load(file, str, _VERSION) if file.exists() else None


def _free_port() -> int:
    for port in random.sample(_PORTS, 100):
        with suppress(OSError), socket.create_server((_LOOPBACK, port)):
            return port
    raise Refusal("No port on loopback is free. Set `artifacts.port`.")


class PageServer:
    """Serves a workspace's pages, or stands by while another process does."""

    def __init__(self, workspace: Workspace) -> None:
        self.store = PageStore(workspace)
        self.opened: set[str] = set()  # the pages that this session has shown in a browser
        self._settings: ArtifactSettings | None = None
        self._starting = asyncio.Lock()
        self._lock: filelock.BaseFileLock | None = None
        self._server: asyncio.Server | None = None
        self._standby: asyncio.Task[None] | None = None

    async def start(self, settings: ArtifactSettings) -> str:
        """Returns the origin at which this process or another now serves the pages."""
        async with self._starting:
            origin = await asyncio.to_thread(origin_of, self.store, settings)
            if not (self._server and settings == self._settings):
                await self.close()
                self._settings, port = settings, int(origin.rpartition(":")[2])
                site = Site(self.store, settings.allow_origins, partial(_forwarding, self.store))
                if not await self._listen(site, port):
                    self._standby = asyncio.create_task(self._take_over(site, port))
            return origin

    async def close(self) -> None:
        """Stops serving, so that another process can take over."""
        if self._standby:
            self._standby.cancel()
            await asyncio.wait([self._standby])
        if self._server:
            self._server.close()
        if self._lock:
            self._lock.release()
        self._standby = self._server = self._lock = None

    async def _listen(self, site: Site, port: int) -> bool:
        """Tries to take the port, and starts serving on it.

        The lock tells our own server from a stranger on the port, to whom no private link may go.
        """
        self._lock = filelock.FileLock(storage.private_folder(self.store.folder) / f"{port}.lock")
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            return False
        try:
            self._server = await asyncio.start_server(partial(_serve_connection, site), _LOOPBACK, port)
        except OSError:
            self._lock.release()
            raise Refusal(f"Another program has port {port}, or it is reserved. Set `artifacts.port`.") from None
        return True

    async def _take_over(self, site: Site, port: int) -> None:
        while not self._server:
            await asyncio.sleep(_TAKEOVER_SECONDS)
            with suppress(Refusal):
                await self._listen(site, port)


async def _serve_connection(site: Site, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Answers one request, and closes the connection."""
    connection = h11.Connection(h11.SERVER, max_incomplete_event_size=_LARGEST_REQUEST)
    # Python 3.11 logs a traceback for each connection that is cancelled at exit, and browsers keep spare ones.
    with closing(writer), suppress(OSError, h11.RemoteProtocolError, asyncio.CancelledError):
        async with asyncio.timeout(_REQUEST_SECONDS):
            while (request := connection.next_event()) is h11.NEED_DATA:
                connection.receive_data(await reader.read(_LARGEST_REQUEST))
            if not isinstance(request, h11.Request):
                return
            headers = {name.decode(): value.decode("latin-1") for name, value in request.headers}
            try:
                reply = await asyncio.to_thread(site.answer, request.method.decode(), request.target.decode(), headers)
            except AgentError as error:
                reply = Reply(HTTPStatus.INTERNAL_SERVER_ERROR, explain(error))
            body = b"" if request.method == b"HEAD" else reply.body.encode(errors="replace")
            fields = [*reply.all_headers().items(), ("Content-Length", str(len(body)))]
            response = h11.Response(status_code=reply.status, reason=reply.status.phrase, headers=fields)
            for event in (response, h11.Data(body), h11.EndOfMessage()):
                writer.write(connection.send(event))
            await writer.drain()
