"""A task that runs the user's own program in a shadow, and proposes what it changed."""

import os
import shlex
import shutil

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.gate.commands.returning import bring_back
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

        async def work(turn: Turn) -> str:
            await turn.begin(task.title)
            shadow = await turn.draft.checkout.shadows.get(turn.draft.id, even_if_off=True)
            program = Invocation(self.command, turn.view.workspace.root, os.environ)
            status, found = await shadow.run_attached(turn.view, program, stdout=self.stdout)
            for changes in found:
                if changes.too_many:
                    raise AgentError(f"Nothing is proposed, because {changes.too_many}.")
                for note in await bring_back(turn, changes, for_model=False):
                    frontend.emit(Notice(note))
            await turn.draft.check()
            if status:
                raise AgentError(f"`{self.command[0]}` failed with exit status {status}.")
            return "" if turn.view.files() else "It changed nothing."

        return await take_turn(session, task, frontend, work)
