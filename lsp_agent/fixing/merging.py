"""Adds a fix to those that are kept already. Each was made against the files as they were."""

import re
from itertools import groupby, pairwise

from lsp_agent.errors import Refusal
from lsp_agent.text.diffs.diff import Change, apply_changes
from lsp_agent.text.lines import bare, ending
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.view import Stage

_IMPORTS_NAMES = re.compile(r"from [\w.]+ import [\w, ]+")


def merge(stage: Stage, fix: Draft) -> None:
    """Adds `fix` to the staged draft. Raises `Refusal` if it overlaps another or deletes a file.

    Unlike typing, two fixes may add lines at one place, such as imports. The check says whether the result is sound.
    """
    for path, file in fix.items():
        file = file.over(stage.live(path))
        earlier = stage.draft[path].over(file.base).changes if path in stage.draft else []
        both = sorted(dict.fromkeys([*earlier, *file.changes]), key=_span)
        changes = [change for _, rivals in groupby(both, _span) for change in _imports_joined(list(rivals))]
        if file.deletes:
            raise Refusal("the change deletes a file")
        if file.has_conflict or any(a.end > b.start for a, b in pairwise(changes)):
            raise Refusal("the change overlaps another")
        stage.write(path, "".join(apply_changes(file.lines, changes)))


def _span(change: Change) -> tuple[int, int]:
    return change.start, change.end


def _imports_joined(rivals: list[Change]) -> list[Change]:
    """Changes that each add names to the end of one Python import become one."""
    first, old = rivals[0], bare("".join(rivals[0].old))
    lines = [bare("".join(change.new)) for change in rivals]
    if not all(line.startswith(f"{old}, ") and _IMPORTS_NAMES.fullmatch(line) for line in lines):
        return rivals
    parts = dict.fromkeys(part for line in lines for part in line.split(", "))
    return [Change(first.start, first.old, (", ".join(parts) + ending(first.new[0]),))]
