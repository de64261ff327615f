"""The two ways in which a task goes: as an open task, or as a quick action."""

from collections.abc import Callable

import msgspec

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.gate.gate import Gate
from lsp_agent.agent.prompting import prompts
from lsp_agent.agent.region import Region
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.records import Announced
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Notice


class OpenTask:
    """Goes on until the model answers without calling a tool, and nothing is left in its queue."""

    continues_answers = True

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._force = turn.scope.force

    async def before_request(self) -> str | None:
        turn, catalogue = self._turn, self._turn.scope.catalogue
        if new_tools := [name for name in catalogue.listing if name not in turn.journal.history.named]:
            turn.journal.append(Announced(tuple(new_tools)))
            await turn.tell(prompts.more_tools(new_tools))
        force, self._force = self._force, None  # only the first request is forced
        forced = catalogue.find(force.tool) if force else None
        return forced.name if forced else None

    async def ends_after_calls(self, *, edited: bool) -> bool:
        if self._turn.session.settings.is_agentic:
            return False
        self._turn.frontend.emit(
            Notice("Stopped after one round of tools, since agentic is off. Turn on `agentic` for longer tasks.")
        )
        await _run_queue(self._turn)
        return True

    async def ends_after_answer(self, answer: str) -> bool:
        return not await _run_queue(self._turn)


class QuickAction(msgspec.Struct):
    """Ends at its first sound edit. A fenced block in the model's answer replaces the region."""

    continues_answers = False  # code that is joined from two replies may have a seam

    turn: Turn
    gate: Gate
    region: Region
    text_after: Callable[[str], str | None]  # gives the region's file as an answer would leave it
    _was_corrected: bool = False

    async def before_request(self) -> str | None:
        return None

    async def ends_after_calls(self, *, edited: bool) -> bool:
        return edited

    async def ends_after_answer(self, answer: str) -> bool:
        if await _run_queue(self.turn):
            return False
        try:
            text = self.text_after(answer)
        except Refusal as refusal:
            if self._was_corrected:
                raise
            self._was_corrected = True
            await self.turn.tell(f"Nothing was changed. {refusal} {prompts.ONE_BLOCK}")
            return False
        if text is not None:
            view, path = self.turn.view, self.region.path
            if block := self.region.block_in(answer):
                self.gate.require_unmasked(block.text)
            await self.gate.consent.permit("Edit", Effects(view.workspace.name(path), edits=[str(path)]))
            await view.edit(lambda stage: stage.rewrite(path, self.region.text, text))
        return True


async def _run_queue(turn: Turn) -> bool:
    """Waits for the turn's subagents, then runs its queued steps until the model has something to read.

    Returns whether it has.
    """
    await turn.subagents.wait()
    while turn.queue and not turn.conversation.has_messages:
        step = turn.queue.pop(0)
        if text := await step():
            await turn.tell(text)
            return True
    return turn.conversation.has_messages
