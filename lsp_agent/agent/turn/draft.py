"""The draft that a task edits, with its verdict and the proposal that stores it."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.agent.checking import check_with_progress
from lsp_agent.agent.events import Checked, Frontend
from lsp_agent.agent.session.checkout import Checkout
from lsp_agent.errors import Refusal
from lsp_agent.workspace.checkpoints.checkpoints import Checkpoint, Checkpoints
from lsp_agent.workspace.checkpoints.possible_saves import possible_saves
from lsp_agent.workspace.disk.entries import Stamp, stamp_at
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.reversal import whole_change
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View


class TaskDraft:
    """Holds a conversation's draft while a task works on it. A subagent without a worktree shares its parent's."""

    def __init__(self, checkout: Checkout, pending: Proposal, frontend: Frontend, view: View | None = None) -> None:
        """Starts from `pending`: the conversation's stored proposal, or an empty one."""
        self.checkout = checkout
        self.id, self.title = pending.id, pending.title
        self.view = view or pending.view(checkout.workspace)
        self.verdict = pending.verdict or Verdict()
        self.applies_for_commands = False  # the user has said so for the rest of the task
        self._applied = pending.applied
        self._frontend = frontend
        self._written: dict[Path, Stamp | None] = {}  # the real files as the task's last step left them

    async def ready(self) -> None:
        """Waits until tools can see the files. Only a subagent's worktree takes any time."""

    def whole(self) -> View:
        """Returns all that the task has changed, whether or not a command needed it applied."""
        return whole_change(self.view, self._applied)

    def save(self, verdict: Verdict | None = None) -> Proposal:
        """Stores the draft as a proposal. With a verdict, it is on show for review."""
        proposal = self._as_proposal(verdict)
        self.checkout.review.proposals.save(proposal)
        return proposal

    def take_last_offer(self) -> Proposal | None:
        """Returns what the last turn proposed, once, so that the model can be told what became of it."""
        proposals = self.checkout.review.proposals
        offered = proposals.offer(self.id)
        proposals.forget_offer(self.id)
        return offered

    async def check(self, *, defer_tests: bool = False) -> None:
        """Makes the verdict, unless it is for this revision of the draft already."""
        whole = self.whole()
        is_made = whole.revision() == self.verdict.revision and (defer_tests or not self.verdict.awaits_tests)
        if is_made or not whole.files():
            return
        self.verdict = await check_with_progress(self._frontend, self.checkout.checker, whole, defer_tests=defer_tests)
        self._frontend.emit(Checked(self.verdict))

    def move_to(self, checkout: Checkout) -> None:
        """Goes on in another checkout, with an empty draft."""
        self.checkout, self.view, self._applied = checkout, View(checkout.workspace), None

    def held_for_applying(self) -> AbstractAsyncContextManager[object]:
        """Keeps other agents from editing, or their edit would be applied unseen or be lost."""
        return self.view.editing

    async def put_on_disk(self) -> None:
        """Applies the draft as one step of the task, and has the task's files saved."""
        review, paths = self.checkout.review, list(self.view.draft)
        try:
            if self.view.files():
                await review.accept_claimed(self.save(), more_to_come=True)
        finally:
            if stored := review.proposals.find(self.id):
                self.view.draft, self._applied = stored.view(self.view.workspace).draft, stored.applied
        await review.save(list(self.whole().draft))
        self._written |= {path: stamp_at(path) for path in paths}

    @asynccontextmanager
    async def counting_changes(self, outputs: Collection[Path] = ()) -> AsyncIterator[None]:
        """Makes what a command does to the real files part of the task's change, however the command ends.

        `outputs` are the files that it is known to write.
        """
        checkpoints = self.checkout.resources.get(Checkpoints)
        edited = [*self.view.draft, *map(Path, self._applied.files if self._applied else ())]  # even if ignored
        checkpoint = await checkpoints.take(also=edited)
        started = time.time_ns()
        try:
            yield
        finally:
            recording = asyncio.ensure_future(self._record(checkpoint, started, outputs))
            try:
                await asyncio.shield(recording)
            finally:
                await asyncio.wait([recording])

    def discard(self) -> None:
        """Removes the stored proposal, once nothing of it is left to review."""
        self._applied = None
        self.checkout.review.proposals.path(self.id).unlink(missing_ok=True)

    async def _record(self, checkpoint: Checkpoint, started: int, outputs: Collection[Path]) -> None:
        review, checkpoints = self.checkout.review, self.checkout.resources.get(Checkpoints)
        others = review.undo_stack.changed_since(checkpoint.began, but_for=self._applied)
        step = await checkpoints.changes_since(checkpoint, review.editor, not_ours=others)
        if step:
            # A background command's checkpoint also spans the task's later steps.
            ours = {*outputs, *(path for path, stamp in self._written.items() if stamp_at(path) == stamp)}
            saves = await asyncio.to_thread(possible_saves, step, started, ours)
            self._written |= {path: stamp_at(path) for path in step.back | step.ignored}
            async with self.view.editing:  # agents that share this draft record one at a time
                self._applied = await review.record(self._as_proposal(None), step, saves)

    def _as_proposal(self, verdict: Verdict | None) -> Proposal:
        return replace(Proposal.of(self.id, self.title, self.view.draft, verdict), applied=self._applied)


class ScratchDraft(TaskDraft):
    """A draft for its caller to take. It is never stored or applied."""

    def save(self, verdict: Verdict | None = None) -> Proposal:
        return self._as_proposal(verdict)

    def take_last_offer(self) -> Proposal | None:
        return self.checkout.review.proposals.offer(self.id)

    def held_for_applying(self) -> AbstractAsyncContextManager[object]:
        raise Refusal("Commands that may change things cannot run in this task.")

    async def _record(self, checkpoint: Checkpoint, started: int, outputs: Collection[Path]) -> None:
        """Stores nothing."""
