"""One line of a chat: a command, or a prompt for the agent."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lsp_agent.agent.events import Frontend, Question, Result
from lsp_agent.agent.session import Session
from lsp_agent.agent.task import Task, title_of
from lsp_agent.agent.turn import Turn
from lsp_agent.conversation.history import History
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.models.messages import Attachment, UserMessage
from lsp_agent.text.lines import fenced
from lsp_agent.tools.common import SLASH_COMMAND


@dataclass
class Chat:
    """A front end keeps the `conversation` of each result, and goes on with that one."""

    session: Session
    frontend: Frontend
    conversation: str | None = None
    open_folder: Callable[[Path], Awaitable[Session]] | None = None  # where the front end can move to another

    async def submit(self, line: str, task: Task) -> Result:
        """`task` is what to do if `line` is no command: the line itself, with whatever the user attached."""
        from lsp_agent.service.chat import registry, toolbox

        line = line.strip()
        if named := SLASH_COMMAND.fullmatch(line):
            outcome = await registry.find_command(self.session, named[1]).run(self, (named[2] or "").strip())
        else:
            outcome = await (toolbox.carry_out(self, line, task) if line.startswith("!") else self.run(task))
        return outcome if isinstance(outcome, Result) else Result("done", outcome, self.conversation or "")

    async def run(self, task: Task) -> Result:
        return await self.session.run(replace(task, conversation=self.conversation), self.frontend)

    async def add(self, title: str, text: str, attachments: Sequence[Attachment] = ()) -> Result:
        """Puts something into the conversation for the model's next turn."""

        async def work(turn: Turn) -> str:
            turn.journal.append(UserMessage(await turn.gate.outgoing(text or title), tuple(attachments)))
            return f"Added to the conversation: {title}."

        return await self._without_model(title, work)

    async def call(self, line: str, tool: str, arguments: dict[str, Any], *, show: bool = True) -> Result:
        """Runs a tool as the user, with no model. What it gives joins the conversation."""

        async def work(turn: Turn) -> str:
            result = await turn.gate.invoke(tool, arguments, by_user=True)
            if result.failed:
                raise AgentError(result.text)
            told = f"{await turn.gate.outgoing(f'I gave the command `{line}`. Its result:')}\n{result.text}"
            turn.journal.append(UserMessage(told, result.attachments))
            return fenced(result.text) if show else "Added to the conversation."

        return await self._without_model(line, work)

    def current(self) -> str:
        if not self.conversation:
            raise UsageError("There is no conversation yet. Send a message, or use /resume.")
        return self.conversation

    def own_proposal(self) -> str | None:
        """Its id, or None if this conversation has none, which the review takes to mean the newest."""
        return self.conversation if self.conversation and self.session.proposals.find(self.conversation) else None

    def history(self) -> History:
        return self.session.store.history(self.conversation)

    async def pick(self, question: str, options: Sequence[str]) -> str | None:
        answer = await self.frontend.ask(Question(question, (*options, "Keep it as it is")))
        return answer if answer in options else None

    async def _without_model(self, line: str, work: Callable[[Turn], Awaitable[str]]) -> Result:
        async def aside(turn: Turn) -> str:
            turn.aside = True
            await turn.begin(title_of(line), line)
            return await work(turn)

        return await self.session.take_turn(aside, title_of(line), self.conversation, self.frontend, line)
