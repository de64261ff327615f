"""The stored records that take back each applied change."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.workspace.disk.entries import Stamp, stamp_at
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.migration import upgrade_undo_record
from lsp_agent.workspace.reversal import Reversal, Step
from lsp_agent.workspace.review.editor_history import were_taken
from lsp_agent.workspace.review.transaction import Write, state_write
from lsp_agent.workspace.workspace import Workspace

_VERSION = 2
_DEPTH = 100
_MOST_UNDONE = 10


class UndoRecord(msgspec.Struct, frozen=True):
    """Takes back one accept, or all that one task applied."""

    title: str
    reversal: Reversal
    # It was undone, or an undo did not find it in the files. It is kept in case it comes back, as from a stash.
    dormant: bool = False
    conversation: str = ""  # the one whose change it takes back
    changed: int = 0  # when its last step was applied, in nanoseconds
    undone: tuple[str, ...] = ()  # the hunks that an undo took out. The editor's own undo may bring them back.

    def in_place(self, workspace: Workspace) -> Draft:
        """Returns the part of its reversal that the files need now.

        What was undone counts only where all of it is back in a file, so a line that the user retypes stays theirs.
        """
        view = self.reversal.view(workspace)
        if not self.dormant:
            return view.files()
        found = {}
        for path, file in view.files().items():
            undone = {hunk.id for hunk in view.draft[path].hunks if hunk.id in self.undone}
            then, now = _surroundings(view.draft[path]), _surroundings(file)
            if any(now.get(id) != then.get(id, []) for id in undone):
                file = file.without(undone)
            if file.hunks and not file.has_conflict:
                found[path] = file
        return found


class UndoStack:
    """A workspace's undo records. Each is a file, named by the time at which it was made."""

    def __init__(self, workspace: Workspace, name: str = "") -> None:
        self._workspace = workspace
        self._folder = workspace.state / "undo" / name
        self._undone: dict[Path, tuple[Stamp | None, bool]] = {}

    def paths(self) -> list[Path]:
        """Returns the records' files, oldest first."""
        return sorted(self._folder.glob("*.json"))

    def load(self, path: Path) -> UndoRecord:
        """Returns the record in one of those files."""
        return storage.load(path, UndoRecord, _VERSION, upgrade_undo_record)

    def writing(self, path: Path, record: UndoRecord) -> Write:
        """Returns the write that stores `record`, or removes it if it has nothing left to do or to tell."""
        reversal = record.reversal
        if not (reversal.as_step() or reversal.possible_saves):
            return state_write(path, None)
        return state_write(path, storage.encode(record, _VERSION, compact=True))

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
        steps = []
        for _, record in self.records():
            if record.conversation == conversation and record.changed >= since:
                if not record.dormant:
                    steps.append(record.reversal)
                elif is_back := record.in_place(self._workspace):
                    steps.append(record.reversal.with_draft(is_back))
        while steps and steps[-1].files and not (steps[-1].ignored or steps[-1].view(self._workspace).files()):
            steps.pop()  # the editor's own undo, or git, has taken it out
        return _together(steps)

    def as_recorded(self, applied: Reversal) -> Reversal:
        """Returns a proposal's reversal as an undo has it: with ignored files, and with possible saves set aside."""
        recorded = _together(record.reversal for _, record in self.records() if record.reversal.id == applied.id)
        saves = recorded.possible_saves
        files = {name: file for name, file in applied.files.items() if name not in saves}
        files |= {name: file for name, file in recorded.files.items() if name in saves}
        return replace(applied, files=files, ignored=recorded.ignored, possible_saves=saves)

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
                    changed.update(() if but_for and reversal.id == but_for.id else reversal.files | reversal.ignored)
        return changed

    def trim(self) -> None:
        """Removes the oldest records beyond the limit."""
        for old in self.paths()[:-_DEPTH]:
            old.unlink()

    def trim_undone(self) -> None:
        """Removes all but the last few records of changes that were undone whole."""
        for old in list(filter(self._is_undone, self.paths()))[:-_MOST_UNDONE]:
            old.unlink()

    def last_applied(self) -> Path | None:
        """Returns the last record that has not been undone, or else one whose change has come back."""
        if found := next((path for path in reversed(self.paths()) if not self._is_undone(path)), None):
            return found
        came_back = self.next_to_undo(in_editor=True)
        return came_back[0] if came_back else None

    def after_undoing(self, path: Path, done: Draft) -> Iterator[Write]:
        """Yields the writes that make the later records dormant, once the record at `path` has been undone.

        A later change may rest on the lines that are now undone. Where the file would then seem to hold it, it is
        forgotten.
        """
        for later in (each for each in self.paths() if each > path):
            passed = self.load(later)
            files = {
                name: file
                for name, file in passed.reversal.files.items()
                if Path(name) not in done or not _seems_applied(file, done[Path(name)].text)
            }
            reversal = replace(passed.reversal, files=files, irreversible={})
            yield self.writing(later, replace(passed, reversal=reversal, dormant=True))

    def next_to_undo(self, *, in_editor: bool) -> tuple[Path, UndoRecord, Draft] | None:
        """Returns the last record that applies, with the part of its draft that the files still need.

        A dormant record that is not in the files is passed over. In an editor any such record is, since the editor's
        own undo may have taken it out.
        """
        paths = self.paths()
        while paths:
            path = paths.pop()
            record = self.load(path)
            files = record.in_place(self._workspace)
            if in_editor and not record.dormant:
                files = self._without_undone(files, record, paths)
            if files or record.reversal.ignored or not record.reversal.files or not (in_editor or record.dormant):
                return path, record, files
        return None

    def _is_undone(self, path: Path) -> bool:
        """Whether an undo took out all of a record. It is remembered, since editors ask at each move of the cursor."""
        stamp = stamp_at(path)
        if stamp and self._undone.get(path, (None, False))[0] != stamp:
            record = self.load(path)
            ids = {hunk.id for file in record.reversal.files.values() for hunk in file.hunks}
            if len(self._undone) > 2 * _DEPTH:
                self._undone.clear()
            self._undone[path] = stamp, bool(record.undone) and ids <= set(record.undone)
        return self._undone[path][1] if stamp else False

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


def _together(reversals: Iterable[Reversal]) -> Reversal:
    """Returns one reversal for several, which come oldest first."""
    whole = Reversal()
    for each in reversals:
        whole = replace(whole.then(each.as_step()), possible_saves=whole.possible_saves | each.possible_saves)
    return whole


def _surroundings(file: FileDraft) -> dict[str, list[list[str]]]:
    """Returns, for each hunk with no conflict, the nearest lines that are not blank above and below each change.

    Only changes that replace no text are listed: they fit anywhere, even beside their own lines that were edited since.
    """

    def nearest(rows: range) -> str:
        return next(filter(None, (file.lines[row].strip() for row in rows)), "")

    return {
        hunk.id: [
            [nearest(range(change.start - 1, -1, -1)), nearest(range(change.end, len(file.lines)))]
            for change in hunk.changes
            if not "".join(change.old).strip()
        ]
        for hunk in file.hunks
        if not hunk.conflict
    }


def _seems_applied(reversal: FileDraft, text: str | None) -> bool:
    return any(not hunk.conflict for hunk in reversal.over(text).hunks)
