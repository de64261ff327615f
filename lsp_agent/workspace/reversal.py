"""All that a task has changed in the real files, over any number of steps, as one draft that takes it back."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.workspace.disk.entries import Entry
from lsp_agent.workspace.disk.files import Form
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

_USUAL_MODE = 0o644


class Step(msgspec.Struct, frozen=True):
    """One change to the real files: an accept, or what a command did."""

    back: Draft  # takes it back
    new_folders: Iterable[str] = ()
    irreversible: dict[str, str] = {}  # paths that `back` lacks, each with the reason
    ignored: Draft = {}  # takes back its changes to ignored files, which no diff, verdict or patch shows
    possible_saves: Draft = {}  # takes back changes that may be the user's, and not the command's

    def __bool__(self) -> bool:
        return bool(self.back or self.irreversible or self.ignored or self.possible_saves)

    def setting_aside(self, saves: Collection[Path]) -> "Step":
        """Returns the same step, with these files among its `possible_saves`."""
        return replace(
            self,
            back={path: file for path, file in self.back.items() if path not in saves},
            ignored={path: file for path, file in self.ignored.items() if path not in saves},
            possible_saves={path: file for path, file in (self.ignored | self.back).items() if path in saves},
        )


class Reversal(msgspec.Struct, frozen=True):
    """Takes back a task's steps together. It holds each file once, however many steps changed it."""

    id: str = msgspec.field(default_factory=lambda: os.urandom(6).hex())  # shared by a proposal and its undo record
    files: dict[str, FileDraft] = {}
    new_folders: tuple[str, ...] = ()
    irreversible: dict[str, str] = {}
    reviewed: bool = False  # the user accepted a part of the task, so rejecting the rest leaves it
    ignored: dict[str, FileDraft] = {}  # like `files`, for ignored ones. Only an undo record holds them.
    # Changes that the user may have saved while a command ran. An undo record keeps them out of `files`.
    possible_saves: dict[str, FileDraft] = {}

    def view(self, workspace: Workspace) -> View:
        """Returns the files as they would be without the task. What was typed since is kept, or is a conflict."""
        return View(workspace, {Path(name): file for name, file in self.files.items()})

    def then(self, step: Step) -> "Reversal":
        """Returns the reversal that takes back `step` too. Typing between the steps is no part of it."""
        files, ignored, irreversible = dict(self.files), dict(self.ignored), self.irreversible | step.irreversible
        for path, back in (step.ignored | step.back).items():
            name = str(path)
            group = files if path in step.back or name in files else ignored
            if earlier := files.pop(name, None) or ignored.pop(name, None):
                back, is_complete = _joined(path, earlier, back)
                if not is_complete:
                    irreversible[name] = "you changed some of the same lines while the task ran"
            if back.hunks:
                group[name] = back
        new_folders = tuple(dict.fromkeys([*self.new_folders, *step.new_folders]))
        joined = replace(self, files=files, new_folders=new_folders, irreversible=irreversible, ignored=ignored)
        return joined._with_possible_saves(step.possible_saves)

    def _with_possible_saves(self, new: Draft) -> "Reversal":
        """Adds them. Where one rewrites the task's own lines, the two can only be taken back together."""
        files, saves = dict(self.files), dict(self.possible_saves)
        for path, back in new.items():
            name = str(path)
            own = files.get(name)
            overlaps = own and not (_edits_text(own) and _edits_text(back) and not own.over(back.base).has_conflict)
            for earlier in filter(None, [saves.get(name), files.pop(name) if overlaps else None]):
                back, _ = _joined(path, earlier, back)
            saves[name] = back
        return replace(self, files=files, possible_saves=saves)

    def as_step(self) -> Step:
        """Returns the one step that this takes back, which has no `possible_saves`."""
        back, ignored = ({Path(name): file for name, file in each.items()} for each in (self.files, self.ignored))
        return Step(back, self.new_folders, self.irreversible, ignored)

    def with_ignored_files(self, workspace: Workspace) -> "Reversal":
        """Returns this reversal with its ignored files among the others, ready to apply.

        Running programs write to such files, and that must not block an undo. So where one has changed again or is
        in use, it stays, and its earlier content is saved where the user can get it.
        """
        files, left = dict(self.files), dict(self.irreversible)
        for path, file in View(workspace, self.as_step().ignored).files().items():
            stored = self.ignored[str(path)]
            if not (file.has_conflict or _is_open_database(path)):
                files[str(path)] = stored
            elif earlier := stored.outcome(None):
                copy = workspace.state / "earlier" / storage.digest(self.id, path) / path.name
                storage.write_private(copy, earlier.data)
                left[str(path)] = f"it has changed again or is in use. What it held before is in {copy}"
        return replace(self, files=files, irreversible=left, ignored={})

    def with_draft(self, draft: Draft) -> "Reversal":
        """Returns this reversal with only `draft` left to take back."""
        return replace(self, files={str(path): file for path, file in draft.items() if file.hunks})


def whole_change(view: View, applied: Reversal | None) -> View:
    """Returns what a task has applied and its pending draft together, against the files as they would be without
    either.
    """
    if not (applied and applied.files):
        return view
    draft = view.files()
    for path, back in applied.view(view.workspace).files().items():
        if back.has_conflict:
            back = applied.files[str(path)]
        file = _forward(path, back, draft.get(path), view)
        draft[path] = _Settled(*msgspec.structs.astuple(file))
    return View(view.workspace, draft)


class _Settled(FileDraft, frozen=True):
    """A file's draft that does not follow the live text, since its base is an earlier one on purpose."""

    def over(self, live: str | None) -> FileDraft:
        return self

    def over_entry(self, live: Entry | None) -> FileDraft:
        return self

    def over_mode(self, live: int | None) -> FileDraft:
        return self


def _is_open_database(path: Path) -> bool:
    """Whether SQLite has a journal beside this file, or it is one. Replacing either would corrupt the database."""
    database = re.sub(r"-(?:wal|shm|journal)$", "", str(path))
    return any(os.path.exists(database + ending) for ending in ("-wal", "-journal"))


def _forward(path: Path, back: FileDraft, pending: FileDraft | None, view: View) -> FileDraft:
    """From what `back` would restore to what the view holds."""
    if pending is None:
        return back.reversed() if _edits_text(back) else replace(back.reversed(), form=back.form)
    if _edits_text(back) and _edits_text(pending):
        return _with_modes(path, FileDraft.between(path, back.text, pending.text), back.reversed(), pending)
    try:
        return FileDraft.between_entries(path, back.outcome(view.workspace.entry(path)), view.entry(path))
    except (Refusal, OSError):  # no longer a file that we can read
        return pending


def _joined(path: Path, earlier: FileDraft, last: FileDraft) -> tuple[FileDraft, bool]:
    """Two reversals of one file as one, and whether all of the earlier one is in it."""
    if _edits_text(last) and not earlier.whole:
        rest = earlier.over(last.text)
        file = replace(FileDraft.between(path, last.base, rest.text), form=earlier.form or last.form)
        if not file.deletes:
            file = _with_modes(path, file, last, earlier)
        elif last.mode:  # the form of a file that is to be deleted is the one that it has now
            file = replace(file, form=replace(file.form or Form(), mode=last.mode.before))
        return replace(file, attributes=earlier.attributes), not rest.has_conflict
    now = _entry_under(last, earlier)
    between = last.outcome(now)
    rest = earlier.over_entry(between)
    file = FileDraft.between_entries(path, now, rest.outcome(between) if rest.hunks else between)
    return replace(file, attributes=earlier.attributes or last.attributes), not rest.has_conflict


def _entry_under(last: FileDraft, earlier: FileDraft) -> Entry | None:
    """What the path holds after the step that `last` takes back."""
    if last.whole:
        return last.whole.before
    if last.base is None:
        return None
    known = earlier.whole.before if earlier.whole else None
    form = last.form or (known.decoded[1] if known and known.decoded else Form())
    mode = last.mode.before if last.mode else form.mode
    return Entry.of_text(last.base, replace(form, mode=_USUAL_MODE if mode is None else mode))


def _edits_text(file: FileDraft) -> bool:
    return not file.whole and file.base is not None and file.text is not None


def _with_modes(path: Path, file: FileDraft, *steps: FileDraft) -> FileDraft:
    """`file`, with the change of mode that these steps add up to."""
    modes = [step.mode for step in steps if step.mode]
    return file.with_mode(path, modes[0].before, modes[-1].after) if modes else file
