"""The one gate: every call is validated, decided, run, masked, clamped and journalled here."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from itertools import groupby
from typing import TYPE_CHECKING

from lsp_agent.agent.calls.consent import Consent
from lsp_agent.agent.calls.overflow import clamp
from lsp_agent.agent.calls.tool import DEFAULT_LIMIT, Context, Effects
from lsp_agent.agent.calls.validation import Valid, validate
from lsp_agent.agent.calls.waiting import Waiting
from lsp_agent.agent.events import ToolFinished, ToolStarted
from lsp_agent.agent.instructions.instructions import nearer_instructions
from lsp_agent.conversation.records import Asked, Nested
from lsp_agent.errors import Refusal, explain
from lsp_agent.models.messages import ToolCall, ToolResult
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.text.lines import well_formed

if TYPE_CHECKING:
    from lsp_agent.agent.turn import Turn

_MOST_NAMED = 20


class Gate:
    def __init__(self, turn: "Turn") -> None:
        self._turn, self._journal = turn, turn.journal
        self._secrets = turn.session.resource(Secrets)
        self.consent: Consent = Consent(turn)
        self.commands: set[str] = set()  # those that were let run and may have changed something
        self.polled = False  # whether the last reply's calls waited on something, so that repeating them is fine

    async def run(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Runs one reply's calls in order, and neighbours that only read together. Each gets exactly one result."""
        results: list[ToolResult] = []
        validated = [(call, validate(call, self._turn.catalogue, self._turn.force)) for call in calls]
        self.polled = any(isinstance(valid, Valid) and valid.effects.polls for _, valid in validated)
        try:
            await self._turn.wait_for_files()
            for together, group in groupby(validated, lambda pair: len(calls) > 1 and self._only_reads(pair[1])):
                for batch in [list(group)] if together else ([pair] for pair in group):
                    results += await self._run_batch(batch)
        except asyncio.CancelledError:
            self._journal.answer_the_rest("Cancelled by the user.")
            raise
        return results

    async def invoke(
        self, tool: str, arguments: Mapping[str, object], *, parent: str = "", by_user: bool = False, limit: int = 0
    ) -> ToolResult:
        """A call by another tool, or by the user, who needs nobody's leave but is still held by refusals."""
        call = ToolCall(f"{parent or 'user'}.{os.urandom(3).hex()}", tool, json.dumps(arguments))
        catalogue = self._turn.session.tools.everything if by_user else self._turn.catalogue
        result = ToolResult(call.id, "Cancelled.", failed=True)
        try:
            result = await self._answer(call, validate(call, catalogue), Context(self._turn, by_user=by_user), limit)
        finally:
            self._journal.append(Nested(parent, call, result))
        return result

    async def permit(self, context: Context, effects: Effects) -> None:
        self.require_unmasked(effects.command or "")
        call_id = context.call if context.can_wait else ""
        decision = await self.consent.permit(context.tool, effects, call_id, by_user=context.by_user)
        context.unasked = decision.read_only and not context.by_user
        if effects.command and not decision.read_only:
            self.commands.add(effects.command)
        if (effects.acts or effects.runs_code) and not decision.read_only:
            await asyncio.to_thread(self._journal.sync)

    async def outgoing(self, text: str, limit: int = DEFAULT_LIMIT) -> str:
        """`text` as a model may see it."""
        masked = await self._secrets.mask(well_formed(text))
        return clamp(masked, limit, self._turn.session.workspace.state / "overflow", self._journal.id)

    def require_unmasked(self, text: str) -> None:
        if self._secrets.holds_mask(text):
            raise Refusal("That would write the mask of a secret. Use Edit on the text around it, to keep the value.")

    async def _run_batch(self, batch: list[tuple[ToolCall, Valid | Exception]]) -> list[ToolResult]:
        can_wait = not (self._turn.scratch or self._turn.parent)

        async def answer(call: ToolCall, valid: Valid | Exception) -> ToolResult | Waiting:
            try:
                return await self._answer(call, valid, Context(self._turn, can_wait=can_wait))
            except Waiting as waiting:
                return waiting

        outcomes = await asyncio.gather(*(answer(*pair) for pair in batch))
        results = [outcome for outcome in outcomes if isinstance(outcome, ToolResult)]
        for result in results:
            self._journal.append(result)
        if waiting := next((outcome for outcome in outcomes if isinstance(outcome, Waiting)), None):
            self._journal.append(Asked(waiting.call_id, waiting.question, waiting.about))
            raise waiting
        return results

    def _only_reads(self, valid: Valid | Exception) -> bool:
        if isinstance(valid, Exception):  # it will not run at all
            return True
        if valid.effects.command is None:
            return valid.effects.read_only and not valid.effects.alone
        try:
            return self.consent.decide(valid.tool.name, valid.effects).read_only and not valid.effects.acts
        except Refusal:
            return False

    async def _answer(self, call: ToolCall, valid: Valid | Exception, context: Context, limit: int = 0) -> ToolResult:
        name, subject = call.name, ""
        if isinstance(valid, Valid):
            name, subject, limit = valid.tool.name, well_formed(valid.effects.subject), limit or valid.tool.limit
        turn, context.tool, context.call = self._turn, name, call.id
        turn.frontend.emit(started := ToolStarted(call.id, name, subject))
        draft = turn.view.draft
        try:
            text, failed = await self._execute(valid, context), False
        except Exception as error:  # a fault in a tool is a result too, and the run goes on
            text, failed = explain(error), True
        if turn.view.draft is not draft:
            turn.owner.keep()  # first, so that no result in the journal speaks of an edit that was lost
        result = ToolResult(
            call.id, await self.outgoing(text, limit or DEFAULT_LIMIT), failed, tuple(context.attachments)
        )
        turn.frontend.emit(ToolFinished.of(started, result))
        return result

    async def _execute(self, valid: Valid | Exception, context: Context) -> str:
        if isinstance(valid, Exception):
            raise valid
        effects, turn = valid.effects, self._turn
        if not effects.read_only or effects.alone:
            self.require_unmasked(str(valid.arguments))
        await self.permit(context, effects)
        async with turn.owner.counting_changes() if effects.runs_code and not context.unasked else nullcontext():
            text = await valid.tool.run(valid.arguments, context)
        in_hand = map(turn.view.workspace.resolve, (*effects.reads, *effects.edits))
        if instructions := nearer_instructions(
            turn.view, in_hand, turn.conversation.instructed, self.consent.withholds
        ):
            turn.conversation.tell(instructions)
        return text + self._not_on_disk() if effects.runs_code else text

    def _not_on_disk(self) -> str:
        view = self._turn.view
        differing = {*view.files(), *view.workspace.unsaved()}
        names = sorted(view.workspace.name(path) for path in differing if view.workspace.root_of(path))
        listed = ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)
        return (
            f"\n[This ran on the disk, which lacks the draft's or the editor's changes to: {listed}]" if names else ""
        )
