"""Joins an earlier draft to a later one that changes the same lines."""

from pathlib import Path

from lsp_agent.text.diffs.diff import Change
from lsp_agent.workspace.draft import Draft, FileDraft, Hunk
from lsp_agent.workspace.view import Stage


def can_refine(later: Draft, earlier: Draft) -> bool:
    """Says whether two drafts change the same lines, and only the text of the files that they share.

    Both must be on the files as they are now.
    """
    shared = [(later[path], earlier[path]) for path in later.keys() & earlier.keys()]
    if not all(_changes_only_text(file) for pair in shared for file in pair):
        return False
    return any(len(_carried(old, new.text).changes) < len(old.changes) for new, old in shared)


def join(stage: Stage, earlier: Draft) -> dict[Path, list[Change]]:
    """Adds `earlier` to the staged draft, which wins where they overlap. Returns the earlier changes that lost."""
    replaced = {}
    for path, file in earlier.items():
        if path not in stage.draft:
            stage.draft[path] = file
            continue
        carried = _carried(file, stage.read(path))
        stage.write(path, carried.text or "")
        if lost := [file.changes[int(hunk.id)] for hunk in carried.hunks if hunk.conflict]:
            replaced[path] = lost
    return replaced


def _changes_only_text(file: FileDraft) -> bool:
    return not (file.whole or file.deletes or file.mode or file.moved_from or file.has_conflict)


def _carried(file: FileDraft, text: str | None) -> FileDraft:
    """Moves each of a file's changes onto `text` by itself, as a hunk whose id is its index."""
    hunks = tuple(Hunk(str(index), (change,)) for index, change in enumerate(file.changes))
    return FileDraft(file.base, hunks).over(text)
