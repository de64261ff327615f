"""Tests one draft with one suite: the nearest tests first, then the others while there is time."""

import time
from collections.abc import Iterable
from itertools import accumulate, takewhile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent.checks.backends.tests import old_builds
from lsp_agent.checks.backends.tests.base import Base, count_fixed
from lsp_agent.checks.backends.tests.blame import NEEDS_THE_NETWORK, Blame
from lsp_agent.checks.backends.tests.execution import Executor, Run, Selection
from lsp_agent.checks.backends.tests.history import History
from lsp_agent.checks.backends.tests.nearest import Ranking
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import Outcome
from lsp_agent.checks.backends.tests.runners import belongs_to_tests
from lsp_agent.checks.backends.tests.suites import Suite
from lsp_agent.checks.backends.tests.typed_runs import Credit
from lsp_agent.text.lines import count_of, one_line
from lsp_agent.workspace.verdict import Gap

_MOST_EARLY_STOPS = 3  # each costs a new start of the runner
_SHORTEST_HANG = 20  # seconds; a cold start may take nearly as long
_TIMES_SLOWER = 5  # than on the old code, for a silence to be a hang
_NEXT_NEAREST = 6  # files
_QUICK_RUN = 3  # seconds; then one more start of the runner costs little
_MORE_TIME = "Raise `--test-timeout`"


class Memory(msgspec.Struct):
    """What the checks of one suite remember for as long as their shadow lasts."""

    history: History
    builds: tuple[str, ...] = ()  # once built in the shadow, the code must be built for each later draft too
    base: str = ""  # the fingerprint that `base_runs` hold for
    base_runs: dict[Selection, Run] = {}


class Findings(msgspec.Struct):
    """What one suite showed."""

    passed: int = 0
    fixed: int = 0
    not_run: int = 0
    broken: list[Outcome] = []
    gaps: list[Gap] = []
    build_scripts: set[Path] = set()  # those that ran without an error
    is_doubtful: bool = False  # the tests may have run the old code


class SuiteCheck:
    """Tests one draft with one suite. `credits` are the runs that the model has made on this same draft."""

    def __init__(
        self,
        project: Project,
        suite: Suite,
        ranking: Ranking,
        executor: Executor,
        memory: Memory,
        credits: list[Credit],
    ) -> None:
        self._project, self._suite, self._ranking = project, suite, ranking
        self._executor, self._memory, self._credits = executor, memory, credits
        self._base = Base(project, suite, executor, memory.base_runs)
        self._blame = Blame(project, suite, executor, self._base)
        self._budget = project.change.settings.test_timeout
        self._deadline = 0.0
        self._found = Findings()
        self._passed: set[str] = set()
        self._files_with_a_pass: set[str] = set()
        self._skipped: set[str] = set()
        self._credited = 0  # tests that passed in the model's runs
        self._done: set[str] = set()  # files
        self._ran_everything = False
        self._seconds = 0.0  # that the files in `_done` took

    async def run_nearest(self, deadline: float) -> None:
        """Runs the tests nearest to the change."""
        self._deadline = deadline
        await self._avoid_old_builds()
        if not self._found.gaps:
            await self._take_credit()
        files = tuple(name for name in self._ranking.nearest if name not in self._done)
        if self._found.gaps or self._ran_everything or (self._done and not files):
            return
        is_most = self._suite.runner.selects != "request" and self._size(files) > self._size(self._suite.files) / 2
        whole = self._suite.runner.selects == "nothing" or not files or (is_most and not self._done)
        self._progress("the tests" if whole else "the nearest tests")
        run = await self._work_through(Selection(None if whole else files))
        if run.timed_out and not self._found.broken:
            await self._blame_a_hang(run, () if whole else files)
        if not self._found.broken:
            self._explain_nearest(run)

    async def run_the_rest(self) -> None:
        """Runs the other tests, and counts those that the change makes pass."""
        if not self._found.gaps:
            kept_back = min(2 * self._seconds, self._left() / 4)  # for the count
            self._deadline -= kept_back
            await self._run_others()
            self._deadline += kept_back
        if not self._found.broken and not self._found.gaps:
            self._explain_failures()
            self._explain_old_failures()
            self._explain_no_result()
            for path in self._executor.left_out[:1]:
                name = self._project.change.name(path)
                self._gap(f"the tests' build leaves out {name}. Set `test_command` to one that builds and tests it")
        if not self._found.broken and not self._found.gaps:
            await self._count_fixed()

    @property
    def findings(self) -> Findings:
        """What it has found so far."""
        waiting = [] if self._ran_everything else [name for name in self._suite.files if name not in self._done]
        not_run = sum(self._project.count_tests(self._suite.folder / name) for name in waiting)
        self._found.not_run = not_run + len({*self._blame.undecided, *self._blame.offline, *self._blame.uninstalled})
        self._found.passed = 0 if self._found.is_doubtful else len(self._passed) + self._credited
        self._found.build_scripts = self._executor.build_scripts
        return self._found

    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _size(self, files: Iterable[str]) -> int:
        return sum(self._project.count_tests(self._suite.folder / name) for name in files)

    def _progress(self, what: str) -> None:
        self._project.change.progress(f"Running {what} ({one_line(self._suite.runner.name, 40)})")

    def _gap(self, message: str) -> None:
        self._found.gaps.append(Gap("tests-not-run", message))

    # Running

    async def _work_through(self, selection: Selection) -> Run:
        """Runs a selection to its end, to the first broken test, or until time is up. Returns the last run."""
        stops = 0
        while True:
            selection = replace(
                selection,
                skip=frozenset(self._done),
                order=tuple(self._ranking.files),
                stop_early=stops < _MOST_EARLY_STOPS,
                old_failures=self._blame.excused,
            )
            run = await self._executor.run(self._project.change.after, selection, self._left())
            self._record(run, selection)
            excused = self._blame.excused
            if failed := [each.id for each in run.failures if each.id not in excused]:
                self._project.change.progress(f"{one_line(failed[0], 80)} failed. Trying it without the change")
            # A failure that is found late still gets its second look.
            seconds = max(self._left(), self._budget / 2)
            self._found.broken = await self._blame.broken_in(run, selection, seconds)
            if self._found.broken or not run.report.stopped:
                return run
            stops += 1

    def _record(self, run: Run, selection: Selection) -> None:
        if selection.files is None and self._suite.runner.selects != "request" and run.passed:
            self._passed, self._credited, self._seconds = set(), 0, 0  # it has repeated the earlier runs
        self._passed |= run.passed
        self._seconds += run.seconds
        self._done |= run.report.finished
        crashed = any(each.status == "unloadable" and not each.file for each in run.failures) and not run.passed
        if self._suite.runner.selects == "request" and not run.report.ended:
            crashed = True
        outcomes = run.report.outcomes.values()
        # Node counts a file that exits before its tests report as one passing test.
        self._files_with_a_pass.update(
            each.file for each in outcomes if each.status == "passed" and each.id != each.file
        )
        self._skipped.update(each.id for each in outcomes if each.status == "skipped")
        if not (run.timed_out or run.report.stopped or crashed):
            self._done.update(self._files_in(selection))
            self._ran_everything = selection.files is None
        old_imports = [
            f"they import {module} from {path}. Install the project with `pip install -e`"
            for module, path in run.report.old_imports.items()
        ]
        for cause in (*old_imports, *run.report.doubts):
            self._found.is_doubtful = True
            self._gap(f"the tests may have run the old code: {cause}")

    def _files_in(self, selection: Selection) -> list[str]:
        """Returns the test files that a selection runs. Go and cargo run a file's whole package."""
        if selection.files is None:
            return list(self._suite.files)
        units = set(map(self._executor.unit_of, selection.files))
        return [name for name in self._suite.files if self._executor.unit_of(name) in units]

    async def _run_others(self) -> None:
        while not (self._ran_everything or self._found.broken or self._found.gaps) and self._left() > 0:
            if (selection := self._next_selection()) is None:
                return
            self._progress("the other tests")
            run = await self._work_through(selection)
            if self._found.broken:
                return
            if run.timed_out:
                await self._look_for_a_hang(run, selection)
            if run.timed_out or not self._done.issuperset(self._files_in(selection)):
                return
        if self._ran_everything and not self._credited:
            self._memory.history.seconds = self._seconds

    async def _blame_a_hang(self, run: Run, files: tuple[str, ...]) -> None:
        """Counts the nearest tests as broken if they fell silent for far longer than they need to pass on the old code.

        Where code is compiled first, the silence may be the build's, which the old code's run would not repeat.
        """
        is_compiled = self._executor.builds or self._suite.runner.language not in ("python", "javascript")
        if run.silence < _SHORTEST_HANG or self._changes_only_tests() or is_compiled:
            return
        self._project.change.progress("The tests did not end. Trying them without the change")
        base = await self._base.run_without_the_fix(files, run.silence / _TIMES_SLOWER)
        if base.passed and not base.timed_out and not base.failures:
            stuck_in = next((name for name in files if name not in self._done), "")
            name = stuck_in if self._suite.runner.selects == "request" or len(files) == 1 else ""
            message = f"it hangs: no result in {run.silence:.0f} s, but it passed in {base.seconds:.1f} s before"
            self._found.broken = [Outcome(name or self._suite.runner.name, "failed", name, message)]

    async def _look_for_a_hang(self, run: Run, selection: Selection) -> None:
        """Tells tests that are merely slow from those that end quickly without the change."""
        if self._suite.runner.selects == "request":
            stuck_in = next((name for name in self._ranking.files if name not in self._done), None)
            selection = Selection((stuck_in,)) if stuck_in else selection
        if run.silence < self._budget / 4:
            return
        if not (base := await self._base.run(selection, run.silence / 3)).timed_out and base.passed:
            what = selection.files[0] if selection.files and len(selection.files) == 1 else "the tests"
            self._gap(
                f"the change may make {what} hang: {base.seconds:.0f} s without it, over {run.silence:.0f} s with it"
            )

    def _next_selection(self) -> Selection | None:
        """Returns the whole suite if it fits in the time left, or else the next files that do."""
        waiting = [name for name in self._ranking.files if name not in self._done]
        if self._suite.runner.selects == "request":  # a probe runs the nearest first, and reports as it goes
            # But it imports every file before it runs any, so the likeliest get a run of their own.
            is_second = self._done <= set(self._ranking.nearest)
            if is_second and self._seconds < _QUICK_RUN and len(waiting) > 2 * _NEXT_NEAREST:
                return Selection(tuple(waiting[:_NEXT_NEAREST]))
            return Selection()
        if not waiting:
            return Selection() if not self._credited else None
        seconds_each = self._seconds / max(self._size(self._done), 1)  # too high, as the runner's start is in it
        estimate = self._memory.history.seconds or seconds_each * self._size(self._suite.files)
        if estimate < self._left() and not self._credited:
            return Selection()
        totals = accumulate(seconds_each * self._size([name]) for name in waiting)
        fitting = len(list(takewhile(lambda total: total < self._left() * 0.7, totals)))
        return Selection(tuple(waiting[: min(fitting, 200)])) if fitting else None

    async def _avoid_old_builds(self) -> None:
        """Has the code built before each run if the tests would otherwise load an old build of it."""
        project, suite = self._project, self._suite
        self._executor.builds = suite.builds or self._memory.builds
        if suite.runner.language != "javascript" or suite.builds:
            return
        if not (stale := await old_builds.find(project, self._executor, self._ranking, self._deadline)):
            return
        if commands := old_builds.build_commands(project, suite, list(stale)):
            self._executor.builds = self._memory.builds = tuple(dict.fromkeys([*self._memory.builds, *commands]))
            self._credits = []
        else:
            copy = project.change.name(next(iter(stale.values())))
            self._gap(f"the tests may load the old build in {copy}. Set `test_command` to one that builds first")

    async def _take_credit(self) -> None:
        for credit in self._credits:
            files = self._suite.files if credit.files is None else credit.files
            if credit.passed and not self._ran_everything and (credit.files is None or self._done.isdisjoint(files)):
                self._credited = credit.passed if credit.files is None else self._credited + credit.passed
                self._done.update(files)
                self._ran_everything = credit.files is None
        if self._credited and self._suite.runner.selects == "request":  # did those runs import the draft?
            selection = Selection(tuple(self._ranking.nearest), load_only=True)
            run = await self._executor.run(self._project.change.after, selection, self._left())
            self._record(replace(run, timed_out=True), selection)

    async def _count_fixed(self) -> None:
        self._progress("the nearest tests without the change")
        seconds = min(self._left(), 3 * self._seconds + 10)  # the change may fix a hang
        base = await self._base.run_without_the_fix(self._ranking.nearest, seconds)
        self._explain_lost_tests(base)
        failures = base.failures
        passing = None if self._credited else self._passed
        excused = self._blame.excused
        fixed = count_fixed(self._project, self._suite, [each for each in failures if each.id not in excused], passing)
        self._found.fixed = min(fixed, len(self._passed) + self._credited)

    # Saying what did not run

    def _explain_nearest(self, run: Run) -> None:
        blame = self._blame
        cannot_run = [each for each in blame.old.values() if each.status == "unloadable"]
        cannot_run += [each for each in blame.old.values() if NEEDS_THE_NETWORK.search(each.message)]
        changed = {name for name in self._ranking.nearest if self._suite.folder / name in self._project.change.files}
        closest = {self._executor.unit_of(name) for name in (*changed, *self._ranking.nearest[:1])}
        blocked = [each for each in cannot_run if each.status == "unloadable" and each.file in closest]
        if not self._passed:
            blocked = cannot_run
        if run.timed_out and (not self._ranking.nearest or not self._done.issuperset(self._ranking.nearest)):
            what = "the build and the nearest tests" if self._executor.builds else "the nearest tests"
            self._gap(
                f"{what} did not end in {self._budget:g} s. {_MORE_TIME}, or see whether the change makes a test hang"
            )
        elif blocked:
            self._explain_blocked(blocked[0])
        else:
            self._explain_failures()

    def _explain_blocked(self, test: Outcome) -> None:
        cause = one_line(test.message.partition("\n")[0], 200)
        remedy = "Install what the tests need, or set `test_command`"
        self._gap(f"{test.id} cannot run here, even without the change ({cause}). {remedy}")

    def _explain_failures(self) -> None:
        if self._found.gaps:
            return
        if undecided := list(self._blame.undecided):
            self._gap(f"{undecided[0]} failed, and there was no time to see whether the change is why. {_MORE_TIME}")
        elif offline := list(self._blame.offline):
            self._gap(f"{offline[0]} is new and needs the network or a service that is not here. Run it yourself")
        elif packages := list(self._blame.uninstalled.values()):
            self._gap(f"the tests need `{packages[0]}`, which is not installed. Install the project's dependencies")

    def _explain_old_failures(self) -> None:
        """Tests that fail with and without the change say nothing of it. That matters where they are near it."""
        if self._found.gaps or not (old := list(self._blame.old.values())):
            return
        closest = set(map(self._executor.unit_of, self._ranking.nearest[:1]))
        nearest = [each for each in old if each.file in closest]
        blocked = [each for each in nearest if NEEDS_THE_NETWORK.search(each.message)]
        if len(nearest) > 1 and closest.isdisjoint(self._files_with_a_pass):
            blocked = nearest
        if not self._done.issuperset(self._ranking.nearest):  # the runner itself crashed before they had run
            blocked += [each for each in old if each.id == self._suite.runner.name]
        if blocked or not (self._passed or self._credited):
            first = (blocked or old)[0]
            cause = one_line(first.message.partition("\n")[0], 200)
            self._gap(
                f"the nearest tests fail here even without the change, such as {first.id} ({cause}). "
                "Run them yourself, or set `test_command`"
            )
            return
        related = set(map(self._executor.unit_of, self._ranking.related))
        if unloadable := [each for each in old if each.status == "unloadable" and each.file in related]:
            self._explain_blocked(unloadable[0])

    def _explain_lost_tests(self, base: Run) -> None:
        """A change to the code or its settings can make tests skip or vanish, which fails no run."""
        if self._credited or self._changes_only_tests():
            return
        passed = (base.report.outcomes[id] for id in sorted(base.passed - self._passed - self._blame.excused))
        silent = self._done - self._files_with_a_pass - self._blame.flaky  # a file can be flaky as a whole
        if lost := [each.id for each in passed if each.id in self._skipped or each.file in silent]:
            self._gap(f"the change keeps {count_of(len(lost), 'test')} from running, such as {lost[0]}")

    def _changes_only_tests(self) -> bool:
        change = self._project.change
        return all(belongs_to_tests(change.name(path)) for path in change.files)

    def _explain_no_result(self) -> None:
        if self._found.gaps or self._passed or self._credited or self._blame.old:
            return
        if not self._size(self._suite.files) and self._suite.files:
            self._gap(f"the change leaves {self._suite.runner.name} no test to run")
        elif self._ran_everything:
            self._gap(f"{self._suite.runner.name} ran no test. Set `test_command` to the command that runs them")
        else:
            self._gap(f"no test ended in {self._budget:g} s. {_MORE_TIME}")

    def remarks(self) -> list[Gap]:
        """Returns what the user should know of the failures that were not blamed on the change."""
        remarks = []
        old = () if self._found.gaps else self._blame.old.values()
        if failed := [each.id for each in old if each.status != "unloadable"]:
            remarks.append(f"{count_of(len(failed), 'test')} failed without the change too, such as {failed[0]}")
        if files := [each.id for each in old if each.status == "unloadable"]:
            remarks.append(f"{count_of(len(files), 'test file')} failed to load before too, such as {files[0]}")
        if flaky := sorted(self._blame.flaky):
            remarks.append(f"{count_of(len(flaky), 'test')} failed in only some runs, such as {flaky[0]}")
        return [Gap("limit", remark) for remark in remarks]
