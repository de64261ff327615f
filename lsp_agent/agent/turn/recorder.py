"""Stores a turn's events as its front end gets them, so that a reloaded conversation is drawn from the same ones."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.events import Event, Frontend, Proposed, Replied, Result, ToolFinished, ToolOutput
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.conversation.journal import Journal
from lsp_agent.conversation.records import Shown
from lsp_agent.models.messages import Progress, ReasoningDelta, TextDelta
from lsp_agent.text.clean import well_formed_data

# In characters: the most text that a crash can lose, the end of a stopped command's output, and a result's diff.
_MOST_UNSTORED, _LONGEST_OUTPUT, _LONGEST_DIFF = 1000, 4000, 20_000
_NAMES = ("type", "kind", "status", "state", "error_kind")  # their values are our own words, never masked


class Recorder:
    """Stands between a turn and its front end. It leaves out progress, and joins the pieces of a text."""

    def __init__(self, frontend: Frontend, journal: Journal, mask: Callable[[str], str]) -> None:
        """`mask` hides the secrets in a text."""
        self._frontend, self._journal, self._mask = frontend, journal, mask
        self._text: TextDelta | ReasoningDelta | None = None  # not stored yet
        self._outputs: dict[str, str] = {}  # of the calls that have not finished
        self._has_ended = False

    def emit(self, event: Event) -> None:
        """Stores an event, and passes it on."""
        if not self._has_ended:  # a background command can outlive its turn, and the claim on the journal
            self._record(event)
        self._frontend.emit(event)

    async def ask(self, question: Question) -> Answer:
        """Passes a question on. Its answer becomes an event."""
        answer = await self._frontend.ask(question)
        if answer.kind != "nobody":
            self.emit(Replied(question.short_text, str(answer), question.call, question.detail))
        return answer

    def end(self, result: Result) -> None:
        """Stores the last output of the commands that were stopped, and the turn's result."""
        self._store_text()
        for call, text in self._outputs.items():
            self._store(ToolOutput(call, text))
        if result.proposal and len(result.proposal.diff) > _LONGEST_DIFF:
            result = replace(result, proposal=replace(result.proposal, diff=""))
        self._store(result)
        self._has_ended = True

    def _record(self, event: Event) -> None:
        match event:
            case Progress() | Proposed():
                pass
            case ToolOutput():
                self._outputs[event.call] = (self._outputs.get(event.call, "") + event.text)[-_LONGEST_OUTPUT:]
            case TextDelta() | ReasoningDelta():
                self._add_text(event)
            case _:
                if isinstance(event, ToolFinished):
                    self._outputs.pop(event.call, None)
                self._store_text()
                self._store(event)

    def _add_text(self, piece: TextDelta | ReasoningDelta) -> None:
        if type(piece) is not type(self._text):
            self._store_text()
        self._text = replace(piece, text=self._text.text + piece.text) if self._text else piece
        if len(self._text.text) > _MOST_UNSTORED:
            self._store_text()

    def _store_text(self) -> None:
        if self._text:
            self._store(self._text)
            self._text = None

    def _store(self, event: Event) -> None:
        with suppress(OSError):  # a full disk fails the turn at its next message
            self._journal.append(Shown(self._masked(msgspec.to_builtins(well_formed_data(event)))))

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key in _NAMES else self._masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        return self._mask(value) if isinstance(value, str) else value
