"""Tells the errors that count from advice, which fails nothing. A verdict and `fix` go by the same rule."""

from typing import Literal

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job, Plan
from lsp_agent.checks.python.guesses import Guesses

Weight = Literal["error", "advice", "nothing"]


class Rule:
    """Weighs one job's findings, in the text that `files` has."""

    def __init__(self, job: Job, plan: Plan, files: Files) -> None:
        self._job, self._plan = job, plan
        self._guesses = Guesses(files, plan.files)

    def weight(self, error: Diagnostic, *, was_sound: bool = False) -> Weight:
        """`was_sound` says that the error is new, on a line that the change did not touch."""
        job, spec = self._job, self._job.spec
        if not job.stands_in:
            return "error"
        is_certain = spec.is_certain(error)
        if spec.role == "lint":  # its other rules are a style that the project never asked for
            return "error" if is_certain else "advice" if error.severity in ("error", "warning") else "nothing"
        if spec.backend == "built-in":
            return "error" if is_certain else "advice"
        if error.path in self._plan.out_of_scope and "syntax" not in error.code:
            return "advice"
        return "error" if self.is_fact(error, was_sound=was_sound) else "advice"

    def is_fact(self, error: Diagnostic, *, was_sound: bool) -> bool:
        """Whether a stand-in's error is more than a guess about dynamic code."""
        is_certain = self._job.spec.is_certain(error)
        if self._plan.language.name == "python":
            return self._guesses.is_fact(error, is_certain=is_certain, was_sound=was_sound)
        return is_certain or was_sound
