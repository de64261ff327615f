"""Tells the failures that a change causes from those that are old, flaky, or due to this machine."""

import re
import time

from msgspec.structs import replace

from lsp_agent.checks.backends.tests.base import Base
from lsp_agent.checks.backends.tests.execution import Executor, Run, Selection
from lsp_agent.checks.backends.tests.flakiness import Flakiness, to_repeat
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import Outcome
from lsp_agent.checks.backends.tests.runners import language_of
from lsp_agent.checks.backends.tests.suites import Suite
from lsp_agent.checks.backends.tests.uninstalled import uninstalled_package

NEEDS_THE_NETWORK = re.compile(
    r"(?i)network is unreachable|failure in name resolution|name or service not known"
    r"|\b(?:ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\b"  # whole words: `FileNotFoundError` has one inside
    r"|in offline mode|--offline (?:was specified|flag)|module lookup disabled|dial (?:tcp|udp)"
    r"|connection refused|could not connect to server|can.t connect to .*server"  # such as a database
)


class Blame:
    """Judges the failures of one suite on one draft. Each is run on the base, and again on the draft."""

    def __init__(self, project: Project, suite: Suite, executor: Executor, base: Base) -> None:
        self._project, self._suite, self._executor = project, suite, executor
        self._base = base
        self._flakiness = Flakiness(project, suite, executor, base)
        self._deadline = 0.0
        self._in_origins: list[Outcome] | None = None  # the base's failures in the files that lose tests
        self.old: dict[str, Outcome] = {}  # they fail without the change as well
        self.flaky: set[str] = set()
        self.undecided: dict[str, Outcome] = {}  # there was no time to judge them
        self.offline: dict[str, Outcome] = {}  # new tests that need the network
        self.uninstalled: dict[str, str] = {}  # each with the dependency that it lacks

    @property
    def excused(self) -> frozenset[str]:
        """The ids of the failures that have been judged, and not blamed."""
        return frozenset({*self.old, *self.flaky, *self.undecided, *self.offline, *self.uninstalled})

    async def broken_in(self, run: Run, selection: Selection, seconds: float) -> list[Outcome]:
        """Returns the tests of a run that the change breaks."""
        self._deadline = time.monotonic() + seconds
        excused = self.excused
        failures = [failure for failure in run.failures if failure.id not in excused]
        if not failures:
            return []
        # A test may pass or fail only after others have run, so a scope that settles nothing is widened.
        scopes = self._scopes(failures, selection)
        for scope in scopes:
            if not failures:
                break
            repeating = replace(scope, repeat=to_repeat(failures))
            base = await self._base.run(repeating, self._left())
            if suspects := await self._new_among(failures, base, run):
                again = await self._executor.run(self._project.change.after, repeating, self._left())
                if broken := await self._steady(self._failing_again(suspects, again), scope, again, base):
                    return broken
            old = [each for each in failures if each.id in self.old] if scope.tests else []
            for each in old:  # without the tests before it in its file, it may fail for another reason
                del self.old[each.id]
            failures = [each for each in [*suspects, *old] if each.id not in self.excused]
        if failures and (first := replace(selection, stop_early=False)) not in scopes:
            # This is the slowest, so the draft goes first. If time runs out, passing alone has to do.
            again = await self._executor.run(self._project.change.after, first, self._left())
            suspects = self._failing_again(failures, again)
            for each in failures:
                self.undecided.pop(each.id, None)
            if suspects:
                base = await self._base.run(first, self._left())
                if broken := await self._steady(await self._new_among(suspects, base, run), first, again, base):
                    return broken
        self.flaky.update({each.id for each in failures} - self.excused)
        return []

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    async def _steady(self, suspects: list[Outcome], scope: Selection, draft: Run, base: Run) -> list[Outcome]:
        doubts = await self._flakiness.among(suspects, scope, draft, base)
        self.flaky.update(each.id for each in doubts.flaky)
        self.undecided |= {each.id: each for each in doubts.undecided}
        excused = self.excused
        return [each for each in suspects if each.id not in excused]

    def _scopes(self, failures: list[Outcome], selection: Selection) -> list[Selection]:
        """Returns the selections to run the failures in: alone and then with their files, as far as the runner can."""
        scopes = []
        if self._suite.runner.selects != "nothing" and all(failure.file for failure in failures):
            files = tuple(sorted({failure.file for failure in failures}))
            if self._suite.runner.selects == "request" and all(failure.status == "failed" for failure in failures):
                scopes.append(Selection(files, tests=frozenset(failure.id for failure in failures)))
            scopes.append(Selection(files))
        return scopes or [replace(selection, stop_early=False)]

    async def _new_among(self, failures: list[Outcome], base: Run, run: Run) -> list[Outcome]:
        new = []
        for failure in failures:
            if _failed_before(failure, base, run) or await self._failed_elsewhere(failure, base):
                self.old[failure.id] = failure
            elif base.timed_out and failure.id not in base.passed:
                self.undecided[failure.id] = failure
            elif failure.id not in base.passed and NEEDS_THE_NETWORK.search(failure.message):
                self.offline[failure.id] = failure
            elif package := uninstalled_package(failure, self._project, self._suite):
                self.uninstalled[failure.id] = package
            else:
                new.append(failure)
        return new

    async def _failed_elsewhere(self, failure: Outcome, base: Run) -> bool:
        """Tells whether a test was failing in the same way in the file that the change moves it from."""
        suite = self._suite
        if failure.id in base.report.outcomes or suite.runner.selects not in ("request", "file", "pattern"):
            return False
        origins = tuple(
            path.relative_to(suite.folder).as_posix()
            for path, lost in self._project.tests_lost.items()
            if lost > 0 and path.is_relative_to(suite.folder) and language_of(path) == suite.runner.language
        )
        if not origins:
            return False
        if self._in_origins is None:
            self._in_origins = (await self._base.run(Selection(origins), self._left())).failures
        return any(_name_and_cause(old) == _name_and_cause(failure) for old in self._in_origins)

    def _failing_again(self, suspects: list[Outcome], again: Run) -> list[Outcome]:
        failing = {failure.id for failure in again.failures}
        missing = [each for each in suspects if each.id not in again.report.outcomes]
        if again.timed_out:
            self.undecided |= {each.id: each for each in missing}
        else:  # an id may hold a random parameter
            causes = {(failure.file, _cause(failure)) for failure in again.failures}
            failing.update(each.id for each in missing if (each.file, _cause(each)) in causes)
        return [each for each in suspects if each.id in failing]


def _failed_before(failure: Outcome, base: Run, draft: Run) -> bool:
    if earlier := base.report.outcomes.get(failure.id):
        return earlier.status in ("unloadable", failure.status)
    for old in base.failures:
        is_in_it = old.file == failure.file if old.file else not base.passed
        if old.status == "unloadable" and is_in_it:
            return True
        was_renamed = old.file == failure.file and old.id not in draft.report.outcomes
        if was_renamed and _cause(old) == _cause(failure):
            return True
    return False


def _name_and_cause(outcome: Outcome) -> tuple[str, str]:
    return re.split(r"::| > |\.", outcome.id)[-1] if outcome.status == "failed" else "", _cause(outcome)


def _cause(outcome: Outcome) -> str:
    return re.sub(r"0x[0-9a-f]+", "", outcome.message.partition("\n")[0])
