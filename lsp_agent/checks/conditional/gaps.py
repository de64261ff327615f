"""Reports the edits, and the uses of changed names, in conditional code that a checker skipped."""

import asyncio
import re
from collections.abc import Collection
from pathlib import Path

from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.backends.runner import Runner, deadline
from lsp_agent.checks.conditional import c, python, rust
from lsp_agent.checks.conditional.places import Place, edited_places
from lsp_agent.checks.conditional.python_targets import systems_for
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job
from lsp_agent.checks.project.projects import is_header
from lsp_agent.checks.uses import Target, uses_in
from lsp_agent.workspace.verdict import Gap

_CONDITIONS = {"python": python.CONDITION, "rust": rust.CONDITION, "cpp": c.CONDITION}
_MOST_NAMED = 10
_WHY = "is for another platform or version, or for an option that is off"


class SkippedCode:
    """Looks at one change. `edited` are the files whose edits count, and `targets` are the changed definitions."""

    def __init__(self, change: Change, edited: Collection[Path], targets: list[Target], runner: Runner) -> None:
        self._change, self._edited, self._targets, self._runner = change, edited, targets, runner
        self._files = Files(change.workspace, change.drafted)
        self._rust_target: frozenset[str] = frozenset()

    async def gaps(self, job: Job, report: Report, paths: set[Path]) -> list[Gap]:
        """Returns the gaps in `paths`, which a job's checker has read. Raises `CheckerFailed`."""
        if not (condition := _CONDITIONS.get(job.spec.language)):
            return []
        gaps = []
        async with deadline(job, self._change.settings.check_timeout):
            for path, places in (await asyncio.to_thread(self._at_risk, paths, condition)).items():
                skipped = await self._skipped_rows(job, report, path, places)
                if place := next((place for place in places if any(map(place.is_in, skipped))), None):
                    gaps.append(_gap(place, self._change.name(path)))
                if len(gaps) == _MOST_NAMED:
                    break
        return gaps

    def _at_risk(self, paths: set[Path], condition: re.Pattern[str]) -> dict[Path, list[Place]]:
        """Returns the places that the change could break, in those of `paths` that have conditional code."""
        found, edited = {}, paths.intersection(self._edited)
        for path in sorted({*edited, *self._files.containing(paths, {each.name for each in self._targets})}):
            if condition.search(text := self._files.text(path) or ""):
                places = list(edited_places(path, self._change.files)) if path in edited else []
                places += [Place(row, row, name) for row, name in uses_in(path, text, self._targets)]
                if places:
                    found[path] = places
        return found

    async def _skipped_rows(self, job: Job, report: Report, path: Path, places: list[Place]) -> list[range]:
        text = self._files.text(path) or ""
        if job.spec.language == "python":
            constants = python.Constants(job.files, self._files) if job.spec.name != "mypy" else None
            return await asyncio.to_thread(python.skipped_rows, text, systems_for(job, self._files), constants)
        if job.spec.language == "rust":
            self._rust_target = self._rust_target or await rust.options_of_target(job.launch)
            own = (report.build_options[folder] for folder in path.parents if folder in report.build_options)
            return await asyncio.to_thread(rust.skipped_rows, text, self._rust_target | next(own, frozenset()))
        if job.spec.backend != "lsp":
            return []

        async def messages_for(planted: str) -> str:
            return await self._runner.server(job).messages_with(self._change.after, path, planted)

        return await c.skipped_rows(text, places, messages_for, is_header=is_header(path))


def _gap(place: Place, file: str) -> Gap:
    line = f"line {place.last + 1}"
    if place.name:
        return Gap("unchecked-caller", f"{line} uses `{place.name}`, which has changed, but that line {_WHY}", file)
    return Gap("skipped-file", f"{line} {_WHY}", file)
