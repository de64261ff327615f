"""One server over a session: its connection, which is made once and in the background, and its tools."""

import asyncio
import importlib
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeVar

from lsp_agent.agent.calls.host import Host
from lsp_agent.errors import Refusal, explain
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.text.lines import count_of, well_formed
from lsp_agent.tools.mcp.config import Entry
from lsp_agent.tools.mcp.listing import ListedPrompt, recall, remember
from lsp_agent.tools.mcp.names import prefix_of
from lsp_agent.tools.mcp.program import launched

if TYPE_CHECKING:
    from lsp_agent.tools.mcp.link import Link

T = TypeVar("T")

_HEAD_START = 0.3  # seconds in which the first request has the processor to itself
_BETWEEN_LISTS, _TO_EXIT = 0.5, 3
_LONGEST_CAUSE = 600


class Server:
    """One MCP server: its state, its tools, and the task that owns its connection."""

    def __init__(self, entry: Entry, host: Host, changed: Callable[["Server"], None]) -> None:
        """`changed` is called when its state or its tools have."""
        self.entry, self.name, self.prefix = entry, entry.name, prefix_of(entry.name)
        self._host, self._changed = host, changed
        self.state: Literal["starting", "connected", "failed", "dropped"] = "failed" if entry.problem else "starting"
        self.problem = entry.problem
        self.tools = None if entry.problem else recall(entry)  # None until it has ever listed them
        self.prompts: list[ListedPrompt] = []
        self._link: Link | None = None
        self._owner: asyncio.Task[None] | None = None
        self._wanted, self._settled, self._outdated = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._lists_asked = self._list_shown = self._list_due = 0

    def __str__(self) -> str:
        detail = count_of(len(self.tools or ()), "tool") if self.state == "connected" else self.problem
        where = ", ".join(filter(None, [self.entry.scope, self.entry.address.shown]))
        state = f"{self.state}, {detail}" if detail else self.state
        return f"{self.name} ({where}): {state}"

    @property
    def complaint(self) -> str:
        """Says why it is not connected."""
        what = "was dropped" if self.state == "dropped" else "did not start"
        return f"The MCP server `{self.name}` {what}: {self.problem.rstrip('.')}."

    def start(self) -> None:
        """Starts to connect in the background, unless that has begun."""
        if self.state == "starting" and not self._owner:
            self._owner = asyncio.create_task(self._serve())

    async def settle(self) -> None:
        """Returns once it has connected or failed, which `start_timeout` bounds."""
        if self.state == "starting":
            self.start()
            self._wanted.set()
            await self._settled.wait()

    async def connected(self) -> "Link":
        """Waits for the connection and returns it. Raises `Refusal` if there is none."""
        await self.settle()
        if self.state != "connected" or not self._link:
            raise self._refusal()
        return self._link

    async def use(self, request: Callable[["Link"], Awaitable[T]], seconds: float | None = None) -> T:
        """Makes a request within the time limit. Any failure is raised as `Refusal`."""
        link, seconds = await self.connected(), seconds or self._host.settings.mcp.call_timeout
        try:
            async with asyncio.timeout(seconds):
                return await request(link)
        except TimeoutError:
            raise Refusal(f"`{self.name}` gave no answer in {seconds:g} s, and may still act on the request.") from None
        except Exception as error:
            if not link.is_lost(error):
                raise Refusal(f"`{self.name}` failed: {link.cause(error)}") from error
            assert self._owner
            await asyncio.wait([self._owner], timeout=1)  # it may know the cause better
            await self._fail(link.cause(error))
            raise self._refusal() from error

    async def refresh(self) -> None:
        """Lists its tools again."""
        await self.use(self._list, self._host.settings.mcp.start_timeout)

    async def catch_up(self) -> None:
        """Lists the tools if the server has said that they changed."""
        if due := self._list_due:
            with suppress(Refusal):
                await self.refresh()
            self._list_due = 0 if self._list_due == due else self._list_due

    async def close(self) -> None:
        """Ends the connection, and the program if it has one."""
        if self.state in ("starting", "connected"):
            self.state, self.problem = "dropped", "it was stopped"
        self._settled.set()
        while self._owner and not self._owner.done():
            self._owner.cancel()
            await asyncio.wait([self._owner], timeout=_TO_EXIT)

    async def _serve(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wanted.wait(), _HEAD_START)
        try:
            async with launched(self.entry, self._host.workspace) as program:
                await asyncio.shield(asyncio.wrap_future(_sdk()))
                from lsp_agent.tools.mcp.link import Link

                self._link = Link(self.entry, program, self._host.resource(Secrets), self._note_change)
                await self._stay_connected(self._link)
        except Exception as error:
            await self._fail(explain(error))

    async def _stay_connected(self, link: "Link") -> None:
        seconds = self._host.settings.mcp.start_timeout
        try:
            async with asyncio.timeout(seconds) as starting, link.client, asyncio.TaskGroup() as group:
                group.create_task(link.listen())
                await self._list(link)
                self.prompts = await link.prompts()
                starting.reschedule(None)
                self.state = "connected"
                self._changed(self)
                self._settled.set()
                while await self._outdated.wait():
                    self._outdated.clear()
                    await asyncio.sleep(_BETWEEN_LISTS)
                    await self.catch_up()
        except TimeoutError:
            await self._fail(f"it was not ready in {seconds:g} s. `mcp.start_timeout` can give it longer")
        except Exception as error:
            await self._fail(link.cause(error))

    async def _list(self, link: "Link") -> None:
        """An answer is dropped if one to a later question has overtaken it."""
        asked = self._lists_asked = self._lists_asked + 1
        tools = await link.tools()
        if asked > self._list_shown:
            self._list_shown = asked
            if tools != self.tools:
                self.tools = tools
                remember(self.entry, tools)
                self._changed(self)

    def _refusal(self) -> Refusal:
        remedy = "" if self.entry.problem else " RefreshMcpTools with `reconnect` tries again."
        return Refusal(self.complaint + remedy)

    def _note_change(self) -> None:
        self._list_due += 1
        self._outdated.set()

    async def _fail(self, cause: str) -> None:
        cause = " ".join((await self._host.resource(Secrets).mask(well_formed(cause))).split())
        if self.state in ("starting", "connected"):
            half = _LONGEST_CAUSE // 2
            self.problem = cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:half]} … {cause[-half:]}"
            self.state = "dropped" if self.state == "connected" else "failed"
            self._settled.set()
            self._changed(self)


@cache
def _sdk() -> Future[None]:
    """Imports it in a thread that, unlike an executor's, does not hold up our exit."""
    loaded: Future[None] = Future()

    def load() -> None:
        with suppress(Exception):  # the import that follows raises it again
            importlib.import_module("lsp_agent.tools.mcp.link")
        loaded.set_result(None)

    threading.Thread(target=load, daemon=True).start()
    return loaded
