"""Fixes errors in notebooks. They are placed in the JSON, but their fix is asked for, and judged, as code."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.agent.region import Region
from lsp_agent.agent.task import Task
from lsp_agent.checks.checker import Checker
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.python.notebooks import Script, is_notebook
from lsp_agent.fixing.quick_fix import fix_task, objection_to
from lsp_agent.text.lines import split_lines
from lsp_agent.text.notebook import replace_cell
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

_WAS_MAGIC = re.compile(r"^[ \t]*In +$", re.MULTILINE)


def by_cell(path: Path, text: str, errors: Sequence[Diagnostic]) -> Iterator[tuple[Region, list[Diagnostic]]]:
    """Groups a notebook's errors by cell, each group with its rows in the JSON."""
    script = Script(text)
    in_order = sorted(errors, key=lambda error: (error.row, error.column))
    for _, group in groupby(in_order, lambda error: script.spot(error.row, error.column).number):
        own = list(group)
        yield Region(path, text, range(own[0].row, own[-1].row + 1)), own


def fix_cell(workspace: Workspace, region: Region, errors: Sequence[Diagnostic]) -> Task:
    """Makes the quick action that fixes `errors`, which are all in one cell."""
    script = Script(region.text)
    spots = {error: script.spot(error.row, error.column) for error in errors}
    number, cell, *_ = spots[errors[0]]
    code = Region(region.path, cell.source, range(len(split_lines(cell.source))))
    inside = [error._replace(row=spot.row_in_cell) for error, spot in spots.items()]

    def objection(view: View, verdict: Verdict) -> str | None:
        return objection_to(*as_code(view.files(), errors), unfixed=not verdict.fixed)

    def in_notebook(task: Task) -> Task:
        def reading(reply: str) -> str | None:
            source = (task.reading or code.after)(reply)
            return None if source is None else replace_cell(region.text, number, source)

        async def simplified(checker: Checker) -> Task:
            assert task.for_small_model
            return in_notebook(await task.for_small_model(checker))

        simpler = simplified if task.for_small_model else None
        return replace(task, quick=region, reading=reading, objection=objection, for_small_model=simpler)

    return in_notebook(fix_task(workspace, code, inside, ours=True))


def as_code(files: Draft, errors: Sequence[Diagnostic]) -> tuple[Draft, Sequence[Diagnostic]]:
    """Replaces each notebook in a draft by its code, and moves its errors to suit.

    Raises `Refusal` if a notebook is damaged.
    """
    files = dict(files)
    for path in filter(is_notebook, list(files)):
        old, new = (Script(text or "") for text in (files[path].base, files[path].text))
        files[path] = FileDraft.between(path, *(_WAS_MAGIC.sub("", script.text) for script in (old, new)))
        errors = [e._replace(row=old.spot(e.row, e.column).row_in_script) if e.path == path else e for e in errors]
    return files, errors
