"""Accept, reject and undo: the one path by which a draft reaches the user's files."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path

import filelock
import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.errors import AgentError, Refusal
from lsp_agent.workspace import transaction
from lsp_agent.workspace.apply import Conflict, apply, chosen_hunks, transaction_log
from lsp_agent.workspace.crossings import were_taken
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.editor import Applied, Editor
from lsp_agent.workspace.proposals import Proposal, Proposals
from lsp_agent.workspace.slices import Reversal, rewinding
from lsp_agent.workspace.transaction import Write, state_write
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

_VERSION = 2
_UNDO_DEPTH = 100
_LOCK_SECONDS = 30
_SKIP = "`lsp-agent undo --skip` passes over it."


class _Undo(msgspec.Struct, frozen=True):
    title: str
    reversals: list[Reversal]  # one for each slice of its task, oldest first
    new_folders: list[str]


class Review:
    def __init__(self, workspace: Workspace, editor: Editor | None = None, *, undo: str = "") -> None:
        """`undo` names a stack of its own, for changes that are not the user's to undo."""
        self.workspace = workspace
        self.editor = editor
        self.proposals = Proposals(workspace)
        self._log = transaction_log(workspace)
        self._undo_folder = workspace.state / "undo" / undo
        self._turn = asyncio.Lock()

    async def recover(self) -> None:
        """Takes back a write that a killed process left half done."""
        if self._log.exists():
            async with self._locked():
                pass

    async def accept(self, id: str | None, hunks: Collection[str] | None = None, editor: Editor | None = None) -> None:
        async with self._locked():
            id = self.proposals.choose(id).id
            with self.proposals.claim(id):
                await self._accept(self.proposals.choose(id), hunks, editor or self.editor)

    async def accept_claimed(self, proposal: Proposal, *, more_to_come: bool = False) -> None:
        """Accepts all of a proposal whose conversation the caller has claimed."""
        async with self._locked():
            await self._accept(proposal, None, self.editor, more_to_come=more_to_come)

    async def save(self, paths: Collection[Path]) -> None:
        if self.editor and (unsaved := [path for path in self.workspace.unsaved() if path in paths]):
            await self.editor.save(unsaved)

    async def reject(self, id: str | None, hunks: Collection[str] | None = None) -> None:
        async with self._locked():
            id = self.proposals.choose(id).id
            with self.proposals.claim(id):
                proposal = self.proposals.choose(id)
                draft = proposal.view(self.workspace).draft
                ids = chosen_hunks(draft, hunks)
                rest = proposal.with_draft({path: file.without(ids) for path, file in draft.items()})
                self.proposals.save(rest if rest.files else replace(rest, applied=()))

    async def undo(self, *, skip: bool = False) -> str:
        """Reverses the last accept, with every slice of its task, and keeps what was typed since. Returns its title.

        With `skip` it only forgets that accept, so that the one before can be undone. An editor passes over those that
        are no longer in its files.
        """
        async with self._locked():
            records = self._undo_records() if skip or not self.editor else self._up_to_last_in_place()
            if not records:
                raise AgentError("There is nothing to undo.")
            record = storage.load(records[-1], _Undo, _VERSION)
            if skip:
                records[-1].unlink()
                return record.title
            files = self._left_to_undo(records)
            if not files:  # it may be in an editor's buffer, unsaved, and that editor can still undo it
                raise Refusal(f'"{record.title}" is not in the saved files. {_SKIP}')

            def bookkeeping(done: Applied, left: Draft) -> list[Write]:
                rest = {str(path): file for path, file in left.items() if file.hunks}
                data = storage.encode(replace(record, reversals=[rest]), _VERSION) if rest else None
                passed = self._undo_records()[len(records) :]
                return [state_write(records[-1], data), *(state_write(path, None) for path in passed)]

            try:
                await apply(
                    View(self.workspace, files),
                    self.editor,
                    chosen_hunks(files, None),
                    f"Undo: {record.title}",
                    bookkeeping,
                )
            except Conflict as cause:
                raise Refusal(f"{cause}, which conflicts. Nothing was undone. {_SKIP}") from None
            transaction.remove_empty(record.new_folders)
            return record.title

    def last_applied(self) -> int:
        """When the last change that can be undone was applied, in nanoseconds; 0 if there is none."""
        records = self._undo_records()
        return int(records[-1].stem) if records else 0

    def last_in_place(self) -> int:
        """Like `last_applied`, but it reads the files, and passes over what is no longer in them."""
        records = self._up_to_last_in_place()
        return int(records[-1].stem) if records else 0

    def _up_to_last_in_place(self) -> list[Path]:
        records = self._undo_records()
        while records and not self._left_to_undo(records):
            records.pop()
        return records

    def _left_to_undo(self, records: list[Path]) -> Draft:
        """Of the last of `records`. In an editor it is no conflict that earlier ones have been undone under it."""
        own = storage.load(records[-1], _Undo, _VERSION).reversals
        files = rewinding(self.workspace, own)
        conflicts = [path for path, file in files.items() if file.has_conflict]
        if self.editor and conflicts:
            earlier = [each for path in records[:-1] for each in storage.load(path, _Undo, _VERSION).reversals]
            for path in conflicts:
                last, rest = ([each[str(path)] for each in part[::-1] if str(path) in each] for part in (own, earlier))
                if all(were_taken(last + rest, files[path].base)[: len(last)]):
                    del files[path]
        return files

    async def _accept(
        self, proposal: Proposal, hunks: Collection[str] | None, editor: Editor | None, *, more_to_come: bool = False
    ) -> None:
        view = proposal.view(self.workspace)

        def bookkeeping(done: Applied, left: Draft) -> list[Write]:
            back = {str(path): file for path, file in done.back.items()}
            rest = proposal.with_draft(left)
            sliced = more_to_come or (proposal.applied and rest.files)
            rest = replace(rest, applied=(*proposal.applied, back) if sliced else ())
            writes = [state_write(self.proposals.path(proposal.id), self.proposals.encoded(rest))]
            return [*writes, self._undo_write(proposal, back, done.new_folders)] if back else writes

        try:
            await apply(view, editor, chosen_hunks(view.draft, hunks), proposal.title, bookkeeping)
        except Conflict as cause:
            raise Refusal(
                f"{cause}, which conflicts. Nothing was applied. Take that back, or reject the hunk."
            ) from None
        for old in self._undo_records()[:-_UNDO_DEPTH]:
            old.unlink()

    def _undo_write(self, proposal: Proposal, back: Reversal, new_folders: list[str]) -> Write:
        """A slice joins the record of the slice before it, so that one undo takes back the task."""
        for path in self._undo_records()[-1:] if proposal.applied else ():
            last = storage.load(path, _Undo, _VERSION)
            if any(earlier in last.reversals for earlier in proposal.applied):
                joined = _Undo(last.title, [*last.reversals, back], last.new_folders + new_folders)
                return state_write(path, storage.encode(joined, _VERSION))
        record = _Undo(proposal.title, [back], new_folders)
        return state_write(self._undo_folder / f"{time.time_ns()}.json", storage.encode(record, _VERSION))

    def _undo_records(self) -> list[Path]:
        return sorted(self._undo_folder.glob("*.json"))

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        lock = filelock.AsyncFileLock(storage.private_folder(self.workspace.state) / "apply.lock", mode=0o600)
        async with self._turn:
            try:
                await lock.acquire(timeout=_LOCK_SECONDS)
            except filelock.Timeout:
                raise AgentError("Another lsp-agent is applying a change here. Try again when it is done.") from None
            try:
                transaction.roll_back(self._log)
                yield
            finally:
                await lock.release()
