"""Runs the checkers on one revision of a draft, and weighs their reports into a verdict."""

import asyncio
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from lsp_agent.checks import syntax
from lsp_agent.checks.advice import Findings, weigh
from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.backends.runner import Runner, deadline
from lsp_agent.checks.callers import altered_names, module_name
from lsp_agent.checks.coverage import Answered, Coverage
from lsp_agent.checks.diagnostics import CheckerFailed, Diagnostic, compare, merged
from lsp_agent.checks.formatting import Formatter
from lsp_agent.checks.kinds import lists_dependencies, needs_no_checker
from lsp_agent.checks.project.config import changes_settings
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job, Plan, plan_for
from lsp_agent.checks.project.projects import affected
from lsp_agent.checks.project.requirements import outdated_installs
from lsp_agent.checks.project.sources import Sources
from lsp_agent.checks.python.entry_points import broken_entry_points
from lsp_agent.checks.python.exports import stranded
from lsp_agent.checks.reach import reach_of
from lsp_agent.checks.specs import Language, Spec
from lsp_agent.index.grammars import source_of
from lsp_agent.text.lines import is_minified
from lsp_agent.workspace.verdict import Gap, Problem, Verdict

_MOST_ADVICE = 50
_LOCK_FILE = re.compile(r"[-.]lock\b")
_log = logging.getLogger(__name__)


def plan_change(language: Language, change: Change, sources: Sources) -> Plan:
    """Plans the checks of the projects that can depend on a change."""
    changed = [path for path in change.texts_changed if language.reads(path) or language.is_supported_by(path)]
    # A draft that deletes a checker's settings is still judged by that checker.
    files = Files(change.workspace, {path: change.base[path] if t is None else t for path, t in change.drafted.items()})
    projects = sources.projects(language, [*changed, *filter(language.reads, change.workspace.buffers)])
    return plan_for(language, affected(language, projects, changed, files), files, changed)


class Judge:
    """Makes one verdict, without tests. Its caller has the runner's turn."""

    def __init__(self, change: Change, runner: Runner, formatter: Formatter) -> None:
        self._change, self._runner, self._formatter = change, runner, formatter
        self._before, self._after = Files(change.workspace, change.base), Files(change.workspace, change.drafted)
        self._fixed: list[Diagnostic] = []
        self._added: list[Diagnostic] = []
        self._advice: list[Diagnostic] = []
        self._gaps: list[Gap] = []
        self._checkers: list[str] = []
        self._formats: list[str] = []  # of the data files that were parsed; named only where no checker ran
        self._running: list[str] = []
        self._unanswered: set[Path] = set()  # changed code that no checker looked at

    async def verdict(self, languages: Sequence[Language]) -> Verdict:
        """Checks the change in each of `languages`, which are those that it touches."""
        coverages = [await self._check_language(language) for language in languages]
        await asyncio.to_thread(self._parse, languages)
        if not self._added:  # otherwise it is not clean anyway, and this takes time
            for coverage in coverages:
                self._gaps += await coverage.unchecked_callers(self._runner)
                self._gaps += await coverage.unbuilt_code(self._runner)
        return Verdict(
            fixed=len(self._fixed),
            added=tuple(map(self._problem, sorted(self._added))),
            advice=tuple(map(self._problem, sorted(self._advice)[:_MOST_ADVICE])),
            checkers=tuple(dict.fromkeys(self._checkers or self._formats)),
        ).concluded(self._gaps)

    async def _check_language(self, language: Language) -> Coverage:
        change = self._change
        plan = await asyncio.to_thread(plan_change, language, change, self._runner.sources)
        minified = {path for path in change.texts_changed if is_minified(source_of(change.drafted[path] or ""))}
        for job in plan.jobs:  # checking those would take long, and tell nothing
            job.files -= minified
        names = await asyncio.to_thread(altered_names, {p: f for p, f in change.files.items() if language.reads(p)})
        await asyncio.to_thread(self._narrow, plan)
        jobs = await asyncio.to_thread(lambda: [job for job in plan.jobs if self._is_needed(job, plan, names)])
        jobs.sort(key=Job.rank)
        tasks = [asyncio.ensure_future(self._run(job, plan)) for job in jobs]
        try:
            outcomes = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        answers = [Answered(job, outcome) for job, outcome in zip(jobs, outcomes, strict=True)]
        for job, outcome in answers:
            if isinstance(outcome, Report):
                self._add(job, await asyncio.to_thread(weigh, job, plan, outcome, change))
        coverage = Coverage(plan, answers, change, names, self._runner.sources)
        self._gaps += await asyncio.to_thread(coverage.gaps)
        self._unanswered |= coverage.unanswered
        return coverage

    def _narrow(self, plan: Plan) -> None:
        """Tells each language server which files to ask about, if the change cannot reach them all."""
        change, language = self._change, plan.language
        jobs = [job for job in plan.jobs if job.spec.backend == "lsp" and job.spec.role == "types"]
        if not jobs or any(map(language.is_supported_by, change.texts_changed)):
            return
        changed = {path: change.files[path] for path in change.texts_changed if language.reads(path)}
        if (reach := reach_of(changed, plan.files, self._after)) is not None:
            for job in jobs:
                job.reach = reach & job.files

    def _is_needed(self, job: Job, plan: Plan, altered: list[str]) -> bool:
        """Whether the change can alter what a job finds."""
        changed, language = self._change.texts_changed, plan.language
        if not job.files.isdisjoint(changed):
            return True
        if job.spec.role != "types" or job.reach == set():
            return False
        if any(language.is_supported_by(path) and _affects_checker(job.spec, path, self._change) for path in changed):
            return True
        sources = [path for path in changed if language.reads(path)]
        if job.stands_in and job.files <= plan.out_of_scope:  # it only looks out for broken callers there
            return bool(altered) or any(self._change.drafted[path] is None for path in sources)
        outside = plan.out_of_scope | plan.nested if job.files.isdisjoint(plan.nested) else plan.out_of_scope
        if not outside.issuperset(sources):
            return bool(sources)
        return bool(self._after.containing(job.files, list(map(module_name, sources))))

    async def _run(self, job: Job, plan: Plan) -> Report | CheckerFailed:
        change = self._change
        self._running.append(job.spec.label)
        self._tell_progress()
        try:
            if job.spec.role == "format":
                return Report(after=await self._formatter.errors(job, change, self._runner.sources.version))
            async with deadline(job, change.settings.check_timeout):
                return await self._runner.backend(job, plan).check(change)
        except CheckerFailed as failure:
            _log.warning("%s", failure)
            return failure
        finally:
            self._running.remove(job.spec.label)
            self._tell_progress()

    def _tell_progress(self) -> None:
        if self._running:
            self._change.progress(f"Running {', '.join(dict.fromkeys(self._running))}")

    def _add(self, job: Job, findings: Findings) -> None:
        self._fixed = merged(self._fixed, findings.fixed)
        self._added = merged(self._added, findings.added)
        self._advice = merged(self._advice, findings.advice)
        self._gaps += findings.gaps
        if job.spec.role != "format" or findings.added:
            self._checkers.append(job.spec.label)

    def _parse(self, languages: Sequence[Language]) -> None:
        """Judges the changed files that no checker has answered for."""
        change, manifests = self._change, {name for language in languages for name in language.manifests}
        for path, file in change.files.items():
            self._gaps += self._gaps_in_dependencies(path)
            if path in self._unanswered:
                self._parse_code(path)
            elif not file.changes:
                if not (needs_no_checker(path, file) or all(hunk.mode for hunk in file.hunks)):
                    self._gaps.append(Gap("no-checker", "no checker reads a binary file or a link", change.name(path)))
            elif any(language.reads(path) for language in languages):
                continue
            elif syntax.data_format(path):
                self._parse_data(path)
            elif not needs_no_checker(path, file) and not (self._checkers and path.name in manifests):
                self._gaps.append(Gap("no-checker", "no checker for it", change.name(path)))
                self._parse_code(path)
        if any(language.name == "python" for language in languages):
            self._added = merged(self._added, self._stranded_exports())
            self._added += broken_entry_points(change.texts_changed, self._before, self._after)

    def _gaps_in_dependencies(self, path: Path) -> list[Gap]:
        change, name = self._change, self._change.name(path)
        top = change.workspace.root_of(path) or path.parent
        if outdated := next(outdated_installs(path, change.files[path], top, self._after), None):
            cause = f"it rules out {' '.join(outdated)}, which the checks used. Install the new version"
            return [Gap("unresolved-import", cause, name)]
        remark = "the checks use the dependencies that are installed now, not those that it lists"
        return [Gap("limit", remark, name)] if lists_dependencies(path) else []

    def _parse_code(self, path: Path) -> None:
        file = self._change.files[path]
        gone, added = compare(syntax.code_errors(path, file.base), syntax.code_errors(path, file.text), {path: file})
        if (gone or added) and not any(error.path == path for error in self._added):
            self._fixed += gone
            self._added += added
            self._checkers.append("tree-sitter")

    def _parse_data(self, path: Path) -> None:
        file = self._change.files[path]
        base = self._change.files.get(Path(file.moved_from or path), file).base
        old, new = syntax.data_errors(path, base, base), syntax.data_errors(path, file.text, base)
        if old and new:  # it may be a template, or a sample of bad input
            cause = f"it did not parse before the change either: {new[0].message}"
            self._gaps.append(Gap("skipped-file", cause, self._change.name(path)))
        elif new and base is None and not {"fixtures", "testdata", "templates"}.isdisjoint(path.parts):
            self._advice += new
        elif file.text is not None:
            self._fixed += old
            self._added += new
            (self._checkers if new else self._formats).append(syntax.data_format(path) or "")

    def _stranded_exports(self) -> list[Diagnostic]:
        message = "`__all__` lists `{}`, which this module does not have"
        return [
            Diagnostic(each.path, each.row, message.format(each.name), "tree-sitter", column=each.column)
            for each in stranded(self._change.texts_changed, self._before.text, self._after.text)
            if not each.is_submodule
        ]

    def _problem(self, error: Diagnostic) -> Problem:
        name = self._change.name(error.path)
        return Problem(name, error.row + 1, error.message, error.source, error.column + 1, error.code)


def _affects_checker(spec: Spec, path: Path, change: Change) -> bool:
    """Whether a change to a settings file or a manifest can alter a checker's answer. A version number cannot."""
    file = change.files[path]
    if changes_settings(spec, path, file.base, file.text):
        return True
    return not needs_no_checker(path, file) and not _LOCK_FILE.search(path.name) and spec.language != "python"
