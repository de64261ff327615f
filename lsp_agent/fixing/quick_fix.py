"""The quick action that asks a model to fix the errors in one region."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from lsp_agent.agent.prompting.prompts import ONE_BLOCK
from lsp_agent.agent.region import Region
from lsp_agent.agent.task import Task, title_of
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.errors import Refusal
from lsp_agent.fixing.silencing import silencing
from lsp_agent.fixing.small_model import simplified
from lsp_agent.text.lines import split_lines
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace


def fix_task(
    workspace: Workspace, region: Region, errors: Sequence[Diagnostic], *, ours: bool, refines: bool = False
) -> Task:
    """Makes the quick action that fixes `errors`.

    `ours` says that our own checkers reported the errors, and so can tell when they are gone. `refines` says that
    the region's text has a pending change in it, which is not the fix's to answer for.
    """
    lines = split_lines(region.text)
    listed = []
    for error in errors:
        for note in error.related:
            if workspace.root_of(note.path) and not (note.path == region.path and note.row in region.rows):
                with suppress(Refusal, OSError, IndexError):
                    declared = split_lines(workspace.read(note.path) or "")[note.row].strip()
                    listed.append(f"{note.message} ({workspace.name(note.path)}): `{declared}`")
        line = "".join(lines[error.row : error.row + 1]).strip()
        listed.append(f"This line is wrong: `{line}`\n{error.message}")

    def objection(view: View, verdict: Verdict) -> str | None:
        fix = view.files()
        if refines:
            fix = {region.path: FileDraft.between(region.path, region.text, view.find(region.path))}
        return objection_to(fix, errors, unfixed=ours and not verdict.fixed)

    facts = f"{region.quoted(workspace.name(region.path))}\n\n" + "\n".join(dict.fromkeys(listed))
    title = title_of(f"Fix: {errors[0].message}")
    task = Task(f"{facts}\n\nFix the code. {ONE_BLOCK}", title, quick=region, objection=objection)
    return replace(task, for_small_model=partial(simplified, task, facts, errors))


def objection_to(fix: Draft, errors: Sequence[Diagnostic], *, unfixed: bool) -> str | None:
    """Returns why a fix is not good enough, for the model to read, or None."""
    return silencing(fix, errors) or ("The error is still there. Fix its cause." if unfixed else None)
