"""The tests as a backend of the verdict."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable
from pathlib import Path

from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.backends.tests.execution import Executor
from lsp_agent.checks.backends.tests.history import History
from lsp_agent.checks.backends.tests.locations import as_broken_test, file_of
from lsp_agent.checks.backends.tests.nearest import rank
from lsp_agent.checks.backends.tests.project import Project, file_names, fingerprint
from lsp_agent.checks.backends.tests.readers import may_hold_doctests, readers_of
from lsp_agent.checks.backends.tests.runners import belongs_to_tests, language_of
from lsp_agent.checks.backends.tests.suite_check import Memory, SuiteCheck
from lsp_agent.checks.backends.tests.suites import Suite, find_suites
from lsp_agent.checks.backends.tests.typed_runs import TypedRun, credit_for
from lsp_agent.checks.kinds import is_prose
from lsp_agent.errors import Refusal
from lsp_agent.shadow.shadow import Shadow
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.verdict import Gap, GapKind, SuiteResult
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

RULE = "Tests"  # as an allow rule, it lets tests run where they cannot be confined
_MAY_RUN_TESTS = re.compile(r"test|jest|mocha|\bava\b|check|spec|tox")  # spares other commands a look at every file
_TEST_SETTINGS = re.compile(
    r"pyproject\.toml|setup\.cfg|(?:tox|pytest)\.ini|\.coveragerc|package\.json|(?:jest|vite|vitest)\.config\.\w+"
)
_COVERAGE_THRESHOLD = re.compile(r"fail[-_]under|coverageThreshold|check-coverage|\bthresholds\s*:")


class TestBackend:
    """Runs the project's tests on a change. `get_shadow` gives the shadow to run them in."""

    def __init__(self, get_shadow: Callable[[Workspace], Awaitable[Shadow]]) -> None:
        self._get_shadow = get_shadow
        self._memories: dict[str, Memory] = {}
        self._typed: deque[TypedRun] = deque(maxlen=8)
        self._is_permitted: bool | None = None  # the user's answer, which is asked for once
        self._turn = asyncio.Lock()  # a build and the run after it must see the same draft

    async def note_command(self, view: View, command: str, folder: Path, status: int, output: str) -> None:
        """Remembers a command that ran on `view` and changed nothing, in case it ran the tests."""
        if not _MAY_RUN_TESTS.search(command):
            return
        stamp = await asyncio.to_thread(fingerprint, view, await file_names(view))
        self._typed.append(TypedRun(command, folder, status, output, stamp))

    async def check(self, change: Change) -> Report:
        """Runs the suites that the change can break, or says why not."""
        changed = [path for path in change.files if not _is_for_other_tools(path)]
        if not changed or change.settings.no_tests or RULE in change.settings.deny:
            return Report()
        project = Project(change, await file_names(change.after))
        changed, readers = await asyncio.to_thread(_what_tests_may_read, project, changed)
        suites = await asyncio.to_thread(find_suites, project, changed, readers) if changed else []
        if not suites:
            return Report(gaps=await asyncio.to_thread(_tests_with_no_runner, project, changed))
        if not change.workspace.trusted:
            return Report(gaps=[Gap("tests-off", "tests run only in a trusted workspace. Run `lsp-agent trust`")])
        if change.settings.shadow == "off":
            return Report(gaps=[Gap("tests-off", "tests run only in a shadow, and the setting `shadow` is off")])
        gaps = [Gap("tests-not-run", f"tests cannot run: {suite.missing}") for suite in suites if suite.missing]
        if not (suites := [suite for suite in suites if not suite.missing]):
            return Report(gaps=gaps)
        try:
            shadow = await self._get_shadow(change.workspace)
            unconfined = await shadow.why_unconfined()
            if unconfined and (change.settings.sandbox or change.settings.jail):
                return Report(gaps=[Gap("tests-not-run", f"tests must be confined, and cannot be: {unconfined}")])
            if RULE in change.settings.ask and not await self._ask(change, suites, unconfined):
                return Report(
                    gaps=[Gap("tests-off", f"an `ask` rule covers {RULE}, and running them was not approved")]
                )
            is_allowed = RULE in change.settings.allow or change.settings.mode == "bypass"
            if unconfined and not (is_allowed or await self._ask(change, suites, unconfined)):
                remedy = f"`--allow {RULE}` runs them all the same"
                return Report(gaps=[Gap("tests-not-run", f"tests cannot be confined here ({unconfined}). {remedy}")])
            if change.defers_tests:
                return Report(gaps=[Gap("tests-pending", "the tests have not ended yet")])
            async with self._turn:
                report = await self._run(project, suites, shadow, confined=not unconfined)
        except Refusal as error:  # there can be no shadow, or the tests have outgrown it
            return Report(gaps=[Gap("tests-not-run", f"tests cannot run. {error}")])
        report.gaps += [*gaps, *_removed_tests(project, "limit")]
        return report

    async def _ask(self, change: Change, suites: list[Suite], why_unconfined: str) -> bool:
        if self._is_permitted is None and change.permit:
            runners = ", ".join(dict.fromkeys(suite.runner.name for suite in suites))
            text = f"Run the project's tests ({runners}) on each draft? They run on a copy"
            if why_unconfined:
                text += ", but with your network and your other files, since they cannot be confined here: "
            self._is_permitted = await change.permit(f"{text}{why_unconfined.removesuffix('.')}.")
        return bool(self._is_permitted)

    async def _run(self, project: Project, suites: list[Suite], shadow: Shadow, *, confined: bool) -> Report:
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


def _is_for_other_tools(path: Path) -> bool:
    return path.name.startswith(".git") or not {".github", ".vscode", ".idea"}.isdisjoint(path.parts[-3:])


def _what_tests_may_read(project: Project, changed: list[Path]) -> tuple[list[Path], list[Path]]:
    """Returns the changed files that can break a test, and the sources that read those which are not code."""
    prose = [path for path in changed if is_prose(path) and not belongs_to_tests(project.change.name(path))]
    others = sorted(set(changed) - set(prose))
    readers = readers_of(project, [path for path in others if not language_of(path)])
    if readers_of_prose := readers_of(project, prose):
        return changed, readers + readers_of_prose
    return others + [path for path in prose if may_hold_doctests(project, path)], readers


def _tests_with_no_runner(project: Project, changed: list[Path]) -> list[Gap]:
    languages = {language_of(path) for path in changed} - {""}
    if any(project.test_files(project.root, language) for language in languages):
        return [Gap("tests-off", "no known runner runs this project's tests. Set `test_command` to the one that does")]
    return _removed_tests(project, "tests-not-run")


def _removed_tests(project: Project, kind: GapKind) -> list[Gap]:
    """A removed test fails no run. Where none is left to run, that rules out `clean`."""
    lost = project.tests_lost
    if (count := sum(lost.values())) <= 0:
        return []
    example = project.change.name(max(lost, key=lambda path: lost[path]))
    rest = "" if kind == "limit" else ", and leaves none to run"
    return [Gap(kind, f"the change removes {count_of(count, 'test')}, as from {example}{rest}")]
