"""A task that runs the user's own program in a shadow, and proposes what it changed."""

import asyncio
import os
import shlex
import shutil

from lsp_agent.agent.events import Event, Frontend, Result
from lsp_agent.agent.gate.commands.returning import Protected, bring_back
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task, title_of
from lsp_agent.agent.turn.lifecycle import take_turn
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.models.messages import Notice
from lsp_agent.process.invocation import Invocation
from lsp_agent.service.requests.request import TaskRequest


class RunInShadow(TaskRequest, frozen=True):
    """Runs a program on a private copy of the workspace, and makes a checked proposal of its changes.

    The program has the user's terminal and whole environment. Its changes pass the rules as a model's edits do.
    """

    command: tuple[str, ...]
    stdout: int | None = None  # a file descriptor for its output, if not our own

    async def run(self, session: Session, frontend: Frontend) -> Result:
        if not (self.conversation or shutil.which(self.command[0])):  # a pending draft may hold the program
            raise UsageError(f"`{self.command[0]}` is not a program. For a shell command, use: sh -c 'COMMAND'")
        task = Task("", title_of(shlex.join(self.command)), self.conversation)
        held = _HeldBack(frontend)

        async def work(turn: Turn) -> str:
            await turn.begin(task.title)
            shadow = await turn.draft.checkout.shadows.get(turn.draft.id, even_if_off=True)
            program = Invocation(self.command, turn.view.workspace.root, os.environ)

            async def take_changes(protected: Protected) -> None:
                held.release()
                for changes in await shadow.collect():
                    if changes.too_many:
                        raise AgentError(f"Nothing is proposed, because {changes.too_many}.")
                    for note in await bring_back(turn, changes, protected, for_model=False):
                        frontend.emit(Notice(note))

            try:
                status = await shadow.run_attached(turn.view, program, stdout=self.stdout)
            except asyncio.CancelledError:  # Ctrl-C may end hours of another agent's work
                await take_changes("drop")
                raise
            await take_changes("ask")
            await turn.draft.check()
            if status:
                raise AgentError(f"`{self.command[0]}` failed with exit status {status}.")
            return "" if turn.view.files() else "It changed nothing."

        try:
            return await take_turn(session, task, held, work)
        finally:
            held.release()


class _HeldBack:
    """Keeps events from a front end until `release`, so that no spinner draws over the program's output."""

    def __init__(self, frontend: Frontend) -> None:
        self._frontend = frontend
        self._events: list[Event] | None = []

    def emit(self, event: Event) -> None:
        if self._events is None:
            self._frontend.emit(event)
        else:
            self._events.append(event)

    async def ask(self, question: Question) -> Answer:
        self.release()
        return await self._frontend.ask(question)

    def release(self) -> None:
        events, self._events = self._events or [], None
        for event in events:
            self._frontend.emit(event)
