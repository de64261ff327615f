"""JSON-RPC with a child language server. pygls would do, but takes 0.3 s to import and hangs initialising ty."""

import asyncio
import itertools
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from lsp_agent.checks.diagnostics import CheckerFailed
from lsp_agent.process.children import end

Json = dict[str, Any]
_RETRY = (-32800, -32801, -32802)  # RequestCancelled, ContentModified, ServerCancelled
_LARGEST_MESSAGE = 256 << 20
_MOST_LOGGED = 64 << 10  # bytes of stderr
_SHUTDOWN_SECONDS = 0.5
_log = logging.getLogger(__name__)


class Declined(CheckerFailed):
    """The server is running, but answered one request with an error."""


class Translation(NamedTuple):
    """Rewrites the messages to and from a server that has the project's files at other paths."""

    outgoing: Callable[[Json], Json] = dict
    incoming: Callable[[Json], Json] = dict


class Connection:
    """Sends a server requests and notifications, and logs what it writes to stderr."""

    def __init__(
        self,
        name: str,
        child: asyncio.subprocess.Process,
        handle: Callable[[str, Any], Any],
        on_stop: Callable[[], None],
        translation: Translation,
    ) -> None:
        """`handle` takes the server's own requests and notifications."""
        self._name, self._child, self._handle = name, child, handle
        self._translation = translation
        self._last_words = ""  # on stderr
        self._is_closing = False
        self._logger = asyncio.create_task(self._log_stderr())
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self._listener = asyncio.create_task(self._listen())
        self._listener.add_done_callback(lambda _: on_stop())

    @property
    def alive(self) -> bool:
        """Whether the server is still running, and making sense."""
        return not self._listener.done()

    def notify(self, method: str, params: object) -> None:
        """Sends a notification."""
        self._send({"method": method, "params": params})

    async def request(self, method: str, params: object) -> Any:
        """Sends a request and returns its result. Raises `Declined` on an error."""
        while (error := (reply := await self._exchange(method, params)).get("error")) and error.get("code") in _RETRY:
            await asyncio.sleep(0.02)
        if error:
            raise Declined(f"{self._name} failed: {error.get('message')}")
        return reply.get("result")

    def stopped(self) -> BaseException:
        """Returns the exception to raise once it is no longer alive. A fault of our own is not the server's."""
        if self._listener.done() and not self._listener.cancelled() and (ours := self._listener.exception()):
            return ours
        cause = f" ({self._last_words[:200]})" if self._last_words else ""
        return CheckerFailed(f"{self._name} stopped{cause}. See that it runs by hand in this project")

    async def aclose(self) -> None:
        """Asks the server to shut down, and ends it whether or not it does."""
        self._is_closing = True
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_SHUTDOWN_SECONDS):
                    await self._shut_down()
        finally:
            await self._end()

    async def _shut_down(self) -> None:
        if self.alive:
            with suppress(CheckerFailed):
                await self.request("shutdown", None)
                self.notify("exit", None)
                await asyncio.wait([self._listener], timeout=_SHUTDOWN_SECONDS / 5)

    async def _end(self) -> None:
        self._listener.cancel()
        assert self._child.stdout
        ending = asyncio.ensure_future(end(self._child))
        await asyncio.wait([self._listener])
        # The child is not seen to end while its pipe is full.
        draining = asyncio.ensure_future(_discard(self._child.stdout))
        try:
            await asyncio.shield(ending)
        finally:
            draining.cancel()
            self._logger.cancel()

    async def _exchange(self, method: str, params: object) -> Json:
        number = next(self._numbers)
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._waiting[number] = reply
        try:
            self._send({"id": number, "method": method, "params": params})
            either: list[asyncio.Future[Any]] = [reply, self._listener]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._waiting[number]
            if not reply.done():
                self.notify("$/cancelRequest", {"id": number})
        if not reply.done():
            raise self.stopped()
        return reply.result()

    def _send(self, message: Json) -> None:
        assert self._child.stdin
        if self.alive and not self._child.stdin.is_closing():
            if "method" in message and message["params"] is None:
                del message["params"]
            body = msgspec.json.encode({"jsonrpc": "2.0", **self._translation.outgoing(message)})
            self._child.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def _listen(self) -> None:
        """Ends when the server does, or when it stops making sense."""
        while (message := await self._receive()) is not None:
            try:
                self._take(self._translation.incoming(message))
            except msgspec.ValidationError as error:
                self._last_words = f"it sent a message that is not valid LSP: {error}"
                return
        await asyncio.wait([self._logger], timeout=_SHUTDOWN_SECONDS / 5)  # its last words may say why

    async def _receive(self) -> Json | None:
        assert self._child.stdout
        try:
            head = (await self._child.stdout.readuntil(b"\r\n\r\n")).lower()
            size = int(head.partition(b"content-length:")[2].split()[0])
            if 0 < size <= _LARGEST_MESSAGE:
                return msgspec.json.decode(await self._child.stdout.readexactly(size), type=Json)
        except (EOFError, asyncio.LimitOverrunError, IndexError, ValueError, RecursionError, msgspec.DecodeError):
            if not self._is_closing:
                _log.info("%s has stopped, or sent something that is not LSP", self._name)
        return None

    async def _log_stderr(self) -> None:
        logged = 0
        while self._child.stderr and (data := await self._child.stderr.read(1 << 16)):
            if text := data.decode(errors="replace").strip():
                self._last_words = text.rpartition("\n")[2]
                if logged < _MOST_LOGGED:
                    _log.info("%s: %s", self._name, text)
                logged += len(data)

    def _take(self, message: Json) -> None:
        if "method" in message:
            result = self._handle(message["method"], message.get("params"))
            if "id" in message:
                self._send({"id": message["id"], "result": result})
        elif (reply := self._waiting.get(msgspec.convert(message.get("id"), int | None) or 0)) and not reply.done():
            msgspec.convert(message.get("error"), Json | None)
            reply.set_result(message)


async def _discard(output: asyncio.StreamReader) -> None:
    while await output.read(1 << 16):
        pass
