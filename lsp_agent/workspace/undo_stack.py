"""The stored records that take back each applied change."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.editor_history import were_taken
from lsp_agent.workspace.migration import upgrade_undo_record
from lsp_agent.workspace.reversal import Reversal, Step
from lsp_agent.workspace.transaction import Write, state_write
from lsp_agent.workspace.workspace import Workspace

_VERSION = 2
_DEPTH = 100


class UndoRecord(msgspec.Struct, frozen=True):
    """Takes back one accept, or all that one task applied."""

    title: str
    reversal: Reversal
    # An undo did not find it in the files. It is kept in case it comes back, as from a stash.
    dormant: bool = False
    conversation: str = ""  # the one whose change it takes back
    changed: int = 0  # when its last step was applied, in nanoseconds


class UndoStack:
    """A workspace's undo records. Each is a file, named by the time at which it was made."""

    def __init__(self, workspace: Workspace, name: str = "") -> None:
        self._workspace = workspace
        self._folder = workspace.state / "undo" / name

    def paths(self) -> list[Path]:
        """Returns the records' files, oldest first."""
        return sorted(self._folder.glob("*.json"))

    def load(self, path: Path) -> UndoRecord:
        """Returns the record in one of those files."""
        return storage.load(path, UndoRecord, _VERSION, upgrade_undo_record)

    def writing(self, path: Path, record: UndoRecord) -> Write:
        """Returns the write that stores `record`, or removes it if it has nothing left to do or to tell."""
        is_empty = not (record.reversal.files or record.reversal.irreversible)
        return state_write(path, None if is_empty else storage.encode(record, _VERSION))

    def adding(self, title: str, conversation: str, task: str, step: Step, *, is_first: bool) -> Write:
        """Returns the write that records `step`.

        It joins its task's record if that is the last, so one undo spans the task.
        """
        for path in [] if is_first else self.paths()[-1:]:
            last = self.load(path)
            if last.reversal.id == task and not last.dormant:
                return self.writing(path, replace(last, reversal=last.reversal.then(step), changed=time.time_ns()))
        record = UndoRecord(title, Reversal(task).then(step), conversation=conversation, changed=time.time_ns())
        return self.writing(self._folder / f"{time.time_ns()}.json", record)

    def applied_by(self, conversation: str, since: int = 0) -> Reversal:
        """Returns one reversal for all that a conversation has applied after that time, in nanoseconds."""
        steps = [
            record.reversal
            for _, record in self.records()
            if record.conversation == conversation and not record.dormant and record.changed >= since
        ]
        while steps and steps[-1].files and not steps[-1].view(self._workspace).files():
            steps.pop()  # the editor's own undo, or git, has taken it out
        whole = Reversal()
        for step in steps:
            whole = whole.then(Step(step.view(self._workspace).draft, step.new_folders, step.irreversible))
        return whole

    def records(self) -> Iterator[tuple[Path, UndoRecord]]:
        """Yields each record with its file, oldest first."""
        return ((path, self.load(path)) for path in self.paths())

    def changed_since(self, nanoseconds: int, *, but_for: Reversal | None) -> set[str]:
        """Returns the paths that other tasks and accepts have changed after that time."""
        changed: set[str] = set()
        for path in self.paths():
            with suppress(FileNotFoundError):  # it was undone just now
                if path.stat().st_mtime_ns >= nanoseconds:
                    reversal = self.load(path).reversal
                    changed.update(() if but_for and reversal.id == but_for.id else reversal.files)
        return changed

    def trim(self) -> None:
        """Removes the oldest records beyond the limit."""
        for old in self.paths()[:-_DEPTH]:
            old.unlink()

    def next_to_undo(self, *, in_editor: bool) -> tuple[Path, UndoRecord, Draft] | None:
        """Returns the last record that applies, with the part of its draft that the files still need.

        A dormant record that is not in the files is passed over. In an editor any such record is, since the editor's
        own undo may have taken it out.
        """
        paths = self.paths()
        while paths:
            path = paths.pop()
            record = self.load(path)
            files = record.reversal.view(self._workspace).files()
            if record.dormant:
                files = {name: file for name, file in files.items() if not file.has_conflict}
            elif in_editor:
                files = self._without_undone(files, record, paths)
            if files or not record.reversal.files or not (in_editor or record.dormant):
                return path, record, files
        return None

    def _without_undone(self, files: Draft, record: UndoRecord, earlier: list[Path]) -> Draft:
        """Leaves out a file that only conflicts because the editor undid earlier changes to it too."""
        conflicts = [path for path, file in files.items() if file.has_conflict]
        if not conflicts:
            return files
        reversals = [record.reversal, *(self.load(path).reversal for path in reversed(earlier))]
        undone = set()
        for path in conflicts:
            steps = [each.files[str(path)] for each in reversals if str(path) in each.files]
            if were_taken(steps, files[path].base)[0]:
                undone.add(path)
        return {path: file for path, file in files.items() if path not in undone}
