"""Runs tests on the project as it was before the change."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from lsp_agent.checks.backends.tests.execution import Executor, Run, Selection
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import Outcome, Report
from lsp_agent.checks.backends.tests.runners import belongs_to_tests, count_tests
from lsp_agent.checks.backends.tests.suites import Suite


class Base:
    """One suite without the change. `runs` holds the results so far, also from earlier drafts on the same base."""

    def __init__(self, project: Project, suite: Suite, executor: Executor, runs: dict[Selection, Run]) -> None:
        self._project, self._suite, self._executor, self._runs = project, suite, executor, runs

    async def run(self, selection: Selection, seconds: float, *, uncached: bool = False) -> Run:
        """Runs those of the selected tests that exist without the change. `uncached` rules out an earlier result."""
        existing = tuple(name for name in selection.files or self._suite.files if not self._is_new(name))
        if not existing and self._suite.runner.command:
            return Run(Report())
        if selection.files:
            selection = replace(selection, files=existing or None)
        key = replace(selection, order=(), stop_early=False, old_failures=frozenset())  # these change no passing run
        if not uncached and (run := self._runs.get(key)):
            return run
        run = await self._executor.run(self._project.base(), selection, seconds, uncached=uncached)
        if not run.timed_out and not run.failures:  # a failure may end with an install, which no fingerprint shows
            self._runs[key] = run
        return run

    async def run_without_the_fix(self, files: Sequence[str], seconds: float) -> Run:
        """Runs these test files, as the draft has them, on the code as it was."""
        if seconds <= 0:
            return Run(Report())
        change = self._project.change
        selection = Selection(tuple(files) if files and self._suite.runner.selects != "nothing" else None)
        tests = [path for path in change.files if belongs_to_tests(change.name(path))]
        if 0 < len(tests) < len(change.files):
            return await self._executor.run(self._project.base(tests), selection, seconds)
        return await self.run(selection, seconds)

    def _is_new(self, name: str) -> bool:
        path = self._suite.folder / name
        if self._suite.runner.selects == "folder":  # a package is new only if all its files are
            folder = path.parent if name.endswith(".go") else path
            names = [each for each in self._project.names_under(folder) if "/" not in each and each.endswith(".go")]
            return all(self._project.is_new(folder / each) for each in names)
        if self._suite.runner.selects == "crate":
            manifests = (folder / "Cargo.toml" for folder in self._project.upwards(path.parent))
            path = next((manifest for manifest in manifests if self._project.has(manifest)), path)
        return self._project.is_new(path)


def count_fixed(project: Project, suite: Suite, failures: list[Outcome], passing: Collection[str] | None) -> int:
    """Counts the tests among the base's `failures` that pass on the draft. If `passing` is None, all do."""
    count = 0
    for failure in failures:
        if failure.status == "unloadable":
            # This hides which of the file's tests need the change, so the new ones are counted.
            place = suite.folder / failure.file
            files = [(path, file) for path, file in project.change.files.items() if place in (path, path.parent)]
            count += max(sum(project.count_tests(path) - count_tests(file.base or "") for path, file in files), 1)
        elif passing is None or failure.id in passing:
            count += 1
    return count
