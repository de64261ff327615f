"""Reads proposals and undo records of version 1, which held a task's steps one by one."""

from pathlib import Path
from typing import Any

import msgspec

from lsp_agent import storage
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.reversal import Reversal, Step


def upgrade_proposal(stored: dict[str, Any]) -> dict[str, Any]:
    """Returns a proposal of version 1, in today's shape."""
    steps = stored.get("applied")
    return {**stored, "applied": _reversal(steps, []) if steps else None}


def upgrade_undo_record(stored: dict[str, Any]) -> dict[str, Any]:
    """Returns an undo record of version 1, in today's shape."""
    return {"title": stored["title"], "reversal": _reversal(stored["reversals"], stored["new_folders"])}


def _reversal(steps: list[Any], new_folders: list[str]) -> object:
    # Version 1 did not tell the user's accepts from the task's own, so a reject must leave them all.
    reversal = Reversal(storage.digest(steps[:1]), new_folders=tuple(new_folders), reviewed=True)
    for files in msgspec.convert(steps, list[dict[str, FileDraft]]):
        reversal = reversal.then(Step({Path(name): file for name, file in files.items()}))
    return msgspec.to_builtins(reversal)
