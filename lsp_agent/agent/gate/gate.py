"""The one gate: every call is validated, decided, run, masked, cut to size and journalled here."""

import asyncio
import json
import logging
import os
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.tool import DEFAULT_LIMIT, Context, Effects
from lsp_agent.agent.calls.validation import Valid, validate
from lsp_agent.agent.calls.waiting import Waiting
from lsp_agent.agent.gate.commands.notes import not_on_disk
from lsp_agent.agent.gate.commands.runner import CommandRunner
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.gate.context import AgentContext
from lsp_agent.agent.gate.hooks.hooks import Hooks
from lsp_agent.agent.gate.reports import edit_diff, finished_event, started_event
from lsp_agent.agent.instructions.instructions import nearer_instructions
from lsp_agent.agent.questions import Answer, Question
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.conversation.records import Asked, Nested
from lsp_agent.errors import AgentError, Refusal, explain, is_internal
from lsp_agent.models.messages import Notice, ToolCall, ToolResult
from lsp_agent.permissions.decide import Decision, Policy
from lsp_agent.permissions.secrets import Secrets

logger = logging.getLogger(__name__)


class Batch(msgspec.Struct, frozen=True):
    """The outcome of one reply's calls."""

    results: list[ToolResult]
    polled: bool  # some call waited on something, so repeating it is no sign of being stuck


class Gate:
    """Runs a turn's tool calls. A call that is refused or fails gets a result too, and the turn goes on."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._journal = turn, turn.journal
        self.consent = Consent(turn)
        self.hooks = Hooks(turn)
        self.runner = CommandRunner(turn)
        self.commands: set[str] = set()  # those that were let run and may have changed something

    async def run(self, calls: Sequence[ToolCall]) -> Batch:
        """Runs one reply's calls in order, and neighbours that only read together. Each gets exactly one result."""
        scope = self._turn.scope
        results: list[ToolResult] = []
        validated = [(call, validate(call, scope.catalogue, scope.force)) for call in calls]
        try:
            await self._turn.draft.ready()
            for together, group in groupby(validated, lambda pair: len(calls) > 1 and self._only_reads(pair[1])):
                for part in [list(group)] if together else ([pair] for pair in group):
                    results += await self._run_together(part)
                    if self.hooks.halt:
                        self._journal.answer_the_rest("Not run: a hook ended the task.")
                        raise AgentError(self.hooks.halt)
        except asyncio.CancelledError:
            self._journal.answer_the_rest("Cancelled by the user.")
            raise
        return Batch(results, any(isinstance(valid, Valid) and valid.effects.polls for _, valid in validated))

    async def invoke(
        self, tool: str, arguments: Mapping[str, object], *, parent: str = "", by_user: bool = False, limit: int = 0
    ) -> ToolResult:
        """Runs a call that another tool or the user makes. The user is not asked, but deny rules still hold."""
        call = ToolCall(f"{parent or 'user'}.{os.urandom(3).hex()}", tool, json.dumps(arguments))
        catalogue = self._turn.session.tools.everything if by_user else self._turn.scope.catalogue
        result = ToolResult(call.id, "Cancelled.", failed=True)
        try:
            result = await self._answer(call, validate(call, catalogue), by_user=by_user, limit=limit)
        finally:
            self._journal.append(Nested(parent, call, result))
        return result

    def context(self, tool: str = "", call: str = "", *, by_user: bool = False, can_wait: bool = False) -> AgentContext:
        """Makes what one call of a tool works with."""
        turn = self._turn
        return AgentContext(
            tool=tool,
            call=call,
            by_user=by_user,
            can_wait=can_wait,
            view=turn.view,
            settings=turn.session.settings,
            frontend=turn.frontend,
            conversation=turn.conversation,
            meter=turn.meter,
            checker=turn.draft.checkout.checker,
            index=turn.draft.checkout.index,
            resources=turn.session.home.resources,
            gate=self,
            commands=self.runner,
            turn=turn,
        )

    @property
    def policy(self) -> Policy:
        """The permissions that calls are decided by now."""
        return self._turn.scope.policy

    def withholds(self, path: Path, tool: str) -> bool:
        """Says whether a file is secret, or denied to `tool`."""
        return self.consent.withholds(path, tool)

    async def permit(self, context: Context, effects: Effects) -> None:
        """Returns only if a call may have these effects. Raises `Refusal`."""
        self.require_unmasked(effects.command or "")
        call_id = context.call if context.can_wait else ""
        decision, place, paths = await self.consent.permit(context.tool, effects, call_id, by_user=context.by_user)
        context.paths += paths
        if effects.runs_code:
            context.place, context.only_reads = place, decision.read_only
        if effects.place:  # the program must see the edits that were made since it started
            await self.runner.take_in_background_changes()
        if effects.command and decision.searches and not context.by_user:
            await self._guard(context, effects.command, decision)
        if effects.command and not decision.read_only:
            self.commands.add(effects.command)
        if (effects.acts or effects.runs_code) and not decision.read_only:
            await asyncio.to_thread(self._journal.sync)

    async def run_allowed(self, command: str) -> tuple[int, str]:
        """Runs a command that the user gave for the task, on the draft. Returns its exit status and its output."""
        context, effects = self.context(call="verify"), Effects(command, command=command)
        context.place = await self.consent.place_allowed(effects)
        async with self.runner.counting.around(context, effects):
            status, output = await self._turn.scope.catalogue.run_command(context, command)
        return status, "\n".join([output, *(f"[{note}]" for note in await self.runner.finish(context, output))])

    async def ask(self, context: Context, question: Question) -> Answer:
        """Puts a tool's question to the user."""
        return await self.consent.ask(question, context.call if context.can_wait else "")

    def require_unmasked(self, text: str) -> None:
        """Refuses text that holds the mask of a secret, which would take the place of the real value."""
        if self._turn.session.resource(Secrets).holds_mask(text):
            raise Refusal("That would write the mask of a secret. Use Edit on the text around it, to keep the value.")

    async def _guard(self, context: Context, command: str, decision: Decision) -> None:
        from lsp_agent.permissions.guard import guard_command

        policy = replace(self.policy, allow=(*self.policy.allow, *self._turn.grants.rules))
        guarded = await guard_command(
            policy,
            command,
            decision.searches,
            drafted=[*context.view.draft, *context.view.workspace.unsaved()],
            confined=context.place == "confined",
            powershell=context.tool == "PowerShell",
        )
        context.guarded[command] = guarded.line
        if guarded.note:
            context.notes.append(guarded.note)

    async def _run_together(self, calls: list[tuple[ToolCall, Valid | Exception]]) -> list[ToolResult]:
        async def answer(call: ToolCall, valid: Valid | Exception) -> ToolResult | Waiting:
            try:
                return await self._answer(call, valid, can_wait=True)
            except Waiting as waiting:
                return waiting

        outcomes = await asyncio.gather(*(answer(*pair) for pair in calls))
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

    async def _answer(
        self, call: ToolCall, valid: Valid | Exception, *, by_user: bool = False, can_wait: bool = False, limit: int = 0
    ) -> ToolResult:
        turn, started = self._turn, started_event(call, valid)
        context = self.context(started.tool, call.id, by_user=by_user, can_wait=can_wait)
        turn.frontend.emit(started)
        before = turn.view.draft
        try:
            with turn.draft.checkout.index.giving_way():  # also while it is permitted, which may make the shadow
                text, failed = await self._execute(valid, context), False
        except Exception as error:  # a fault in a tool is a result too, and the run goes on
            text, failed = explain(error), True
            if is_internal(error):
                turn.frontend.emit(Notice(await turn.for_model(f"{started.tool} failed with an {text}")))
        logger.debug("%s %s: %s", started.tool, started.subject, "failed" if failed else "done")
        diff = ""
        if turn.view.draft is not before:
            turn.draft.save()  # first, so that no result in the journal speaks of an edit that was lost
            diff = edit_diff(turn.view, before) if started.kind == "edit" else ""
        limit = limit or (valid.tool.limit if isinstance(valid, Valid) else DEFAULT_LIMIT)
        if len(text) > limit:
            context.note_omission(f"[Cut: the result has {len(text):,} characters.]")
        text = await turn.for_model(text, limit)
        omission = await turn.for_model(context.omission) if context.omission else ""
        result = ToolResult(call.id, text, failed, tuple(context.attachments), omission)
        turn.frontend.emit(finished_event(started, result, diff, context.exit_status))
        return result

    async def _execute(self, valid: Valid | Exception, context: Context) -> str:
        if isinstance(valid, Exception):
            raise valid
        await self.runner.before_call()
        valid = await self.hooks.before_call(valid, context)
        effects, turn = valid.effects, self._turn
        if not effects.read_only or effects.alone:
            self.require_unmasked(str(valid.arguments if effects.written is None else effects.written))
        await self.permit(context, effects)
        before = turn.view.draft
        try:
            async with self.runner.counting.around(context, effects):
                text = await valid.tool.run(valid.arguments, context)
        except AgentError as error:
            await self.hooks.after_failure(valid, context, str(error))
            raise
        if effects.runs_code or effects.polls or context.exit_status is not None or turn.view.draft is not before:
            context.notes += [f"[{note}]" for note in await self.runner.finish(context, text)]
        if effects.runs_code and context.place == "disk" and (unseen := not_on_disk(turn.view)):
            context.notes.append(f"[{unseen}]")
        text = await self.hooks.after_call(valid, context, "\n".join([text, *context.notes]))
        told = turn.conversation.instructed
        if instructions := nearer_instructions(turn.view, context.paths, told, self.consent.withholds):
            turn.conversation.tell(instructions)
        return text
