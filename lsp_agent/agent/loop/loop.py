"""The loop: the model and its tools take turns until the model stops and no reviewer objects."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

import msgspec

from lsp_agent.agent.events import Steered
from lsp_agent.agent.gate.gate import Gate
from lsp_agent.agent.loop.repeats import RepeatWatch
from lsp_agent.agent.prompting import prompts
from lsp_agent.agent.prompting.briefing import needs_reminders
from lsp_agent.agent.prompting.window import ask_model
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import AgentError
from lsp_agent.models.messages import Model, ToolCall, ToolResult, UserMessage

_MOST_CONTINUATIONS = 3
_LONGEST_REMINDER = 500  # in characters


class Style(Protocol):
    """Says how a kind of task goes: an open task, or a quick action."""

    @property
    def continues_answers(self) -> bool:
        """Whether an answer that the token limit cut off may be finished in the next reply, rather than redone."""

    async def before_request(self) -> str | None:
        """Prepares the next request. Returns the name of a tool that the model must call in it, if any."""

    async def ends_after_calls(self, *, edited: bool) -> bool:
        """Says whether the model's work ends with this round of calls. `edited` means that they all worked too."""

    async def ends_after_answer(self, answer: str) -> bool:
        """Takes a reply that has no calls, and says whether the model's work ends with it."""


class Reviewer(Protocol):
    """Looks at the finished work, as the checkers and `--verify` do."""

    async def objection(self) -> str | None:
        """Returns what the model has to put right, if anything."""


class Loop(msgspec.Struct, frozen=True):
    """Runs one turn's model until its work is done."""

    turn: Turn
    model: Model
    gate: Gate
    style: Style
    reviewers: Sequence[Reviewer]
    repeats: RepeatWatch = msgspec.field(default_factory=RepeatWatch)

    async def run(self) -> str:
        """Returns the model's last answer. The draft and its verdict are the turn's."""
        return await work_until_approved(self.turn, self._work, self.reviewers)

    async def run_calls(self, calls: Sequence[ToolCall]) -> bool:
        """Runs one reply's calls. Returns whether they changed the draft, and all worked."""
        view = self.turn.view
        before = view.draft
        batch = await self.gate.run(calls)
        if view.draft is not before:
            self.turn.draft.checkout.checker.warm(view.draft)
        if not batch.polled and self.repeats.should_warn(calls, batch.results):
            await self.turn.tell(prompts.REPEATING)
        return view.draft is not before and not any(result.failed for result in batch.results)

    async def _work(self) -> str:
        cut_off: list[str] = []  # the answer so far, from replies that reached the token limit
        while True:
            await deliver_messages(self.turn)
            reply = await ask_model(self.turn, self.model, await self.style.before_request())
            if reply.stop == "length" and reply.calls:
                await self._run_whole_calls(reply.calls)
            elif reply.stop == "length" and not self._rambles_after_editing():
                cut_off.append(reply.text if self.style.continues_answers else "")
                await self._ask_to_go_on(len(cut_off))
                continue
            elif reply.calls:
                if await self.style.ends_after_calls(edited=await self.run_calls(reply.calls)):
                    return reply.text
                await self._remind_to_edit()
            elif await self.style.ends_after_answer(reply.text):
                return "".join([*cut_off, reply.text])
            cut_off.clear()

    async def _run_whole_calls(self, calls: Sequence[ToolCall]) -> None:
        """Runs the calls of a reply that reached the token limit, except the last, which may be cut off."""
        self.turn.journal.append(ToolResult(calls[-1].id, prompts.CUT_OFF, failed=True))
        if whole := calls[:-1]:
            await self.run_calls(whole)
        else:
            self.repeats.should_warn(calls, ())

    def _rambles_after_editing(self) -> bool:
        """Whether a cut-off answer is only a small model's account of its work, which can still be checked."""
        return self.model.is_small and self.style.continues_answers and bool(self.turn.view.draft)

    async def _remind_to_edit(self) -> None:
        began = self.turn.journal.history.turn
        if began and needs_reminders(self.turn, self.model) and not self.turn.view.draft:
            await self.turn.tell(prompts.edit_reminder((began.prompt or began.title)[:_LONGEST_REMINDER]))

    async def _ask_to_go_on(self, times_cut_off: int) -> None:
        if times_cut_off > _MOST_CONTINUATIONS or self.model.is_small:  # a small model has only rambled
            raise AgentError("The reply reached its token limit. Ask for less at a time, or raise `max_output_tokens`.")
        await self.turn.tell(prompts.CONTINUE if self.style.continues_answers else prompts.SHORTER)


async def work_until_approved(turn: Turn, work: Callable[[], Awaitable[str]], reviewers: Sequence[Reviewer]) -> str:
    """Repeats `work` until no reviewer objects to it, and returns its last answer."""
    while True:
        answer = await work()
        if objection := await _first_objection(reviewers):
            await turn.tell(objection)
        elif not turn.conversation.steering:  # the user may have written while the draft was checked
            return answer


async def deliver_messages(turn: Turn) -> None:
    """Adds the messages that wait for the model to the conversation."""
    messages, steering = turn.conversation.take_messages()
    for message in messages:
        await turn.tell(message)
    for each in steering:
        prompt, typed = await turn.for_model(each.prompt), await turn.for_model(each.typed)
        turn.journal.append(UserMessage(prompt, steering=typed))
        turn.frontend.emit(Steered(each.typed))


async def _first_objection(reviewers: Sequence[Reviewer]) -> str | None:
    for reviewer in reviewers:
        if objection := await reviewer.objection():
            return objection
    return None
