"""Finds the flaky tests among those that have failed twice on a draft and not on its base.

Chance alone gives that result to one in eight tests that fail half of the time. Tests that fail together prove no more
than one does, since they may share a flaky fixture.
"""

import re
import time
from typing import NamedTuple

from lsp_agent.checks.backends.tests.base import Base
from lsp_agent.checks.backends.tests.execution import Executor, Run, Selection
from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import Outcome
from lsp_agent.checks.backends.tests.suites import Suite

_MORE_ON_THE_DRAFT, _MORE_ON_THE_BASE = 3, 2  # runs; with these, chance blames at most one flaky test in 200
# A value that is drawn at import, on a line that is not indented, is the same in all the repeats within one process.
_DRAWS_AT_RANDOM = re.compile(
    r"(?im)^(?!\s|#|(?:import|from|def|async|class) ).*(?:random|uuid[14]|secrets\.|fake|getpid)"
)
_DOES_NOT_COMPILE = re.compile(
    r"\b(?:Syntax|Indentation|Import|ModuleNotFound|Name|Reference)Error\b|Cannot find (?:module|package)"
    r"|\berror TS\d+|\berror\[E\d+\]|could not compile|\.go:\d+:\d+: |:\d+: (?:fatal )?error: |undefined reference to"
)


class Doubts(NamedTuple):
    """The suspects that are not to be blamed."""

    flaky: list[Outcome]  # they pass on the draft or fail on the base after all
    undecided: list[Outcome]  # there was no time for their repeats


def to_repeat(failures: list[Outcome]) -> frozenset[str]:
    """Returns the ids that a probe should repeat within its process, which is far quicker than new runs."""
    return frozenset(each.id for each in failures if each.status == "failed")


class Flakiness:
    """Runs a suite's suspect tests again, until chance is an unlikely cause of their failures."""

    def __init__(self, project: Project, suite: Suite, executor: Executor, base: Base) -> None:
        self._project, self._suite, self._executor, self._base = project, suite, executor, base

    async def among(self, suspects: list[Outcome], scope: Selection, draft: Run, base: Run) -> Doubts:
        """Repeats the suspects that need it. `draft` and `base` ran `scope`.

        The repeats have a time budget of their own, so that a failure which is found late is still settled.
        """
        change = self._project.change
        deadline = time.monotonic() + change.settings.test_timeout
        unproven = failing = [each for each in suspects if not self._is_proven(each, draft, base)]
        for on_draft in [True] * _MORE_ON_THE_DRAFT + [False] * _MORE_ON_THE_BASE:
            if not any(on_draft or _may_have_passed(each, base) for each in failing):
                break
            left = deadline - time.monotonic()
            if on_draft:
                run = await self._executor.run(change.after, scope, left)
            else:
                run = await self._base.run(scope, left, uncached=True)
            if run.timed_out:
                return Doubts([each for each in unproven if each not in failing], failing)
            if on_draft:
                failing = [each for each in failing if _fails_in(run, each)]
            else:
                failed = {each.id for each in run.failures}
                failing = [each for each in failing if each.id not in failed]
        return Doubts([each for each in unproven if each not in failing], [])

    def _is_proven(self, failure: Outcome, draft: Run, base: Run) -> bool:
        """Whether a failure needs no more runs: the code does not compile, or its repeats agreed on each side."""
        if failure.status == "unloadable":
            return bool(_DOES_NOT_COMPILE.search(failure.message))
        if failure.id not in draft.report.steady or failure.id in base.passed - base.report.steady:
            return False
        return not _DRAWS_AT_RANDOM.search(self._project.read(self._suite.folder / failure.file) or "")


def _may_have_passed(failure: Outcome, base: Run) -> bool:
    """A new test has no result on the base. Nor has the loading of a file or the runner itself, where it succeeds."""
    return failure.id in base.passed or bool(base.passed and (failure.status == "unloadable" or not failure.file))


def _fails_in(run: Run, failure: Outcome) -> bool:
    if outcome := run.report.outcomes.get(failure.id):
        return outcome.failed
    return any(each.file == failure.file for each in run.failures)  # its id may hold a random parameter
