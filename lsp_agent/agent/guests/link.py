"""A guest's process, and the connection to it."""

import asyncio
import os
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import IO, Any, TypeVar

from acp import RequestError
from acp.connection import Connection, MethodHandler
from pydantic import BaseModel, ValidationError

from lsp_agent.errors import AgentError
from lsp_agent.models.guests import Guest
from lsp_agent.process import children
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.reaper import reaper
from lsp_agent.process.sweep import MARKER, sweep
from lsp_agent.shadow.shadow import Shadow
from lsp_agent.text.clean import well_formed_data
from lsp_agent.text.lines import shortened

Reply = TypeVar("Reply", bound=BaseModel)
_NOT_SIGNED_IN = -32000
_WINDING_UP = 2.0  # seconds for a guest to stop its work, and again to store its session
_LAST_WORDS = 600  # bytes of its stderr


class Declined(AgentError):
    """A guest answered a request with an error."""


class Link:
    """Sends requests to a running guest. One that has died or gone silent raises `AgentError`."""

    def __init__(
        self,
        guest: Guest,
        child: asyncio.subprocess.Process,
        shadow: Shadow,
        handler: MethodHandler,
        last_words: Callable[[], str],
    ) -> None:
        assert child.stdin and child.stdout
        self._guest, self._child, self._shadow, self._handler = guest, child, shadow, handler
        self._last_words = last_words
        self._connection = Connection(self._handle, child.stdin, child.stdout)
        self._last_heard = time.monotonic()
        self._unanswered = 0  # its requests to us; the user may take any time over them

    async def request(self, method: str, kind: type[Reply], **params: Any) -> Reply:
        """Returns the guest's reply. If a prompt is cancelled, the guest is told to stop first."""
        self._last_heard = time.monotonic()
        reply = asyncio.create_task(self._connection.send_request(method, well_formed_data(params)))
        try:
            await self._wait_for(reply)
            return kind.model_validate(reply.result() or {})
        except asyncio.CancelledError:
            if method == "session/prompt":
                await self._cancel(params["sessionId"], reply)
            raise
        except ValidationError as error:
            raise AgentError(
                f"{self._guest.name} gave a reply to `{method}` that the protocol does not allow."
            ) from error
        except ConnectionError:
            raise await self._stopped() from None
        except RequestError as error:
            if error.code == _NOT_SIGNED_IN:
                raise AgentError(f"{self._guest.name} is not signed in. {self._guest.how_to_sign_in}.") from error
            details = f" {shortened(str(error.data), _LAST_WORDS)}" if error.data else ""
            raise Declined(f"{self._guest.name} failed: {error}{details}") from error
        finally:
            reply.cancel()
            await asyncio.gather(reply, return_exceptions=True)

    async def close(self) -> None:
        """Hangs up, and gives the guest a moment to exit by itself."""
        await self._connection.close()
        if self._child.stdin:
            self._child.stdin.close()
        await self._wait_for_exit()

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Any:
        self._unanswered += 1
        try:
            return await self._handler(method, params, is_notification)
        finally:
            self._unanswered -= 1
            self._last_heard = time.monotonic()

    async def _wait_for(self, reply: "asyncio.Task[Any]") -> None:
        """Looks each second for what the connection cannot tell: a child of the guest may hold its pipes open."""
        name, limit = self._guest.name, self._guest.settings.stall_seconds
        while not (await asyncio.wait([reply], timeout=1))[0]:
            if self._child.returncode is not None:
                raise await self._stopped()
            if self._shadow.excess:
                raise AgentError(f"{name} was stopped, because {self._shadow.excess}.")
            if not self._unanswered and time.monotonic() - self._last_heard > limit:
                raise AgentError(
                    f"{name} sent nothing for {limit:g} seconds, and was stopped. Send a message to go on, or raise "
                    "its `stall_seconds`.",
                    kind="stalled",
                )

    async def _cancel(self, session: str, reply: "asyncio.Task[Any]") -> None:
        with suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(_WINDING_UP):
                await self._connection.send_notification("session/cancel", {"sessionId": session})
                await asyncio.wait([reply])

    async def _stopped(self) -> AgentError:
        await self._wait_for_exit()
        status = "" if self._child.returncode is None else f" with status {self._child.returncode}"
        said = f" It said:\n{words}" if (words := self._last_words()) else ""
        return AgentError(f"{self._guest.name} stopped{status} before it was done. Send a message to go on.{said}")

    async def _wait_for_exit(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._child.wait(), _WINDING_UP)


@asynccontextmanager
async def start_guest(
    guest: Guest, start: Invocation, shadow: Shadow, handler: MethodHandler, mask: Callable[[str], str]
) -> AsyncIterator[Link]:
    """Runs a guest in a shadow that is showing. Afterwards nothing that it started is left."""
    mark = f"guest-{os.urandom(8).hex()}"
    with tempfile.TemporaryFile("a+b") as errors:
        child = await shadow.spawn(
            start.command,
            cwd=start.cwd,
            confined=False,
            env={**start.env, MARKER: mark},
            stdin=subprocess.PIPE,
            stderr=errors,
        )
        reaper.watch(mark)
        link = Link(guest, child, shadow, handler, lambda: mask(_end_of(errors))[-_LAST_WORDS:])
        try:
            yield link
        finally:
            try:
                await link.close()
            finally:
                sweep([child.pid], [mark])
                reaper.forget(mark)
                await children.end(child)


def _end_of(file: IO[bytes]) -> str:
    file.seek(
        max(file.seek(0, os.SEEK_END) - 10 * _LAST_WORDS, 0)
    )  # more than is shown, so that masks see whole secrets
    return file.read().decode(errors="replace").strip()
