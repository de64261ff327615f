"""Makes chosen hunks real: through the editor in open files, and on disk in the rest, which no editor would confirm."""

import asyncio
import os
from collections.abc import Callable, Collection
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.errors import AgentError, Refusal
from lsp_agent.text.lines import to_lf
from lsp_agent.workspace.disk.entries import read_attributes, read_entry
from lsp_agent.workspace.disk.files import require_writable
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.editor import Applied, Editor
from lsp_agent.workspace.review import transaction
from lsp_agent.workspace.review.transaction import Write
from lsp_agent.workspace.view import View, require_replaceable
from lsp_agent.workspace.workspace import Workspace, is_saved

# Given what was applied and what is left, says how our own files change in the same transaction.
Bookkeeping = Callable[[Applied, Draft], list[Write]]


class Conflict(Refusal):
    """A hunk overlaps a later change. The message is the cause alone: the remedy depends on what was applied."""


def transaction_log(workspace: Workspace) -> Path:
    """Returns where a write in progress is logged."""
    return workspace.state / "transaction.json"


async def apply(
    view: View,
    editor: Editor | None,
    ids: set[str],
    label: str,
    bookkeeping: Bookkeeping,
) -> None:
    """Applies the hunks `ids` of the view's draft. The caller holds the workspace's lock."""
    await view.workspace.fetch_buffers(view.draft, to_apply=True)
    workspace, buffers, files = view.workspace, view.workspace.buffers, view.files()
    wanted = {path: part for path, file in files.items() if (part := file.only(ids)).hunks}
    for path, file in wanted.items():
        _require_applicable(workspace.name(path), path, file)
        if file.deletes and path in buffers and not file.whole:
            _require_nothing_newer(workspace.name(path), path, buffers[path], editor)
    in_editor: Draft = {}
    on_disk: Draft = {}
    for path, file in wanted.items():
        if editor and path in buffers and file.changes and not file.whole and editor.can_edit(path, file):
            in_editor[path] = file.without_mode()
            file = file.without({hunk.id for hunk in in_editor[path].hunks})
        if file.hunks:
            on_disk[path] = file
    writes = [_disk_write(workspace.name(path), path, file) for path, file in on_disk.items()]
    lost = {path: _what_undo_restores(path, file) for path, file in wanted.items() if file.deletes or file.form}

    def write(done: Draft, left: Draft, writes: list[Write]) -> Applied:
        back = {path: replace(file.reversed(), **lost.get(path, {})) for path, file in done.items()}
        applied = Applied(workspace, label, done, back, set(in_editor), transaction.missing_folders(done))
        transaction.commit(transaction_log(workspace), writes + bookkeeping(applied, left))
        return applied

    async def commit(done: Draft, landed: set[str], writes: list[Write]) -> Applied:
        left = {path: _left(file, files.get(path), landed) for path, file in view.draft.items()}
        writing = asyncio.ensure_future(asyncio.to_thread(write, done, left, writes))
        try:  # a cancelled task must not release the lock while the thread still writes
            return await asyncio.shield(writing)
        finally:
            await asyncio.wait([writing])

    rewritten = {path: file for path, file in on_disk.items() if file.changes or file.whole}
    in_sight = editor if in_editor or not workspace.origin else None  # a worktree's closed files are not the user's
    seen = await editor.edit(in_editor, label) if editor and in_editor else {}
    done = {path: part for path, file in in_editor.items() if (part := _landed(file, seen[path])).hunks}
    try:
        if skipped := [workspace.name(path) for path, file in in_editor.items() if done.get(path) != file]:
            raise Refusal(f"The editor did not apply all of the edit to {', '.join(skipped)}. The rest is pending.")
        if in_sight and rewritten:
            await in_sight.expect_writes(rewritten)
        applied = await commit(wanted, ids, writes)
    except (AgentError, OSError):
        if done:  # what the editor did apply can still be undone
            await commit(done, {hunk.id for file in done.values() for hunk in file.hunks}, [])
        raise
    for path, file in wanted.items():
        if file.deletes or path in rewritten:  # a buffer that the editor still has is out of date
            buffers.pop(path, None)
    if in_sight:
        in_sight.applied(applied)


def chosen_hunks(draft: Draft, hunks: Collection[str] | None) -> set[str]:
    """Returns the ids asked for, or all. The two halves of a move go together, and so does a chain of moves."""
    known = {hunk.id for file in draft.values() for hunk in file.hunks}
    ids = known if hunks is None else set(hunks)
    if unknown := ids - known:
        raise AgentError(f"There is no pending hunk {', '.join(sorted(unknown))}. It was reviewed or redone.")
    moves = [
        {hunk.id for hunk in (*file.hunks, *source.hunks)}
        for file in draft.values()
        if file.moved_from and (source := draft.get(Path(file.moved_from)))
    ]
    while joined := [move for move in moves if move & ids and not move <= ids]:
        ids = ids.union(*joined)
    return ids


def _require_applicable(name: str, path: Path, file: FileDraft) -> None:
    if conflict := next((hunk for hunk in file.hunks if hunk.conflict), None):
        if file.base is None and not os.path.lexists(path):
            raise Conflict(f"{name} is gone")
        raise Conflict(f"{name}:{conflict.start + 1} was changed meanwhile")
    place = path.parent if file.whole else path
    if Path(os.path.realpath(place)) != place:
        raise Refusal(f"{name} now leads elsewhere through a symlink. Nothing was applied.")
    if file.whole or file.mode:
        require_replaceable(path)
    else:
        require_writable(path)


def _require_nothing_newer(name: str, path: Path, buffer: str, editor: Editor | None) -> None:
    """Refuses to remove a file that differs on disk from its buffer.

    Another program may have saved text that the editor has not loaded, and that undo could not bring back.
    """
    if path.exists() and not is_saved(path, buffer) and not (editor and editor.has_loaded(path)):
        raise Refusal(f"{name} differs on disk, so it was not removed. Reload or save it, and try again.")


def _disk_write(name: str, path: Path, file: FileDraft) -> Write:
    before = read_entry(path)
    file = file.over_entry(before)  # the unsaved changes of a client that cannot make this edit stay unsaved
    if file.has_conflict:
        raise Refusal(f"{name} has unsaved changes, and the editor cannot make this edit. Save it, and try again.")
    attributes = file.attributes or read_attributes(Path(file.moved_from or path))
    return Write.of(path, before, file.outcome(before) if file.hunks else before, attributes)


def _what_undo_restores(path: Path, file: FileDraft) -> dict[str, object]:
    """The fields for the way back, where a file's form and attributes go with its text."""
    entry = read_entry(path)
    form = entry.decoded[1] if entry and entry.decoded else file.form
    return {"form": form, "attributes": read_attributes(path)}


def _left(stored: FileDraft, current: FileDraft | None, landed: set[str]) -> FileDraft:
    """What remains of a file's draft. It stays on its own base, with the hunks that landed now part of that."""
    if not any(hunk.id in landed for hunk in stored.hunks):
        return stored
    if stored.has_conflict:  # its base does not have those hunks' lines
        return (current or stored.only(())).after(landed)
    return stored.after(landed)


def _landed(file: FileDraft, seen: str | None) -> FileDraft:
    """The part of `file` that the text `seen` shows to have been applied."""
    if seen is not None and file.text is not None and to_lf(seen) == to_lf(file.text):
        return file
    return file.without({hunk.id for hunk in file.over(seen).hunks})
