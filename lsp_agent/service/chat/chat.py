"""What a chat command works with."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.gate.gate import Gate
from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.questions import Option, Question
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task, title_of
from lsp_agent.agent.turn.lifecycle import leave_pending, take_turn
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.history import History
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.models.messages import Attachment, UserMessage
from lsp_agent.service.review import Reviews
from lsp_agent.text.lines import fenced

_CANCEL = Option("keep-as-it-is", "Keep it as it is")


class Chat(msgspec.Struct):
    """What a chat command works with. A command that moves to another conversation sets `conversation`."""

    session: Session
    frontend: Frontend
    conversation: str | None = None
    open_folder: Callable[[Path], Awaitable[None]] | None = None  # where the front end can move to another
    show_image: Callable[[bytes], None] | None = None  # where it can show one

    async def run(self, task: Task) -> Result:
        """Has the model do a task in this conversation."""
        task = replace(task, conversation=self.conversation, takes_over=not task.quick)
        return await run_task(self.session, task, self.frontend)

    async def add(self, title: str, text: str, attachments: Sequence[Attachment] = ()) -> Result:
        """Puts something into the conversation for the model's next turn."""

        async def work(turn: Turn) -> str:
            turn.journal.append(UserMessage(await turn.for_model(text or title), tuple(attachments)))
            return f"Added to the conversation: {title}."

        return await self._without_model(title, work)

    async def call(self, line: str, tool: str, arguments: dict[str, Any], *, show: bool = True) -> Result:
        """Runs a tool as the user, with no model. What it gives joins the conversation."""

        async def work(turn: Turn) -> str:
            before = turn.view.draft
            result = await Gate(turn).invoke(tool, arguments, by_user=True)
            if turn.view.draft is not before:
                await turn.draft.check()
            if result.failed:
                raise AgentError(result.text)
            told = f"{await turn.for_model(f'I gave the command `{line}`. Its result:')}\n{result.text}"
            turn.journal.append(UserMessage(told, result.attachments))
            return fenced(result.text) if show else "Added to the conversation."

        return await self._without_model(line, work)

    def current(self) -> str:
        """Returns the id of this conversation. Raises `UsageError` if none has begun."""
        if not self.conversation:
            raise UsageError("There is no conversation yet. Send a message, or use /resume.")
        return self.conversation

    def own_proposal(self) -> str | None:
        """Returns the id of this conversation's proposal. None, where it has none, stands for the newest."""
        return self.conversation if Reviews(self.session).find(self.conversation) else None

    def history(self) -> History:
        """Reads this conversation's journal."""
        return self.session.store.history(self.conversation)

    async def pick(self, question: str, options: Sequence[Option]) -> str | None:
        """Has the user choose one of `options`. Returns its id, or None."""
        by_label: dict[str, Option] = {}
        for option in options:
            label, number = option.label, 1
            while label in by_label or label == _CANCEL.label:  # an editor's dialog answers with the label
                number += 1
                label = f"{option.label} ({number})"
            by_label[label] = replace(option, label=label)
        answer = await self.frontend.ask(Question(question, (*by_label.values(), _CANCEL)))
        return next((option.id for option in answer.chosen if option != _CANCEL), None)

    async def _without_model(self, line: str, work: Callable[[Turn], Awaitable[str]]) -> Result:
        task = Task("", title_of(line), self.conversation, said=line)

        async def begin_and_work(turn: Turn) -> str:
            await turn.begin(task.title, line)
            return await work(turn)

        return await take_turn(self.session, task, self.frontend, begin_and_work, leave_pending)
