"""The subagents that a turn has started, which end before it does."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from lsp_agent.agent.events import Frontend
from lsp_agent.conversation.live import Conversation
from lsp_agent.models.messages import Notice, Progress
from lsp_agent.text.lines import count_of


class Subagents:
    """Owns the running subagents of one turn."""

    def __init__(self, conversation: Conversation, frontend: Frontend) -> None:
        self._conversation, self._frontend = conversation, frontend
        self.running: set[asyncio.Task[str]] = set()

    def start(self, name: str, work: Coroutine[Any, Any, str]) -> "asyncio.Task[str]":
        """Runs a subagent's work as a task of this turn."""
        task = asyncio.create_task(work, name=name)
        self.running.add(task)
        task.add_done_callback(self.running.discard)
        return task

    async def wait(self) -> None:
        """Waits until they have all ended, or a message arrives for the model."""
        while self.running and not self._conversation.has_messages:
            self._frontend.emit(Progress(f"Waiting for {count_of(len(self.running), 'agent')}"))
            message: asyncio.Task[Any] = asyncio.create_task(self._conversation.arrived.wait())
            try:
                await asyncio.wait([message, *self.running], return_when=asyncio.FIRST_COMPLETED)
            finally:
                message.cancel()

    async def stop(self) -> None:
        """Stops those that are still in the background, and tells the user and the model."""
        stopped = sorted(task.get_name() for task in self.running if not task.cancelling() and task.cancel())
        await asyncio.gather(*self.running, return_exceptions=True)
        for name in stopped:
            text = f"The agent {name} was stopped before it had finished, since the turn ended."
            self._frontend.emit(Notice(text))
            self._conversation.tell(f"{text} SendMessage sets it going again.")
