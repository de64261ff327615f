"""Tasks that run while the editor goes on."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types as lsp

from lsp_agent import storage
from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.session import Session
from lsp_agent.agent.summary import outcome
from lsp_agent.errors import explain
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.client import Client
from lsp_agent.server.tasks.frontend import TaskFrontend
from lsp_agent.server.tasks.questions import Questions
from lsp_agent.text.markdown import inert


@dataclass(frozen=True)
class Running:
    session: Session
    frontend: TaskFrontend
    outcome: "asyncio.Task[Result]"


class Tasks:
    def __init__(
        self, client: Client, documents: Documents, questions: Questions, on_change: Callable[[], None]
    ) -> None:
        """`on_change` is called whenever a task may have changed the proposals."""
        self._client, self._documents, self._questions, self._on_change = client, documents, questions, on_change
        self._numbers = itertools.count(1)
        self.running: dict[str, Running] = {}

    def start(
        self,
        session: Session,
        work: Callable[[Frontend], Awaitable[Result]],
        *,
        conversation: str | None = None,
        place: tuple[Path | None, int] = (None, 0),
        announce: bool = True,
    ) -> str:
        """`place` is the file and row where the user was. With `announce`, the outcome is shown when it comes."""
        id = f"task-{next(self._numbers)}"
        frontend = TaskFrontend(id, self._client, lambda asked: self._questions.ask(asked, id, *place), self._on_change)
        frontend.conversation = conversation

        async def run() -> Result:
            try:
                await session.prepare(frontend)
                result = await work(frontend)
            except asyncio.CancelledError:
                result = Result("cancelled", "Cancelled.", frontend.conversation or "")
            except Exception as error:
                result = Result("failed", explain(error), frontend.conversation or "")
            frontend.emit(result)
            if announce and not self._client.can.plugin:
                self._announce(session, result)
            return result

        self.running[id] = Running(session, frontend, self._client.in_background(run()))
        self.running[id].outcome.add_done_callback(lambda _: self.running.pop(id))
        return id

    def of(self, conversation: str | None) -> str | None:
        """The task that is running in a conversation."""
        mine = (id for id, task in self.running.items() if task.frontend.conversation == conversation)
        return next(mine, None) if conversation else None

    async def cancel(self, id: str | None) -> None:
        """Returns once the task, or with no id every task, has stopped."""
        await asyncio.sleep(0)  # a task that has not begun could not say that it was cancelled
        if chosen := [task.outcome for key, task in self.running.items() if id in (None, key)]:
            for each in chosen:
                if not each.cancelling():
                    each.cancel()
            await asyncio.wait(chosen)

    def detach(self, id: str | None) -> None:
        """Sends the command that a task is running to the background."""
        for key, task in self.running.items():
            if id in (None, key) and task.frontend.conversation:
                task.session.conversation(task.frontend.conversation).detach.set()

    def _announce(self, session: Session, result: Result) -> None:
        if result.status in ("failed", "waiting"):
            self._client.tell(result.text, lsp.MessageType.Error)
        elif proposal := result.proposal:
            kind = lsp.MessageType.Warning if proposal.check.added or result.weakened_tests else lsp.MessageType.Info
            self._client.tell("; ".join([outcome(proposal), *result.weakened_tests]), kind)
        elif result.status == "done" and result.text.strip():
            self._client.in_background(self._show_answer(session, result))
        elif result.status == "done":
            self._client.tell("The model changed nothing.")

    async def _show_answer(self, session: Session, result: Result) -> None:
        path = session.workspace.state / "answers" / f"{result.conversation}-{storage.digest(result.text)[:6]}.md"
        storage.write_private(path, inert(result.text.strip() + "\n").encode())
        storage.keep_newest(path.parent)
        await self._documents.pause_in_typing()  # some editors take focus whatever we ask
        await self._client.show(path, focus=False)
