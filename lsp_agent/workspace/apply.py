"""Makes chosen hunks real: through the editor in open files, and on disk in the rest, which no editor would confirm."""

import asyncio
import os
from collections.abc import Callable, Collection
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.errors import AgentError, Refusal
from lsp_agent.text.lines import to_lf
from lsp_agent.workspace import transaction
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.editor import Applied, Editor
from lsp_agent.workspace.files import Form, read_text, require_writable
from lsp_agent.workspace.transaction import Write
from lsp_agent.workspace.workspace import Workspace

# Given what was applied and what is left, says how our own files change in the same transaction.
Bookkeeping = Callable[[Applied, Draft], list[Write]]


class Conflict(Refusal):
    """The message is the cause alone: the remedy depends on what was being applied."""


def transaction_log(workspace: Workspace) -> Path:
    return workspace.state / "transaction.json"


async def apply(
    workspace: Workspace, editor: Editor | None, files: Draft, ids: set[str], label: str, bookkeeping: Bookkeeping
) -> None:
    """The caller holds the workspace's lock."""
    wanted = {path: part for path, file in files.items() if (part := file.only(ids)).hunks}
    for path, file in wanted.items():
        _require_applicable(workspace.name(path), path, file)
    buffers = workspace.buffers
    in_editor = {
        path: file for path, file in wanted.items() if editor and path in buffers and editor.can_edit(path, file)
    }
    on_disk = {path: file for path, file in wanted.items() if path not in in_editor}
    writes = [_disk_write(workspace.name(path), path, file) for path, file in on_disk.items()]
    # Where the form on disk goes with the text, undo has to bring it back.
    lost = (path for path, file in wanted.items() if file.deletes or file.form)
    forms = {path: found[1] for path in lost if (found := read_text(path))}

    def write(done: Draft, left: Draft, writes: list[Write]) -> Applied:
        back = {path: replace(file.reversed(), form=forms.get(path)) for path, file in done.items()}
        applied = Applied(workspace, label, done, back, set(in_editor), transaction.missing_folders(done))
        transaction.commit(transaction_log(workspace), writes + bookkeeping(applied, left))
        return applied

    async def commit(done: Draft, writes: list[Write]) -> Applied:
        landed = {hunk.id for file in done.values() for hunk in file.hunks}
        left = {path: file.after(landed) if path in done else file for path, file in files.items()}
        writing = asyncio.ensure_future(asyncio.to_thread(write, done, left, writes))
        try:  # a cancelled task must not release the lock while the thread still writes
            return await asyncio.shield(writing)
        finally:
            await asyncio.wait([writing])

    in_sight = editor if in_editor or not workspace.origin else None  # a worktree's closed files are not the user's
    seen = await editor.edit(in_editor, label) if editor and in_editor else {}
    done = {path: part for path, file in in_editor.items() if (part := _landed(file, seen[path])).hunks}
    try:
        if skipped := [workspace.name(path) for path, file in in_editor.items() if done.get(path) != file]:
            raise Refusal(f"The editor did not apply all of the edit to {', '.join(skipped)}. The rest is pending.")
        if in_sight and on_disk:
            await in_sight.expect_writes(on_disk)
        applied = await commit({**done, **on_disk}, writes)
    except (AgentError, OSError):
        if done:  # what the editor did apply can still be undone
            await commit(done, [])
        raise
    for path, file in wanted.items():
        if file.deletes or path in on_disk:  # a buffer that the editor still has is out of date
            buffers.pop(path, None)
    if in_sight:
        in_sight.applied(applied)


def chosen_hunks(draft: Draft, hunks: Collection[str] | None) -> set[str]:
    """The ids asked for, or all. The two halves of a move go together, and so does a chain of moves."""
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
        raise Conflict(f"{name} is gone" if file.base is None else f"{name}:{conflict.start + 1} was changed meanwhile")
    if Path(os.path.realpath(path)) != path:
        raise Refusal(f"{name} now leads elsewhere through a symlink. Nothing was applied.")
    require_writable(path)


def _disk_write(name: str, path: Path, file: FileDraft) -> Write:
    text, form = read_text(path) or (None, Form())
    before = None if text is None else form.encode(text)
    file = file.over(text)  # the unsaved changes of a client that cannot make this edit stay unsaved
    if file.has_conflict:
        raise Refusal(f"{name} has unsaved changes, and the editor cannot make this edit. Save it, and try again.")
    form = file.form or form
    return Write(str(path), before, None if file.text is None else form.encode(file.text), form.mode)


def _landed(file: FileDraft, seen: str | None) -> FileDraft:
    """The part of `file` that the text `seen` shows to have been applied."""
    if seen is not None and file.text is not None and to_lf(seen) == to_lf(file.text):
        return file
    return file.without({hunk.id for hunk in file.over(seen).hunks})
