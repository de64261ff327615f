"""What the editor hears of one task: every event if it has a plugin, and otherwise progress and notices."""

import asyncio
from collections.abc import Awaitable, Callable

import msgspec
from lsprotocol import types as lsp

from lsp_agent.agent.events import Event, Proposed, Result, Started, ToolFinished, ToolStarted
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.agent.summary import outcome
from lsp_agent.models.messages import Notice, Progress, Retrying
from lsp_agent.server.client import Client, unlinked


def for_plugin(event: Event) -> object:
    """Returns an event as the protocol has it."""
    sent = msgspec.to_builtins(event)
    if isinstance(event, Result) and event.proposal:
        sent["outcome"] = outcome(event.proposal)
    return sent


class TaskFrontend:
    """Implements the core's `Frontend` protocol for one task in an editor."""

    def __init__(
        self, id: str, client: Client, ask: Callable[[Question], Awaitable[Answer]], on_change: Callable[[], None]
    ) -> None:
        self._id, self._client, self._ask, self._on_change = id, client, ask, on_change
        self._updates: asyncio.Queue[object] | None = None

    async def ask(self, question: Question) -> Answer:
        return await self._ask(question)

    def emit(self, event: Event) -> None:
        if isinstance(event, Started | Proposed | Result):
            self._on_change()
        if self._client.can.plugin:
            self._client.notify("lspAgent/event", {"task": self._id, "event": for_plugin(event)})
        elif isinstance(event, Notice):
            self._client.tell(event.text, lsp.MessageType.Warning)
        elif self._client.can.shows_progress:
            self._show(event)

    def _show(self, event: Event) -> None:
        match event:
            case Started() if self._updates:  # a later round of a loop
                self._report("Thinking")
            case Started():
                self._updates = asyncio.Queue()
                self._client.in_background(self._send_progress(self._updates))
                self._send(lsp.WorkDoneProgressBegin(title=unlinked(event.title), cancellable=True, message="Thinking"))
            case Progress():
                self._report(event.text, 100 * event.done // event.total if event.total else None)
            case Retrying():
                self._report(event.text)
            case ToolStarted():
                self._report(f"{event.tool} {event.subject}")
            case ToolFinished():
                self._report("Thinking")
            case Result():
                self._send(lsp.WorkDoneProgressEnd(message=event.status))

    def _report(self, text: str, percentage: int | None = None) -> None:
        self._send(lsp.WorkDoneProgressReport(message=unlinked(text[:100].partition("\n")[0]), percentage=percentage))

    def _send(self, update: object) -> None:
        if self._updates:
            self._updates.put_nowait(update)

    async def _send_progress(self, updates: "asyncio.Queue[object]") -> None:
        """Sends the updates in the background, so that the task need not wait for the editor to take the token."""
        await self._client.request(lsp.WINDOW_WORK_DONE_PROGRESS_CREATE, lsp.WorkDoneProgressCreateParams(self._id))
        update = None
        while not isinstance(update, lsp.WorkDoneProgressEnd):
            update = await updates.get()
            self._client.notify(lsp.PROGRESS, lsp.ProgressParams(self._id, update))
