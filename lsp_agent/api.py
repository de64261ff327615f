"""Runs the agent from a script."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from lsp_agent.agent.events import Event, Result, Started
from lsp_agent.agent.questions import YES, Answer, Question, written_no
from lsp_agent.errors import UsageError
from lsp_agent.service.custom_tools import Tool, tool
from lsp_agent.service.requests.prompt import Prompt, Reply
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.service.review_results import Accepted
from lsp_agent.service.service import Service
from lsp_agent.workspace.workspace import Workspace

__all__ = ["Agent", "Conversation", "Turn", "tool"]

T = TypeVar("T")


class Turn(msgspec.Struct, frozen=True):
    """One prompt, with its events and its result."""

    prompt: str
    result: Result
    events: tuple[Event, ...]


class _Callbacks(msgspec.Struct, frozen=True):
    on_event: Callable[[Event], object] | None
    on_question: Callable[[Question], str | None] | None

    def emit(self, event: Event) -> None:
        if self.on_event:
            self.on_event(event)

    async def ask(self, question: Question) -> Answer:
        return question.read(self.on_question(question) if self.on_question else None)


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
        own = [each for each in tools or () if not isinstance(each, str)]
        if tools is not None:
            settings["allowed_tools"] = [each if isinstance(each, str) else each.name for each in tools]
        self._service = Service(Workspace(root), lambda: settings, flags_from="Agent()", trust=trust, tools=own)
        self._service.setup.reload()
        self._frontend = _Callbacks(on_event, on_question)
        self._runner = asyncio.Runner()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def conversation(self, id: str | None = None) -> "Conversation":
        """Starts a new conversation, or opens the stored one with that id."""
        return Conversation(self, self._service.conversations.require(id) if id else None)

    def undo(self) -> None:
        """Reverses the last accept."""
        self._run(self._service.review.undo)

    def close(self) -> None:
        """Stops the agent's checkers and commands."""
        if not self._closed:
            with self._runner:
                self._run(self._service.aclose)
            self._closed = True

    def _run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if self._closed:
            raise UsageError("This agent is closed. Make a new one.")
        return self._runner.run(work())


class Conversation:
    """A conversation with the agent. Its change waits for `accept`, unless the mode applies it."""

    def __init__(self, agent: Agent, id: str | None) -> None:
        self.id = id  # None until the first turn
        self._agent, self._service = agent, agent._service

    def say(self, prompt: str, *, attach: Sequence[str | Path] = ()) -> Result:
        """Runs one turn."""
        files = tuple(self._service.workspace.resolve(str(name)) for name in attach)
        return self._run(Prompt(prompt, files, conversation=self.id))

    @property
    def turns(self) -> list[Turn]:
        """The turns that have ended."""
        grouped: list[list[Event]] = []
        for event in self._service.conversations.transcript(self.id) if self.id else ():
            last = grouped[-1][-1] if grouped else None
            was_waiting = isinstance(last, Result) and last.status == "waiting"
            if isinstance(event, Started) and was_waiting and not event.prompt:  # it goes on after an answer
                continue
            if isinstance(event, Started) or not grouped:
                grouped.append([])
            grouped[-1].append(event)
        return [
            Turn(events[0].prompt, events[-1], tuple(events))
            for events in grouped
            if isinstance(events[0], Started) and isinstance(events[-1], Result)
        ]

    def branch(self, turn: int | None = None) -> "Conversation":
        """Copies the conversation up to that turn, counted from 1."""
        return Conversation(self._agent, self._service.conversations.branch(self._begun(), turn))

    def approve(self, answer: str = YES.label) -> Result:
        """Answers the question that a turn is waiting on, and goes on with it."""
        return self._run(Reply(answer, conversation=self._begun()))

    def deny(self, reason: str = "") -> Result:
        """Says no to the question that a turn is waiting on, and goes on with it."""
        return self._run(Reply(written_no(reason), conversation=self._begun()))

    def accept(self, hunks: Sequence[str] | None = None) -> Accepted:
        """Applies the proposal, or these hunks of it. A stale verdict is made again first."""
        return self._agent._run(partial(self._service.review.accept, self._begun(), hunks))

    def reject(self, hunks: Sequence[str] | None = None) -> None:
        """Drops the proposal, or these hunks of it."""
        self._agent._run(partial(self._service.review.reject, self._begun(), hunks))

    def _run(self, request: TaskRequest) -> Result:
        result = self._agent._run(partial(self._service.tasks.run, request, self._agent._frontend))
        self.id = result.conversation
        return result

    def _begun(self) -> str:
        if self.id is None:
            raise UsageError("This conversation has had no turn yet.")
        return self.id
