"""Finds the flaky tests among those that have failed twice on a draft and not on its base.

Chance alone gives that result to one in eight tests that fail half of the time.
"""

import re
import time

from lsp_agent.checks.backends.tests.base import Base
from lsp_agent.checks.backends.tests.execution import Executor, Run, Selection
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import Outcome
from lsp_agent.checks.backends.tests.suites import Suite

_MOST_REPEATED = 3
_TOO_MANY_FOR_CHANCE = 4  # tests
_MORE_ON_THE_DRAFT, _MORE_ON_THE_BASE = 3, 2  # runs; with these, chance blames at most one flaky test in 200
_MOST_SECONDS = 30
# A value that is drawn at import, on a line that is not indented, is the same in all the repeats within one process.
_DRAWS_AT_RANDOM = re.compile(
    r"(?im)^(?!\s|#|(?:import|from|def|async|class) ).*(?:random|uuid[14]|secrets\.|fake|getpid)"
)


def to_repeat(failures: list[Outcome]) -> frozenset[str]:
    """Returns the ids that a probe should repeat within its process, which is far quicker than new runs."""
    return frozenset([each.id for each in failures if each.status == "failed"][:_MOST_REPEATED])


class Flakiness:
    """Runs a suite's suspect tests again, until chance is an unlikely cause of their failures."""

    def __init__(self, project: Project, suite: Suite, executor: Executor, base: Base) -> None:
        self._project, self._suite, self._executor, self._base = project, suite, executor, base

    async def among(self, suspects: list[Outcome], scope: Selection, draft: Run, base: Run, seconds: float) -> set[str]:
        """Returns the ids that pass on the draft or fail on the base after all. `draft` and `base` ran `scope`."""
        if len(suspects) >= _TOO_MANY_FOR_CHANCE or any(self._is_proven(each, draft, base) for each in suspects):
            return set()
        deadline = time.monotonic() + min(seconds, _MOST_SECONDS)
        ids = {each.id for each in suspects}
        flaky: set[str] = set()
        for _ in range(_MORE_ON_THE_DRAFT):
            if flaky != ids and (left := deadline - time.monotonic()) > draft.seconds:
                run = await self._executor.run(self._project.change.after, scope, left)
                flaky |= ids & run.passed
        for _ in range(_MORE_ON_THE_BASE):
            if (ids & base.passed) - flaky and (left := deadline - time.monotonic()) > base.seconds:
                run = await self._base.run(scope, left, uncached=True)
                flaky |= ids & {each.id for each in run.failures}
        return flaky

    def _is_proven(self, failure: Outcome, draft: Run, base: Run) -> bool:
        """Whether a failure needs no more runs: its file does not load, or its repeats agreed on each side."""
        if failure.status == "unloadable":
            return bool(failure.file)
        if failure.id not in draft.report.steady or failure.id in base.passed - base.report.steady:
            return False
        return not _DRAWS_AT_RANDOM.search(self._project.read(self._suite.folder / failure.file) or "")
