"""What an accept or a reject did, as every front end reports it."""

from collections.abc import Collection

import msgspec

from lsp_agent.service.findings import failures
from lsp_agent.text.lines import count_of
from lsp_agent.workspace.verdict import Problem, Verdict

_MOST_NAMED = 3


class Reviewed(msgspec.Struct, frozen=True):
    """What was accepted or rejected."""

    title: str
    hunks: int | None  # how many were chosen, or None for all

    def __str__(self) -> str:
        return f'"{self.title}"' if self.hunks is None else f'{count_of(self.hunks, "hunk")} of "{self.title}"'


class Rejected(Reviewed, frozen=True):
    """What was rejected."""

    details: str = ""  # what became of the changes that its task had made to the files already

    @property
    def report(self) -> str:
        """All of it, for the user."""
        return f"Rejected {self}. {self.details}".rstrip()


class Accepted(Reviewed, frozen=True):
    """What was accepted, and what the checks say of it."""

    check: Verdict | None = None  # for the files as they were at the accept; None where only some hunks were chosen
    was_stale: bool = False  # the user had been shown an earlier verdict
    needs_the_rest: tuple[Problem, ...] = ()  # errors that the chosen hunks add only because others were left out
    tests_came_late: bool = False  # the user had been shown the verdict without them

    @property
    def has_problems(self) -> bool:
        """Whether what was applied adds errors or breaks tests."""
        return bool(self.needs_the_rest) or (self.check is not None and self.check.state == "problems")

    @property
    def warning(self) -> str:
        """The problems that the user has not been shown yet, or nothing."""
        if self.needs_the_rest:
            return f"What you accepted needs hunks that you left out: {_listed(self.needs_the_rest)}"
        if self.check and self.was_stale and self.has_problems:
            return f"The project changed after this was checked. {self.check} {_listed(failures(self.check))}".rstrip()
        if self.check and self.tests_came_late and self.has_problems:
            return f"The tests of {self} have ended. {self.check} {_listed(failures(self.check))}"
        return ""


def _listed(problems: Collection[Problem | str]) -> str:
    return "; ".join(str(problem) for problem in list(problems)[:_MOST_NAMED])
