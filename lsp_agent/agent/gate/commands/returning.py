"""Brings what commands changed in a shadow into the draft, as edits that the permissions decide."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import NotAllowed, Refusal, explain
from lsp_agent.models.messages import Notice
from lsp_agent.shadow.contents.changes import Change, Changes
from lsp_agent.shadow.contents.limits import MOST_NAMED
from lsp_agent.workspace.view import Stage

# What becomes of a change that an edit would need a yes for.
Protected = Literal["ask", "allow", "drop"]
_TOOL = "Edit"  # whose rules hold
_NO_SWAP = "a draft cannot replace a folder with a file or a link, nor a link with a folder"


async def bring_back(
    turn: Turn, changes: Changes, protected: Protected = "ask", *, for_model: bool = True
) -> list[str]:
    """Merges `changes` into the turn's draft. Returns sentences that say what became of them."""
    if changes.too_many:
        return [f"All that it changed was thrown away, and the draft is as it was, because {changes.too_many}."]
    dropped = changes.dropped | dict.fromkeys(_in_swapped_folders(changes.files), _NO_SWAP)
    allowed = await _permitted(turn, changes.files, dropped, protected) if changes.files else []
    merged, conflicts = await turn.view.edit(lambda stage: _merge(stage, allowed, dropped)) if allowed else ([], [])
    if allowed:
        turn.draft.save()
    by_reason = defaultdict(list)
    for path, reason in dropped.items():
        by_reason[reason.removesuffix(".")].append(path)
    notes = [f"Changed in the draft: {_listed(turn, merged)}."] if merged and for_model else []
    if conflicts:
        notes.append(f"These changes conflict with newer ones, which were kept: {_listed(turn, conflicts)}.")
    for reason in list(by_reason)[:MOST_NAMED]:
        notes.append(f"The change to {_listed(turn, by_reason[reason])} was undone: {reason}.")
    if changes.ignored:
        note = f"Ignored by git, so changed in the shadow alone: {_listed(turn, changes.ignored)}."
        notes.append(f"{note} Only commands see that. To keep it, use `outside`." if for_model else note)
        if for_model:  # the user may be waiting for that very file
            turn.frontend.emit(Notice(note))
    if changes.beside:
        names = _listed(turn, changes.beside)
        notes.append(f"Outside the workspace, so written in the shadow alone: {names}. Use an absolute path instead.")
    if changes.git:
        remedy = " To make them for real, run it with `outside`." if for_model else ""
        notes.append(f"Its changes to .git were undone.{remedy}")
    return notes


def _in_swapped_folders(files: Sequence[Change]) -> list[Path]:
    """Returns all parts of each swap of a folder and a file or a link. Half of one would only delete."""
    paths = [change.path for change in files]
    both = {folder for path in paths for folder in path.parents}.intersection(paths)
    swapped = {path for path in both if path.is_dir() or path.is_symlink()}
    return [path for path in paths if not swapped.isdisjoint((path, *path.parents))] if swapped else []


async def _permitted(
    turn: Turn, files: Sequence[Change], dropped: dict[Path, str], protected: Protected
) -> list[Change]:
    """Returns the changes that may join the draft, and adds the others to `dropped`. It asks at most once."""
    consent, workspace = Consent(turn), turn.view.workspace
    asking = []

    def sort_out() -> None:
        for path, _, _ in files:
            decision = consent.decide(_TOOL, Effects(edits=[str(path)]))
            if decision.outcome == "deny" or (decision.outcome == "ask" and protected == "drop"):
                dropped[path] = decision.reason
            elif decision.outcome == "ask" and protected == "ask":
                asking.append(path)

    await asyncio.to_thread(sort_out)
    if asking:
        effects = Effects(", ".join(map(workspace.name, asking)), edits=list(map(str, asking)))
        try:
            await consent.permit(_TOOL, effects)
        except NotAllowed as refusal:
            dropped |= dict.fromkeys(asking, refusal.reason)
    return [change for change in files if change.path not in dropped]


def _merge(stage: Stage, files: Sequence[Change], dropped: dict[Path, str]) -> tuple[list[Path], list[Path]]:
    """Returns the files that were merged, and those that conflict."""
    merged: list[Path] = []
    conflicts: list[Path] = []
    for change in sorted(files, key=lambda change: change.after is not None):  # deletions make room
        try:
            (merged if stage.merge(*change) else conflicts).append(change.path)
        except (Refusal, OSError) as error:
            dropped[change.path] = explain(error)
    return merged, conflicts


def _listed(turn: Turn, paths: Iterable[Path]) -> str:
    names = sorted(map(turn.view.workspace.name, paths))
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
