"""Works out what the checkers of one language did not see. A checker is as silent about that as about sound code."""

import asyncio
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.backends.runner import Runner, deadline
from lsp_agent.checks.callers import callers_of, removed_names
from lsp_agent.checks.conditional.gaps import SkippedCode
from lsp_agent.checks.diagnostics import CheckerFailed, TimedOut
from lsp_agent.checks.ignored_callers import ignored_callers
from lsp_agent.checks.linking import callers_of_missing_bodies
from lsp_agent.checks.project.config import changes_settings
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job, Plan
from lsp_agent.checks.project.sources import Sources
from lsp_agent.checks.project.usage import Usages
from lsp_agent.checks.python.calls import broken_uses
from lsp_agent.checks.specs import Spec
from lsp_agent.checks.uses import Target, targets_of
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.verdict import Gap, GapKind

_MOST_NAMED = 10


class Answered(NamedTuple):
    """A job that was run, with its report or the reason why it has none."""

    job: Job
    outcome: Report | CheckerFailed


class Coverage:
    """Finds the gaps in one language. `altered` are the names whose definitions the change removes or alters."""

    def __init__(self, plan: Plan, answers: list[Answered], change: Change, altered: list[str], sources: Sources):
        self._plan, self._change, self._altered, self._sources = plan, change, altered, sources
        self._files = Files(change.workspace, change.drafted)
        self._changed = {path for path in change.texts_changed if plan.language.reads(path)}
        self._draft = {path: change.files[path] for path in self._changed}
        answers = [each for each in answers if each.job.spec.role != "format"]
        self._reports = [(job, outcome) for job, outcome in answers if isinstance(outcome, Report)]
        self._failures = [(job, outcome) for job, outcome in answers if not isinstance(outcome, Report)]
        self._has_types = any(spec.role == "types" for spec in plan.language.specs)
        self._seen_by_types = self._seen("types")
        own = [job for job, _ in self._reports if job.spec.role == "types" and not job.stands_in]
        self._seen_by_own = {path for job in own for path in job.files}  # by the project's own type checkers
        # Where the project checks no types, a linter's answer is all that its CI would get.
        linted = self._seen("lint")
        self.unanswered = (
            self._changed - self._seen_by_types - (linted & plan.out_of_scope if self._has_types else linted)
        )

    def gaps(self) -> list[Gap]:
        """Returns what went unchecked in the changed files, and what limits the checkers that ran."""
        gaps = [*self._of_missing_checkers(), *self._of_failures(), *self._of_settings()]
        explained = {gap.path for gap in gaps if gap.rules_out_clean}
        for job, report in self._reports:
            gaps += self._of_skipped_files(job, report)
            if job.spec.blind_spot:
                gaps.append(Gap("limit", f"{job.spec.label} does not cover {job.spec.blind_spot}"))
        if others := ", ".join(sorted(self._plan.others)):
            gaps.append(
                Gap("limit", f"the project also uses {others}, which did not run. The setting `servers` adds checkers")
            )
        explained |= {gap.path for gap in gaps}
        unexplained = (name for name in sorted(map(self._change.name, self.unanswered)) if name not in explained)
        return gaps + [Gap("no-checker", "no checker for it", name) for name in unexplained]

    async def unchecked_callers(self, runner: Runner) -> list[Gap]:
        """Returns a gap for each file that uses something that has changed, where no checker would see it break."""
        if not (self._altered and self._has_types):
            return []
        gaps, callers = await asyncio.to_thread(self._of_stubs), await asyncio.to_thread(self._unseen_callers)
        for job, report in self._reports:
            if job.spec.backend == "lsp" and job.spec.role == "types":
                asked = job.files - report.unseen - self._changed - self._plan.out_of_scope
                using = await asyncio.to_thread(callers_of, self._altered, asked, self._files)
                try:
                    async with deadline(job, self._change.settings.check_timeout):
                        missed = await runner.server(job).overlooked(
                            using, Files(self._change.workspace, self._change.workspace.buffers)
                        )
                    callers |= {path: using[path] for path in missed}
                except CheckerFailed as failure:
                    gaps.append(Gap("checker-failed", str(failure)))
        named = sorted(callers.keys() - self.unanswered)
        for path in named[:_MOST_NAMED]:
            cause = f"it uses `{callers[path]}`, which has changed, and no checker sees that use"
            gaps.append(Gap("unchecked-caller", cause, self._change.name(path)))
        if rest := named[_MOST_NAMED:]:
            gaps.append(
                Gap(
                    "unchecked-caller", f"no checker sees the use of changed code in {count_of(len(rest), 'more file')}"
                )
            )
        return gaps

    async def unbuilt_code(self, runner: Runner) -> list[Gap]:
        """Returns the gaps in code that the type checkers have read, and that only another build would judge."""
        gaps, left = [], set(self._seen_by_types)
        targets = await asyncio.to_thread(lambda: self._targets)
        skipped = SkippedCode(self._change, self._changed - self._plan.out_of_scope, targets, runner)
        for job, report in self._reports:
            if job.spec.role == "types":
                paths = left & job.files - report.unseen
                left -= paths
                try:
                    gaps += await skipped.gaps(job, report, paths)
                except CheckerFailed as failure:
                    gaps.append(Gap("checker-failed", str(failure)))
        if self._plan.language.name == "cpp":
            callers = await asyncio.to_thread(callers_of_missing_bodies, self._draft, self._plan.files, self._files)
            for path, name in list(callers.items())[:_MOST_NAMED]:
                cause = f"it uses `{name}`, which has no body in this project, so it may not link"
                gaps.append(Gap("unchecked-caller", cause, self._change.name(path)))
        return gaps

    @cached_property
    def _targets(self) -> list[Target]:
        return targets_of(self._draft)

    def _seen(self, role: str) -> set[Path]:
        seen: set[Path] = set()
        for job, report in self._reports:
            if job.spec.role == role:
                deleted = {path for path in report.unseen_before if self._change.drafted.get(path, "") is None}
                seen |= job.files - report.unseen - deleted
        return seen

    def _of_missing_checkers(self) -> Iterator[Gap]:
        """A type checker's absence rules out `clean`, unless another of the project's own has answered."""
        for missing in self._plan.missing:
            own = missing.files & self._changed
            is_wanted = missing.is_configured or missing.spec.use == "always"
            if missing.spec.role == "types" and is_wanted:
                holes = own - self._seen_by_own
                in_scope = self._changed - self._plan.out_of_scope - self._plan.nested
                has_callers = in_scope and missing.files - self._seen_by_own
                if has_callers and not own:
                    yield Gap("no-checker", missing.cause)
            else:
                holes = own & self.unanswered if missing.spec.role != "format" else set()
            yield from self._for_each("no-checker", missing.cause, holes)
            if own and is_wanted and not holes:
                yield Gap("limit", missing.cause)

    def _of_failures(self) -> Iterator[Gap]:
        """A linter that cannot even load the project's settings is taken as missing. Any other failure counts."""
        for job, failure in self._failures:
            own = job.files & self._changed
            if job.spec.role == "lint" and not isinstance(failure, TimedOut) and own.isdisjoint(self.unanswered):
                yield Gap("limit", str(failure))
            elif own:
                yield from self._for_each("checker-failed", str(failure), own)
            else:
                yield Gap("checker-failed", str(failure))

    def _for_each(self, kind: GapKind, cause: str, paths: set[Path]) -> list[Gap]:
        return [Gap(kind, cause, name) for name in sorted(map(self._change.name, paths))]

    def _of_settings(self) -> list[Gap]:
        """The first settings of a new project have nothing to hide."""
        if not any(map(self._plan.language.reads, self._sources.listed)):
            return []
        return [
            Gap(
                "settings",
                "it holds a checker's settings, which can hide errors as well as add them",
                self._change.name(path),
            )
            for path, file in self._change.files.items()
            if file.changes and any(self._has_new_settings(spec, path) for spec in self._plan.language.specs)
        ]

    def _has_new_settings(self, spec: Spec, path: Path) -> bool:
        """A formatter's settings count only where CI runs it."""
        file = self._change.files[path]
        if not changes_settings(spec, path, file.base, file.text):
            return False
        if spec.role != "format":
            return True
        usage = Usages(self._files).of(spec, path.parent)
        return bool(usage and usage.is_invoked)

    def _of_skipped_files(self, job: Job, report: Report) -> list[Gap]:
        if job.spec.role != "types":
            return []
        label, gaps = job.spec.label, []
        # A file that it never answers for is out of this build. One that it stopped answering for is a hole.
        holes = (report.unseen & self.unanswered) | (report.unseen - report.unseen_before - self._changed)
        for path in sorted(holes)[:_MOST_NAMED]:
            cause = f"{label} does not check it: it is excluded, or no part of this build"
            gaps.append(Gap("skipped-file", cause, self._change.name(path)))
        for path in sorted(report.unseen_before & self.unanswered - holes):
            cause = f"{label} did not check it, so the files that depend on it are not known"
            gaps.append(Gap("skipped-file", cause, self._change.name(path)))
        if left_out := report.unseen - holes - self._changed:
            example = self._change.name(min(left_out))
            gaps.append(Gap("limit", f"{count_of(len(left_out), 'file')} that {label} leaves out, such as {example}"))
        return gaps

    def _of_stubs(self) -> list[Gap]:
        stubs = {path.with_suffix(".pyi") for path in self._changed if path.suffix == ".py"} - self._changed
        cause = "the uses of `{}` are checked against this stub, which has not changed with it"
        found = callers_of(self._altered, stubs, self._files)
        return [Gap("unchecked-caller", cause.format(name), self._change.name(stub)) for stub, name in found.items()]

    def _unseen_callers(self) -> dict[Path, str]:
        language, project = self._plan.language, self._plan.files
        unseen = {path for _, report in self._reports for path in report.unseen} - self._seen_by_types
        unseen |= set(filter(language.is_related, self._sources.listed))
        unseen |= project - {path for job in self._plan.jobs if job.spec.role == "types" for path in job.files}
        callers = callers_of(self._altered, unseen - self._changed, self._files)
        seen = self._seen_by_types | self._changed
        callers |= ignored_callers(self._targets, language, self._sources, self._files, seen)
        if language.name == "python":
            return callers | broken_uses(self._draft, project, self._files)
        # Without types, only a name that is gone altogether is known to break its uses.
        typed = {
            path
            for job, _ in self._reports
            if job.spec.role == "types" and job.spec.backend != "built-in"
            for path in job.files
        }
        if untyped := project - typed - unseen:
            callers |= callers_of(removed_names(self._draft, project, self._files), untyped, self._files)
        return callers
