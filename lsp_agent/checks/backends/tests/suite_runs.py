"""Runs the suites that a change can break, and sums up what they found."""

import asyncio
import re
import time
from collections.abc import Sequence

from lsp_agent.checks.backend import Report
from lsp_agent.checks.backends.tests.execution import Executor
from lsp_agent.checks.backends.tests.history import History
from lsp_agent.checks.backends.tests.locations import as_broken_test, file_of
from lsp_agent.checks.backends.tests.nearest import rank
from lsp_agent.checks.backends.tests.project import Project, fingerprint
from lsp_agent.checks.backends.tests.suite_check import Memory, SuiteCheck
from lsp_agent.checks.backends.tests.suites import Suite
from lsp_agent.checks.backends.tests.typed_runs import TypedRun, credit_for
from lsp_agent.shadow.shadow import Shadow
from lsp_agent.workspace.verdict import Gap, SuiteResult

_TEST_SETTINGS = re.compile(
    r"pyproject\.toml|setup\.cfg|(?:tox|pytest)\.ini|\.coveragerc|package\.json|(?:jest|vite|vitest)\.config\.\w+"
)
_COVERAGE_THRESHOLD = re.compile(r"fail[-_]under|coverageThreshold|check-coverage|\bthresholds\s*:")


class SuiteRuns:
    """Runs suites, and remembers their results from one verdict to the next."""

    def __init__(self, typed: Sequence[TypedRun]) -> None:
        """`typed` holds the latest test commands that the model or the user ran."""
        self._typed = typed
        self._memories: dict[str, Memory] = {}

    async def run(self, project: Project, suites: list[Suite], shadow: Shadow, *, confined: bool) -> Report:
        """Runs the suites on the draft, until one has a broken test or the time is up."""
        deadline = time.monotonic() + project.change.settings.test_timeout
        checks: list[SuiteCheck] = []
        # Every suite's nearest tests come before any suite's others.
        for suite in suites:
            if not any(check.findings.broken for check in checks):
                executor = Executor(project, suite, shadow, confined=confined)
                checks.append(await asyncio.to_thread(self._prepare, project, suite, executor))
                await checks[-1].run_nearest(deadline)
        for check in checks:
            if not any(each.findings.broken for each in checks):
                await check.run_the_rest()
        broken, gaps = [], []
        for suite, check in zip(suites, checks, strict=False):
            history = self._memories[suite.key].history
            history.note_failures([file_of(project, suite, each) for each in check.findings.broken])
            history.save(suite.key)
            broken += [as_broken_test(project, suite, each) for each in check.findings.broken]
            gaps += [*check.findings.gaps, *check.remarks()]
            if _has_coverage_threshold(project, suite):
                gaps.append(Gap("limit", "tests ran without coverage, so the project's threshold was not checked"))
        found = [check.findings for check in checks]
        passed, fixed = sum(each.passed for each in found), sum(each.fixed for each in found)
        if not passed and not broken and any(gap.rules_out_clean for gap in gaps):
            return Report(gaps=gaps)
        tests = SuiteResult(passed, fixed, sum(each.not_run for each in found), tuple(broken))
        return Report(gaps=gaps, tests=tests, build_scripts={path for each in found for path in each.build_scripts})

    def _prepare(self, project: Project, suite: Suite, executor: Executor) -> SuiteCheck:
        change = project.change
        if suite.key not in self._memories:
            self._memories[suite.key] = Memory(History.load(suite.key))
        memory = self._memories[suite.key]
        gone = [path.relative_to(project.root).as_posix() for path in change.files if path.is_relative_to(project.root)]
        base = fingerprint(change.before, sorted({*project.names, *gone}))
        if base != memory.base:
            memory.base, memory.base_runs = base, {}
        draft = fingerprint(change.after, project.names) if self._typed else ""
        credits = [credit_for(run, project, suite) for run in reversed(self._typed) if run.fingerprint == draft]
        usable = [credit for credit in credits if credit]
        failing = [name for name in suite.files for each in usable if not each.passed and name in each.output]
        ranking = rank(project, suite, [*failing, *memory.history.failed])
        return SuiteCheck(project, suite, ranking, executor, memory, usable)


def _has_coverage_threshold(project: Project, suite: Suite) -> bool:
    names = (name for name in project.names_under(suite.folder) if _TEST_SETTINGS.fullmatch(name))
    return any(_COVERAGE_THRESHOLD.search(project.read(suite.folder / name) or "") for name in names)
