"""The loop: the model and its tools until it is done, then the check, then repairs."""

from collections.abc import Sequence

from lsp_agent.agent.calls.tool import SHELL_LIMIT, Context, Effects
from lsp_agent.agent.prompting import prompts
from lsp_agent.agent.prompting.briefing import brief
from lsp_agent.agent.prompting.window import ask_model
from lsp_agent.agent.region import Region, last_block
from lsp_agent.agent.repeats import RepeatWatch
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn import Turn
from lsp_agent.agent.weakened import files_with_tests
from lsp_agent.conversation.records import Announced, Answered, Renamed
from lsp_agent.errors import AgentError, UsageError
from lsp_agent.index.index import Index
from lsp_agent.models.messages import Model, Notice, Progress, ToolCall, UserMessage
from lsp_agent.text.lines import well_formed
from lsp_agent.workspace.verdict import Verdict


class Loop:
    def __init__(self, task: Task, model: Model, turn: Turn) -> None:
        turn.read_only, turn.force, turn.conversation.model = task.read_only, task.force, model.name
        turn.conversation.in_loop = task.repeats
        turn.verdict = Verdict()  # the files around the draft may have changed since it was last judged
        self._task, self._model, self._turn, self._gate = task, model, turn, turn.gate
        self._gate.consent.rules += task.allow
        self._repeats = RepeatWatch()
        self._complained_of = ""
        self._tried: set[tuple[str, int]] = set()  # the attempts whose failure the model has been shown
        self._force = task.force

    async def run(self) -> str:
        """Returns the model's answer. The draft and its verdict are the turn's."""
        if self._task.quick:
            self._turn.session.checker.warm([self._task.quick.path])
        if self._task.for_small_model and self._model.reads_slowly:
            self._task = await self._task.for_small_model(self._turn.session.checker)
        await self.prepare()
        if not self._turn.parent:  # a subagent's worktree is soon gone, so only a query is worth indexing it for
            self._turn.session.resource(Index).refresh_soon()
        return await self._finish()

    async def prepare(self) -> None:
        if self._task.name:
            self._turn.journal.append(Renamed(well_formed(self._task.name)))
        await self._gather_tools()
        if self._task.force and not self._turn.catalogue.find(self._task.force.tool):
            raise UsageError(f"There is no tool `{self._task.force.tool}` in this task to force.")
        await brief(self._task, self._turn, self._model, await self._verification_failure())

    async def go_on(self, call: str, answer: str) -> str:
        """Takes up a turn that was put away, with the answer to its question."""
        journal = self._turn.journal
        if not (asked := journal.history.waiting) or asked.call_id != call:
            raise UsageError(f"Conversation {journal.id} has been answered already.")
        await self._gather_tools()
        journal.append(Answered(asked.call_id, answer))
        journal.sync()
        self._turn.meter.go_on_from(journal.history.spending)
        await self._run_calls(journal.history.unanswered())
        return await self._finish()

    async def _finish(self) -> str:
        if self._task.verify:
            self._turn.watched = await files_with_tests(self._turn.view)
        while True:
            answer = await self._work_and_repair()
            if not (failure := await self._verification_failure()):
                return answer
            await self._tell(failure)

    def _attempt(self) -> tuple[str, int]:
        """A command that has not run before may have changed something that is in no draft, such as a package."""
        return self._turn.whole().revision(), len(self._gate.commands)

    async def _work_and_repair(self) -> str:
        answer = await self._work()
        if self._turn.owner is not self._turn:  # the draft is not finished until its owner says so
            return answer
        for repairs in range(self._task.most_repairs + 1):
            if self._task.tidy:
                await self._turn.view.edit(self._task.tidy)
            await self._turn.check()
            if repairs == self._task.most_repairs or not (complaint := self._new_complaint()):
                break
            await self._tell(complaint)
            answer = await self._work()
        return answer

    async def _work(self) -> str:
        turn, quick = self._turn, self._task.quick
        while True:
            await self._pass_on_news()
            reply, draft = await ask_model(turn, self._model, self._forced()), turn.view.draft
            if reply.calls and reply.stop == "length":
                turn.journal.answer_the_rest(prompts.CUT_OFF)
                self._repeats.should_warn(reply.calls, ())
            elif reply.calls:
                if await self._run_calls(reply.calls) and quick and turn.view.draft is not draft:
                    return reply.text
                if not (quick or turn.session.settings.is_agentic):
                    turn.frontend.emit(Notice("Stopped after one round of tools, since agentic is off."))
                    await self._run_queued()
                    return reply.text
            elif reply.stop == "length":
                raise AgentError("The reply reached the model's token limit. Ask for less at a time.")
            elif not (await self._run_queued() or turn.conversation.inbox):
                if quick:
                    await self._take_edit(quick, reply.text)
                return reply.text

    async def _gather_tools(self) -> None:
        for start in self._turn.catalogue.starters if not self._task.quick else ():
            await start(self._turn)

    def _forced(self) -> str | None:
        """Only the turn's first request is forced."""
        force, self._force = self._force, None
        found = self._turn.catalogue.find(force.tool) if force else None
        return found.name if found else None

    async def _pass_on_news(self) -> None:
        journal = self._turn.journal
        for news in self._turn.conversation.take_news():
            await self._tell(news)
        if not self._task.quick and (
            new := [n for n in self._turn.catalogue.listing if n not in journal.history.named]
        ):
            journal.append(Announced(tuple(new)))
            await self._tell(prompts.more_tools(new))

    async def _run_queued(self) -> bool:
        """What comes after the model stops: its agents' ends, then its queue, up to the first step that gives it
        something to read. Whether one did."""
        await self._turn.wait_for_owned()
        while self._turn.afterwards and not self._turn.conversation.inbox:
            if text := await self._turn.afterwards.pop(0)():
                await self._tell(text)
                return True
        return False

    async def _run_calls(self, calls: Sequence[ToolCall]) -> bool:
        """Whether they all worked."""
        session, draft = self._turn.session, self._turn.view.draft
        results = await self._gate.run(calls)
        if self._turn.view.draft is not draft:
            session.checker.warm(self._turn.view.draft)
        if not self._gate.polled and self._repeats.should_warn(calls, results):
            await self._tell(prompts.REPEATING)
        return not any(result.failed for result in results)

    async def _take_edit(self, region: Region, reply: str) -> None:
        view, text = self._turn.view, (self._task.reading or region.after)(reply)
        if text is None:
            return
        self._gate.require_unmasked(last_block(reply) or "")
        await self._gate.consent.permit("Edit", Effects(view.workspace.name(region.path), edits=[str(region.path)]))
        await view.edit(lambda stage: stage.rewrite(region.path, region.text, text))

    def _new_complaint(self) -> str | None:
        """None too if the draft is as it was at the last complaint."""
        turn, verdict = self._turn, self._turn.verdict
        if turn.planning or not (self._task.quick or turn.session.settings.is_agentic):
            return None
        if verdict.revision != turn.whole().revision() or verdict.revision == self._complained_of:
            return None
        self._complained_of = verdict.revision
        if verdict.added:
            return prompts.repair_request(verdict)
        return self._task.objection(turn.view, verdict) if self._task.objection else None

    async def _verification_failure(self) -> str:
        if not (command := self._task.verify):
            return ""
        await self._gate.consent.before_users_command(command)
        self._turn.frontend.emit(Progress(f"Running {command}"))
        status, output = await self._turn.catalogue.run_command(Context(self._turn, call="verify"), command)
        if not status:
            return ""
        if (attempt := self._attempt()) in self._tried:
            raise AgentError(f"`{command}` still fails, and the model has stopped changing things.")
        self._tried.add(attempt)
        return prompts.verification_failure(command, status, await self._gate.outgoing(output, SHELL_LIMIT))

    async def _tell(self, text: str) -> None:
        self._turn.journal.append(UserMessage(await self._gate.outgoing(text)))
