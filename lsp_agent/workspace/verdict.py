"""The verdict: what the project's checkers and tests found out about one revision of a draft."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from lsp_agent.text.lines import count_of

GapKind = Literal[
    "no-checker",  # none is known for the file, or it is not installed, or it needs trust
    "checker-failed",  # it crashed, timed out, or could not load the project
    "skipped-file",  # a checker ran, but passed over a changed file
    "unchecked-caller",  # a file that no checker looks at uses something that changed
    "settings",  # a checker's own settings changed, which can hide errors
    "unresolved-import",  # a dependency is missing, or its new version is, so what it provides is unknown
    "tests-not-run",  # the tests nearest to the change should have run, and did not
    "tests-pending",  # their result follows
    "tests-off",  # the project has tests, but they may not run here
    "limit",  # something that this checker never sees, such as linking
]
# These only say how far a verdict reaches. Every other kind rules out `clean`.
_REMARKS: tuple[GapKind, ...] = ("tests-off", "limit")
_ABOUT_TESTS: tuple[GapKind, ...] = ("tests-not-run", "tests-pending", "tests-off")


class Problem(msgspec.Struct, frozen=True):
    """One finding of a checker. Lines and columns count from 1, and columns are in UTF-16 units."""

    path: str
    line: int
    message: str
    source: str
    column: int = 1
    code: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message} ({self.source})"


class Gap(msgspec.Struct, frozen=True):
    """Something that the checks could not see. The message gives the cause, and the remedy if there is one."""

    kind: GapKind
    message: str
    path: str = ""

    @property
    def rules_out_clean(self) -> bool:
        """Whether a verdict with this gap cannot be `clean`."""
        return self.kind not in _REMARKS

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class BrokenTest(msgspec.Struct, frozen=True):
    """A test that fails on the draft, and did not fail without it."""

    id: str
    message: str  # the cause on the first line, then the details
    path: str = ""  # where the test is defined, if that is known
    line: int = 1

    def __str__(self) -> str:
        cause = self.message.partition("\n")[0]
        return f"{self.id}: {cause}"


class SuiteResult(msgspec.Struct, frozen=True):
    """How the project's tests did on the draft. `fixed` counts those among `passed` that failed without it."""

    passed: int = 0
    fixed: int = 0
    not_run: int = 0
    broken: tuple[BrokenTest, ...] = ()


class Inputs(msgspec.Struct, frozen=True):
    """What a verdict read besides the draft. Once any of it changes, the verdict is stale."""

    languages: tuple[str, ...] = ()  # their sources, settings and manifests
    everything: bool = False  # any other file too, since tests ran
    stamp: str = ""  # stands for those files as they were, with their unsaved buffers
    altered: tuple[str, ...] = ()  # the names whose definitions the draft removes or alters
    imported: tuple[str, ...] = ()  # the project's modules that the drafted files import


class Verdict(msgspec.Struct, frozen=True):
    """The result of checking a draft. It is stored with its proposal, and is the `check` of a JSON result."""

    state: Literal["clean", "problems", "unchecked"] = "unchecked"
    fixed: int = 0  # how many errors are gone
    added: tuple[Problem, ...] = ()  # new errors
    advice: tuple[Problem, ...] = ()  # new findings that fail nothing
    tests: SuiteResult | None = None  # None where no test ran
    checkers: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()
    unchecked: tuple[str, ...] = ()  # each of `gaps` as a sentence
    revision: str = ""  # of the draft
    inputs: Inputs | None = None

    @property
    def has_gaps(self) -> bool:
        """Whether something went unchecked that would rule out `clean`."""
        return any(gap.rules_out_clean for gap in self.gaps)

    @property
    def broken_tests(self) -> tuple[BrokenTest, ...]:
        """The tests that the draft breaks."""
        return self.tests.broken if self.tests else ()

    @property
    def awaits_tests(self) -> bool:
        """Whether it was given before the tests had run, for their result to follow."""
        return any(gap.kind == "tests-pending" for gap in self.gaps)

    def concluded(self, gaps: Iterable[Gap] = (), tests: SuiteResult | None = None) -> "Verdict":
        """Returns this verdict with `gaps` and `tests` added, in the state that follows from all its findings."""
        earlier = [gap for gap in self.gaps if gap.kind != "tests-pending"]
        every_gap = sorted(dict.fromkeys([*earlier, *gaps]), key=lambda gap: not gap.rules_out_clean)
        verdict = msgspec.structs.replace(
            self, tests=tests or self.tests, gaps=tuple(every_gap), unchecked=tuple(map(str, every_gap))
        )
        if verdict.added or verdict.broken_tests:
            return msgspec.structs.replace(verdict, state="problems")
        return msgspec.structs.replace(verdict, state="unchecked" if verdict.has_gaps else "clean")

    def __str__(self) -> str:
        """Says it in a line, such as "No new errors (mypy, ruff). 214 tests pass."."""
        return " ".join(filter(None, [self._about_errors(), self._about_gaps(), self._about_tests()]))

    def _about_errors(self) -> str:
        checkers = f" ({', '.join(self.checkers)})" if self.checkers else ""
        if self.added:
            also_fixed = f", fixes {self.fixed}" if self.fixed else ""
            return f"Adds {count_of(len(self.added), 'error')}{also_fixed}{checkers}."
        if self.fixed:
            return f"Fixes {count_of(self.fixed, 'error')}, adds none{checkers}."
        if self.checkers:
            return f"No new errors{checkers}."
        if self.tests:
            return ""
        return "No code to check." if self.state == "clean" else "Not checked."

    def _about_gaps(self) -> str:
        said_otherwise = ("tests-pending",) if self.tests and self.tests.passed else _ABOUT_TESTS
        has_gap = any(gap.rules_out_clean and gap.kind not in said_otherwise for gap in self.gaps)
        return "Partly unchecked." if has_gap and (self.checkers or self.tests) else ""

    def _about_tests(self) -> str:
        tests = self.tests
        if self.awaits_tests:
            return "Tests are running."
        if tests and tests.broken:
            return f"Breaks {count_of(len(tests.broken), 'test')}."
        if not (tests and tests.passed):
            return "Tests not run." if any(gap.kind in _ABOUT_TESTS for gap in self.gaps) else ""
        words = "1 test passes" if tests.passed == 1 else f"{tests.passed} tests pass"
        if tests.fixed:
            words += f" ({tests.fixed} failed before)"
        if tests.not_run:
            words += f"; {tests.not_run} not run"
        return f"{words}."
