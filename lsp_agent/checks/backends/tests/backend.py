"""The tests as a backend of the verdict."""

import asyncio
import re
from collections import deque
from collections.abc import Awaitable, Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.backends.tests.project import Project, file_names, fingerprint
from lsp_agent.checks.backends.tests.readers import may_hold_doctests, readers_of
from lsp_agent.checks.backends.tests.runners import belongs_to_tests, language_of
from lsp_agent.checks.backends.tests.suites import Suite, find_suites
from lsp_agent.checks.backends.tests.typed_runs import TypedRun
from lsp_agent.checks.kinds import is_prose
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.verdict import Gap, GapKind
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from lsp_agent.checks.backends.tests.suite_runs import SuiteRuns
    from lsp_agent.shadow.shadow import Shadow

RULE = "Tests"  # as an allow rule, it lets tests run where they cannot be confined
_MAY_RUN_TESTS = re.compile(r"test|jest|mocha|\bava\b|check|spec|tox")  # spares other commands a look at every file


class TestBackend:
    """Runs the project's tests on a change. `get_shadow` gives the shadow to run them in."""

    def __init__(self, get_shadow: Callable[[Workspace], Awaitable["Shadow"]]) -> None:
        self._get_shadow = get_shadow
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
                report = await self._runs.run(project, suites, shadow, confined=not unconfined)
        except Refusal as error:  # there can be no shadow, or the tests have outgrown it
            return Report(gaps=[Gap("tests-not-run", f"tests cannot run. {error}")])
        report.gaps += [*gaps, *_removed_tests(project, "limit")]
        return report

    @cached_property
    def _runs(self) -> "SuiteRuns":
        from lsp_agent.checks.backends.tests.suite_runs import SuiteRuns  # slow to import, and needless without tests

        return SuiteRuns(self._typed)

    async def _ask(self, change: Change, suites: list[Suite], why_unconfined: str) -> bool:
        if self._is_permitted is None and change.permit:
            runners = ", ".join(dict.fromkeys(suite.runner.name for suite in suites))
            text = f"Run the project's tests ({runners}) on each draft? They run on a copy"
            if why_unconfined:
                text += ", but with your network and your other files, since they cannot be confined here: "
            self._is_permitted = await change.permit(f"{text}{why_unconfined.removesuffix('.')}.")
        return bool(self._is_permitted)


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
