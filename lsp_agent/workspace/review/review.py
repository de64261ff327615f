"""Accept, reject and undo: the one path by which a draft reaches the user's files."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import filelock
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.errors import AgentError, Refusal, explain
from lsp_agent.workspace.draft import Draft, renamed
from lsp_agent.workspace.editor import Applied, Editor
from lsp_agent.workspace.proposals import Proposal, Proposals
from lsp_agent.workspace.reversal import Reversal, Step
from lsp_agent.workspace.review import transaction
from lsp_agent.workspace.review.apply import Conflict, apply, chosen_hunks, transaction_log
from lsp_agent.workspace.review.taken_back import TakenBack
from lsp_agent.workspace.review.transaction import Write, state_write
from lsp_agent.workspace.review.undo_stack import UndoRecord, UndoStack
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

_LOCK_SECONDS, _POLL_SECONDS = 30, 0.05
_SKIP = "`lsp-agent undo --skip` moves on to the change before it."
_NOT_THERE = "the change is not there now. If it is stashed or unsaved, undo again once it is back"
_MAY_BE_A_SAVE = "you may have saved that yourself while a command ran. If not, accept the new proposal to reverse it"


class Review:
    """Applies and takes back a workspace's proposals, under a lock that holds across processes."""

    def __init__(self, workspace: Workspace, editor: Editor | None = None, *, undo: str = "") -> None:
        """`undo` names a stack of its own, for changes that are not the user's to undo."""
        self.workspace = workspace
        self.editor = editor
        self.proposals = Proposals(workspace)
        self.undo_stack = UndoStack(workspace, undo)
        self._log = transaction_log(workspace)
        self._turn = asyncio.Lock()

    async def recover(self) -> None:
        """Takes back a write that a killed process left half done."""
        if self._log.exists():
            async with self._locked():
                pass

    async def accept(self, id: str | None, hunks: Collection[str] | None = None, editor: Editor | None = None) -> None:
        """Applies some or all hunks of a proposal, by default the newest. If one conflicts, none is applied."""
        async with self._claimed(id) as proposal:
            if proposal.applied:
                proposal = replace(proposal, applied=replace(proposal.applied, reviewed=True))
            await self._accept(proposal, hunks, editor or self.editor)

    async def accept_claimed(self, proposal: Proposal, *, more_to_come: bool = False) -> None:
        """Accepts all of a proposal whose conversation the caller has claimed."""
        async with self._locked():
            await self._accept(proposal, None, self.editor, more_to_come=more_to_come)

    async def record(self, proposal: Proposal, step: Step, possible_saves: Collection[Path] = ()) -> Reversal:
        """Adds what a command did to the files to a claimed proposal and its undo. Returns all that it has applied.

        The changes to `possible_saves` are in the task's diff, but an undo only offers to reverse them.
        """
        async with self._locked():
            applied, writes = self._recording(proposal, step, possible_saves, is_kept=True)
            await asyncio.to_thread(transaction.commit, self._log, writes)
            self.undo_stack.trim()
        return applied

    async def save(self, paths: Collection[Path]) -> None:
        """Has the editor save those of the files that it holds unsaved."""
        if self.editor and (unsaved := [path for path in self.workspace.unsaved() if path in paths]):
            await self.editor.save(unsaved)

    async def reject(self, id: str | None, hunks: Collection[str] | None = None) -> TakenBack:
        """Drops some or all pending hunks. With the last goes all that their task put in the files before review."""
        async with self._claimed(id) as proposal:
            view = proposal.view(self.workspace)
            ids = chosen_hunks(view.draft, hunks)
            rejected = {path: file.only(ids) for path, file in view.draft.items()}
            rest = proposal.with_draft({path: file.without(ids) for path, file in view.draft.items()})
            result = TakenBack(proposal.title)
            if not rest.view(self.workspace).files():
                if proposal.applied:
                    applied = proposal.applied
                    if not applied.reviewed:
                        applied = self.undo_stack.as_recorded(applied).with_ignored_files(self.workspace)
                    whole = replace(proposal, applied=applied).whole(self.workspace).draft
                    changed, left = await self._take_back(proposal.title, applied)
                    rejected |= {path: whole[path] for path in changed}
                    result = TakenBack.of(self.workspace, proposal.title, changed, left)
                rest = replace(rest, files={}, applied=None)
            if dropped := self.proposals.encoded(replace(proposal.with_draft(rejected), applied=None)):
                with suppress(OSError):  # a full disk must not keep a proposal from going
                    storage.write_private(self.proposals.dropped_path(proposal.id), dropped)
            self.proposals.save(rest)
            return result

    async def restore(self, id: str | None = None) -> Proposal:
        """Makes the last rejected or undone change pending again, or the last that was rejected from proposal `id`."""
        async with self._locked():
            path, dropped = self.proposals.last_dropped(id)
            with self.proposals.claim(dropped.id):
                pending = self.proposals.find(dropped.id)
                restored = pending.joined(dropped, self.workspace) if pending else dropped
                restored = replace(restored, made=time.time())  # an accept that names no proposal takes the newest
                self.proposals.save(restored)
                path.unlink()
            return restored

    async def undo(self, *, skip: bool = False) -> TakenBack:
        """Reverses the last accept, with all else that its task did to the files, and keeps what was typed since.

        With `skip` it only forgets that accept, so that the one before can be undone.
        """
        async with self._locked():
            found = self.undo_stack.next_to_undo(in_editor=bool(self.editor) and not skip)
            if not found:
                raise AgentError("There is nothing to undo.")
            path, record, files = found
            if record.reversal.ignored and not skip:
                ignored = record.reversal.as_step().ignored
                record = replace(record, reversal=record.reversal.with_ignored_files(self.workspace))
                files |= {name: file for name, file in record.in_place(self.workspace).items() if name in ignored}
            reversal = record.reversal
            if skip or not reversal.files:
                left = {} if skip else self._offer_possible_saves(record.title, reversal)
                path.unlink()
                return TakenBack.of(self.workspace, record.title, (), left | reversal.irreversible)
            if not files:  # it may be in an editor's buffer, unsaved, and that editor can still undo it
                remedy = f"If it is unsaved in an editor, undo it there. {_SKIP}"
                raise Refusal(f'"{record.title}" is not in the files on disk. {remedy}')
            absent = await self._undo(path, record, files)
            transaction.remove_empty(reversal.new_folders)
            left = dict.fromkeys(absent, _NOT_THERE) | self._offer_possible_saves(record.title, reversal)
            return TakenBack.of(self.workspace, record.title, files, left | reversal.irreversible)

    async def rewind(self, id: str, since: int, earlier: Proposal | None) -> TakenBack:
        """Takes back what a claimed conversation has applied since that time, and makes `earlier` its proposal again.

        If the user has changed the same lines, it changes nothing. Undo reverses it, and restore gives back the
        proposal that it drops.
        """
        async with self._locked():
            pending, applied = self.proposals.find(id), self.undo_stack.applied_by(id, since)
            applied = applied.with_ignored_files(self.workspace)
            files = applied.view(self.workspace).files()
            if conflicts := [self.workspace.name(path) for path, file in files.items() if file.has_conflict]:
                raise Refusal(f"The same lines of {', '.join(conflicts)} have changed since. Nothing was taken back.")
            if files:
                await self._accept(Proposal.of(id, "Rewind", files), None, self.editor)
                transaction.remove_empty(applied.new_folders)
            if pending and (dropped := self.proposals.encoded(replace(pending, applied=None))):
                storage.write_private(self.proposals.dropped_path(id), dropped)
            draft = earlier.view(self.workspace).files() if earlier else {}
            self.proposals.save(Proposal.of(id, earlier.title if earlier else "", draft, Verdict()))
            self.proposals.forget_offer(id)
            self.proposals.hand_back(id, since)
            changed = set(files)
            if pending:
                changed |= {
                    path for path, file in pending.view(self.workspace).files().items() if file != draft.get(path)
                }
            left = self._offer_possible_saves("Rewind", applied) | applied.irreversible
            return TakenBack.of(self.workspace, "Rewind", changed, left)

    async def follow_rename(self, old: Path, new: Path) -> None:
        """Moves pending hunks and undo records along with a file or folder that the user has renamed."""
        async with self._locked(), AsyncExitStack() as claims:
            writes = []
            for pending in self.proposals.pending():
                names = pending.files | (pending.applied.files if pending.applied else {})
                if any(Path(name).is_relative_to(old) for name in names):
                    with suppress(AgentError):  # its task is running, and would store its own draft again
                        claims.enter_context(self.proposals.claim(pending.id))
                        moved = pending.renamed(old, new)
                        writes.append(state_write(self.proposals.path(moved.id), self.proposals.encoded(moved)))
            for path, record in self.undo_stack.records():
                files, saves = record.reversal.files, record.reversal.possible_saves
                if any(Path(name).is_relative_to(old) for name in files | saves):
                    files, saves = renamed(files, old, new), renamed(saves, old, new)
                    reversal = replace(record.reversal, files=files, possible_saves=saves)
                    writes.append(self.undo_stack.writing(path, replace(record, reversal=reversal)))
            if writes:
                transaction.commit(self._log, writes)

    def last_applied(self) -> int:
        """Returns when the last change that can be undone was applied, in nanoseconds; 0 if there is none."""
        path = self.undo_stack.last_applied()
        return int(path.stem) if path else 0

    def last_in_place(self) -> int:
        """Returns when the last change that is still in the files was applied.

        Unlike `last_applied`, it always reads the files.
        """
        found = self.undo_stack.next_to_undo(in_editor=True)
        return int(found[0].stem) if found else 0

    async def _accept(
        self, proposal: Proposal, hunks: Collection[str] | None, editor: Editor | None, *, more_to_come: bool = False
    ) -> None:
        view = proposal.view(self.workspace)

        def bookkeeping(done: Applied, left: Draft) -> list[Write]:
            rest = proposal.with_draft(left)
            is_kept = more_to_come or bool(proposal.applied and rest.files)
            return self._recording(rest, Step(done.back, done.new_folders), is_kept=is_kept)[1]

        try:
            await apply(view, editor, chosen_hunks(view.draft, hunks), proposal.title, bookkeeping)
        except Conflict as cause:
            remedy = "Nothing was applied. Put back what was there, or reject the hunk."
            raise Refusal(f"{cause}, so a hunk conflicts. {remedy}") from None
        self.undo_stack.trim()

    def _recording(
        self, proposal: Proposal, step: Step, possible_saves: Collection[Path] = (), *, is_kept: bool
    ) -> tuple[Reversal, list[Write]]:
        """The writes that add `step` to the undo record, and with `is_kept` to the proposal too."""
        applied = proposal.applied or Reversal()
        writes = []
        if step:
            is_first, undo = not proposal.applied, step.setting_aside(possible_saves)
            writes.append(self.undo_stack.adding(proposal.title, proposal.id, applied.id, undo, is_first=is_first))
        if is_kept:
            applied = applied.then(replace(step, ignored={}))  # a proposal is stored after each edit
        stored = self.proposals.encoded(replace(proposal, applied=applied if is_kept else None))
        return applied, [state_write(self.proposals.path(proposal.id), stored), *writes]

    async def _undo(self, path: Path, record: UndoRecord, files: Draft) -> list[str]:
        """Applies `files`, the part of a record that is in place. Returns the paths of the rest, which is kept."""
        stack, ids = self.undo_stack, chosen_hunks(files, None)
        stored = record.reversal.view(self.workspace).draft
        undone = tuple(sorted(ids.union(record.undone)))

        def bookkeeping(done: Applied, left: Draft) -> list[Write]:
            if any(hunk.id in ids for file in left.values() for hunk in file.hunks):  # the editor skipped some
                kept = replace(record, reversal=record.reversal.with_draft(left))
            else:
                reversal = replace(record.reversal, irreversible={}, possible_saves={})
                kept = replace(record, reversal=reversal, dormant=True, undone=undone)
            redo = Proposal.of(storage.new_id(), record.title, done.back, Verdict())
            for_restore = state_write(self.proposals.dropped_path(redo.id), self.proposals.encoded(redo))
            return [stack.writing(path, kept), for_restore, *stack.after_undoing(path, done.forward)]

        try:
            await apply(View(self.workspace, stored), self.editor, ids, f"Undo: {record.title}", bookkeeping)
        except Conflict as cause:
            raise Refusal(f"{cause}, so the undo conflicts. Nothing was undone. {_SKIP}") from None
        stack.trim_undone()
        return [str(name) for name, file in stored.items() if file.without(undone).hunks]

    async def _take_back(self, title: str, applied: Reversal) -> tuple[list[Path], dict[str, str]]:
        """Reverses what a rejected task applied, where it can. Returns the files that it changed, and those left."""
        view = applied.view(self.workspace)
        files = view.files()
        if applied.reviewed:
            return [], dict.fromkeys(map(str, files), "you accepted it earlier, so use undo to reverse it")
        free = {path: file for path, file in files.items() if not file.has_conflict}
        left = {str(path): "you have changed the same lines since" for path in files if path not in free}
        left |= {str(path): _NOT_THERE for path in view.draft if path not in files}

        def bookkeeping(done: Applied, _: Draft) -> list[Write]:
            writes = []
            for path, record in self.undo_stack.records():
                if record.reversal.id == applied.id:
                    rest = {
                        name: file for name, file in record.reversal.files.items() if Path(name) not in done.forward
                    }
                    reversal = Reversal(applied.id, rest, record.reversal.new_folders)
                    writes.append(self.undo_stack.writing(path, UndoRecord(record.title, reversal, dormant=True)))
            return writes

        try:
            await apply(view, self.editor, chosen_hunks(free, None), f"Reject: {title}", bookkeeping)
        except (AgentError, OSError) as error:
            reason = f"{explain(error).rstrip('.')}. Undo can still take it back"
            return [], dict.fromkeys(map(str, view.files()), reason) | applied.irreversible
        transaction.remove_empty(applied.new_folders)
        return list(free), left | self._offer_possible_saves(title, applied) | applied.irreversible

    def _offer_possible_saves(self, title: str, reversal: Reversal) -> dict[str, str]:
        """Makes a proposal that reverses what the user may have saved. Returns those files, each with the reason."""
        files = Reversal(files=reversal.possible_saves).view(self.workspace).files()
        if files:
            self.proposals.save(Proposal.of(storage.new_id(), f"Undo the rest: {title}", files, Verdict()))
        return dict.fromkeys(map(str, files), _MAY_BE_A_SAVE)

    @asynccontextmanager
    async def _claimed(self, id: str | None) -> AsyncIterator[Proposal]:
        async with self._locked():
            id = self.proposals.choose(id).id
            with self.proposals.claim(id):
                yield self.proposals.choose(id)

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        lock = filelock.FileLock(storage.private_folder(self.workspace.state) / "apply.lock", mode=0o600)
        async with self._turn:
            await _acquire(lock)
            try:
                transaction.roll_back(self._log)
                yield
            finally:
                lock.release()


async def _acquire(lock: filelock.BaseFileLock) -> None:
    """Waits for a lock. filelock's async lock would do, but takes longer to import than an accept takes."""
    for _ in range(int(_LOCK_SECONDS / _POLL_SECONDS)):
        with suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            return
        await asyncio.sleep(_POLL_SECONDS)
    raise AgentError("Another lsp-agent is applying a change here. Try again when it is done.")
