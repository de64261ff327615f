"""Runs the agent from a script."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from lsp_agent.agent.calls.catalogue import Provided
from lsp_agent.agent.calls.tool import Tool
from lsp_agent.agent.events import NO, YES, Event, Question, Result, Started
from lsp_agent.agent.session import Session
from lsp_agent.agent.task import Task, title_of
from lsp_agent.conversation.journal import unknown_conversation
from lsp_agent.errors import UsageError
from lsp_agent.service.chat.transcript import replay
from lsp_agent.settings.load import load_configuration
from lsp_agent.tools.catalogue import built_in_tools
from lsp_agent.tools.custom import require_own_names, tool
from lsp_agent.workspace.workspace import Workspace

__all__ = ["Agent", "Conversation", "Turn", "tool"]

T = TypeVar("T")


@dataclass(frozen=True)
class Turn:
    prompt: str
    result: Result
    events: tuple[Event, ...]


@dataclass(frozen=True)
class _Callbacks:
    on_event: Callable[[Event], object] | None
    on_question: Callable[[Question], str | None] | None

    def emit(self, event: Event) -> None:
        if self.on_event:
            self.on_event(event)

    async def ask(self, question: Question) -> str | None:
        return self.on_question(question) if self.on_question else None


class Agent:
    """The agent in one folder. Close it, or use it in a `with` block."""

    def __init__(
        self,
        folder: str | Path = ".",
        *,
        tools: Sequence[str | Tool[Any]] | None = None,
        on_event: Callable[[Event], object] | None = None,
        on_question: Callable[[Question], str | None] | None = None,
        trust: bool = False,
        **settings: Any,
    ) -> None:
        """`tools` are the only ones offered: built-in ones by name, and your own. The rest are the usual settings."""
        root = Path(folder).resolve()
        if not root.is_dir():
            raise UsageError(f"{folder} is not a folder.")
        own = {each.name: each for each in tools or () if isinstance(each, Tool)}
        require_own_names(own.values())
        if tools is not None:
            settings["allowed_tools"] = [each if isinstance(each, str) else each.name for each in tools]
        self._session = Session(Workspace(root), built_in_tools())
        self._session.tools.provide("script", Provided(own))
        self._session.load = lambda later: load_configuration(
            root, settings, source="Agent()", trust=trust, later=later
        )
        self._session.reload()
        self._frontend = _Callbacks(on_event, on_question)
        self._runner = asyncio.Runner()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def conversation(self, id: str | None = None) -> "Conversation":
        """A new conversation, or the stored one with that id."""
        if id and not self._session.store.has(id):
            raise unknown_conversation(id)
        return Conversation(self, id)

    def undo(self) -> None:
        self._run(self._session.review.undo)

    def close(self) -> None:
        if not self._closed:
            with self._runner:
                self._run(self._session.aclose)
            self._closed = True

    def _run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if self._closed:
            raise UsageError("This agent is closed. Make a new one.")
        return self._runner.run(work())


class Conversation:
    def __init__(self, agent: Agent, id: str | None) -> None:
        self.id = id  # None until the first turn
        self._agent, self._session = agent, agent._session

    def say(self, prompt: str, *, attach: Sequence[str | Path] = ()) -> Result:
        """One turn. A change that it makes waits for `accept`, unless the mode applies it."""
        files = tuple(self._session.workspace.resolve(str(name)) for name in attach)
        task = Task(prompt, title_of(prompt), self.id, said=prompt, attachments=files)
        self._agent._run(partial(self._session.prepare, self._agent._frontend))
        result = self._agent._run(partial(self._session.run, task, self._agent._frontend))
        self.id = result.conversation
        return result

    @property
    def turns(self) -> list[Turn]:
        grouped: list[list[Event]] = []
        for event in replay(self.id, self._session.records(self.id), self._session.catalogue) if self.id else ():
            if isinstance(event, Started) or not grouped:
                grouped.append([])
            grouped[-1].append(event)
        return [
            Turn(events[0].prompt, events[-1], tuple(events))
            for events in grouped
            if isinstance(events[0], Started) and isinstance(events[-1], Result)
        ]

    def branch(self, turn: int | None = None) -> "Conversation":
        """A copy up to that turn, counted from 1."""
        return Conversation(self._agent, self._session.store.branch(self._begun(), turn))

    def approve(self, answer: str = YES) -> Result:
        """Answers the question that a turn is waiting on, and goes on with it."""
        return self._answer(answer)

    def deny(self, reason: str = "") -> Result:
        return self._answer(f"{NO}: {reason}")

    def accept(self, hunks: Sequence[str] | None = None) -> None:
        self._agent._run(partial(self._session.review.accept, self._begun(), hunks))

    def reject(self, hunks: Sequence[str] | None = None) -> None:
        self._agent._run(partial(self._session.review.reject, self._begun(), hunks))

    def _answer(self, answer: str) -> Result:
        if not (waiting := self._session.store.history(self._begun()).waiting):
            raise UsageError(f"Conversation {self.id} is not waiting for an answer.")
        return self._agent._run(
            partial(self._session.answer, self._begun(), waiting.call_id, answer, self._agent._frontend)
        )

    def _begun(self) -> str:
        if self.id is None:
            raise UsageError("This conversation has had no turn yet.")
        return self.id
