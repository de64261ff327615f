"""JSON-RPC with a child language server. pygls would do, but takes 0.3 s to import and hangs initialising ty."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

import msgspec

from lsp_agent.errors import AgentError
from lsp_agent.process.children import end

Json = dict[str, Any]
_RETRY = (-32800, -32801, -32802)  # RequestCancelled, ContentModified, ServerCancelled
_LARGEST_MESSAGE = 256 << 20


class ServerFailed(AgentError):
    """A child language server stopped, or answered with an error."""


class Declined(ServerFailed):
    """It is running, but answered one request with an error."""


class Connection:
    def __init__(
        self,
        name: str,
        child: asyncio.subprocess.Process,
        handle: Callable[[str, Any], Any],
        on_stop: Callable[[], None],
    ) -> None:
        """`handle` takes the server's own requests and notifications."""
        self._name, self._child, self._handle = name, child, handle
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self._listener = asyncio.create_task(self._listen())
        self._listener.add_done_callback(lambda _: on_stop())

    @property
    def alive(self) -> bool:
        return not self._listener.done()

    def notify(self, method: str, params: object) -> None:
        self._send({"method": method, "params": params})

    async def request(self, method: str, params: object) -> Any:
        while (error := (reply := await self._exchange(method, params)).get("error")) and error.get("code") in _RETRY:
            await asyncio.sleep(0.02)
        if error:
            raise Declined(f"{self._name} failed: {error.get('message')}")
        return reply.get("result")

    def stopped(self) -> ServerFailed:
        return ServerFailed(f"{self._name} stopped. See that it runs by hand in this project")

    async def aclose(self) -> None:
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
            body = msgspec.json.encode({"jsonrpc": "2.0", **message})
            self._child.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def _listen(self) -> None:
        """Ends when the server does, or when it stops making sense."""
        assert self._child.stdout
        try:
            while True:
                head = (await self._child.stdout.readuntil(b"\r\n\r\n")).lower()
                size = int(head.partition(b"content-length:")[2].split()[0])
                if size > _LARGEST_MESSAGE:
                    return
                self._take(msgspec.json.decode(await self._child.stdout.readexactly(size), type=Json))
        except (EOFError, asyncio.LimitOverrunError, LookupError, TypeError, ValueError, msgspec.DecodeError):
            return

    def _take(self, message: Json) -> None:
        if "method" in message:
            result = self._handle(message["method"], message.get("params"))
            if "id" in message:
                self._send({"id": message["id"], "result": result})
        elif (reply := self._waiting.get(message["id"])) and not reply.done():
            reply.set_result(message)


async def _discard(output: asyncio.StreamReader) -> None:
    while await output.read(1 << 16):
        pass
