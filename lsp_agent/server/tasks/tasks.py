"""Tasks that run while the editor goes on."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from lsprotocol import types as lsp

from lsp_agent import storage
from lsp_agent.agent.events import Result
from lsp_agent.agent.summary import outcome
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.client import Client
from lsp_agent.server.tasks.frontend import TaskFrontend
from lsp_agent.server.tasks.questions import Questions
from lsp_agent.service.findings import findings
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.service.service import Service
from lsp_agent.service.tasks import RunningTask
from lsp_agent.text.markdown import inert
from lsp_agent.workspace.verdict import Gap

_MOST_FINDINGS = 2  # in a message; a hunk's hover has the rest


class Running(msgspec.Struct, frozen=True):
    """The service's running task, and the asyncio task that reports its result to the editor."""

    task: RunningTask
    outcome: "asyncio.Task[Result]"


class EditorTasks:
    """Keeps the running tasks of all folders, by the ids that the editor knows them by."""

    def __init__(
        self, client: Client, documents: Documents, questions: Questions, on_change: Callable[[], None]
    ) -> None:
        """`on_change` is called whenever a task may have changed the proposals."""
        self._client, self._documents, self._questions, self._on_change = client, documents, questions, on_change
        self._said: set[Gap] = set()  # the verdicts' remarks, which are made once
        self._numbers = itertools.count(1)
        self.running: dict[str, Running] = {}

    def start(
        self,
        service: Service,
        request: TaskRequest,
        *,
        place: tuple[Path | None, int] = (None, 0),
        announce: bool = True,
        then: Callable[[Result], Awaitable[None]] | None = None,
    ) -> str:
        """Starts a task, and returns its id. `place` is the file and row where the user was.

        With `announce`, the outcome is shown when it comes. `then` gets the result before the editor does.
        """
        id = f"task-{next(self._numbers)}"
        frontend = TaskFrontend(id, self._client, lambda asked: self._questions.ask(asked, id, *place), self._on_change)
        task = service.tasks.start(request, frontend)

        async def follow() -> Result:
            result = await task.outcome
            if then:
                await then(result)
            frontend.emit(result)
            if announce and not self._client.can.plugin:
                self._announce(service, result)
            return result

        self.running[id] = Running(task, self._client.in_background(follow()))
        self.running[id].outcome.add_done_callback(lambda _: self.running.pop(id))
        return id

    def of(self, conversation: str | None) -> str | None:
        """Returns the id of the task that is running in a conversation."""
        mine = (id for id, each in self.running.items() if each.task.conversation == conversation)
        return next(mine, None) if conversation else None

    async def cancel(self, id: str | None) -> None:
        """Cancels a task, or with no id every task, and returns once they have stopped."""
        if chosen := self._chosen(id):
            await asyncio.gather(*(each.task.cancel() for each in chosen))
            await asyncio.wait([each.outcome for each in chosen])

    def detach(self, id: str | None) -> None:
        """Sends the command that a task is running to the background."""
        for each in self._chosen(id):
            each.task.send_to_background()

    def _chosen(self, id: str | None) -> list[Running]:
        return [each for key, each in self.running.items() if id in (None, key)]

    def _announce(self, service: Service, result: Result) -> None:
        if result.status in ("failed", "waiting"):
            self._client.tell(result.text, lsp.MessageType.Error)
        elif proposal := result.proposal:
            details = [*findings(proposal.check, self._said)[:_MOST_FINDINGS], *result.weakened_tests]
            is_bad = proposal.check.state == "problems" or bool(result.weakened_tests)
            kind = lsp.MessageType.Warning if is_bad else lsp.MessageType.Info
            self._client.tell(f"{outcome(proposal)} {'; '.join(details)}".rstrip(), kind)
        elif result.status == "done" and result.text.strip():
            self._client.in_background(self._show_answer(service, result))
        elif result.status == "done":
            self._client.tell("The model changed nothing.")

    async def _show_answer(self, service: Service, result: Result) -> None:
        path = service.workspace.state / "answers" / f"{result.conversation}-{storage.digest(result.text)[:6]}.md"
        storage.write_private(path, inert(result.text.strip() + "\n").encode())
        storage.keep_newest(path.parent)
        await self._documents.pause_in_typing()  # some editors take focus whatever we ask
        await self._client.show(path, focus=False)
