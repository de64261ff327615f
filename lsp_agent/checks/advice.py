"""Tells the errors that count from advice, which fails nothing. A verdict and `fix` go by the same rule."""

import re
from typing import Literal, NamedTuple

from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.diagnostics import Diagnostic, compare, is_on_written_line
from lsp_agent.checks.project.config import listed_at
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job, Plan
from lsp_agent.checks.python.guesses import Guesses
from lsp_agent.checks.sparse import excuse_sparse_imports
from lsp_agent.checks.unresolved import excuse_missing_imports
from lsp_agent.workspace.verdict import Gap

Weight = Literal["error", "advice", "nothing"]


class Findings(NamedTuple):
    """What one report adds to a verdict."""

    fixed: list[Diagnostic]
    added: list[Diagnostic]
    advice: list[Diagnostic]
    gaps: list[Gap]


def weigh(job: Job, plan: Plan, report: Report, change: Change) -> Findings:
    """Compares the two sides of a report, and sorts what is new into errors and advice."""
    gone, new = compare(report.before, report.after, change.files)
    absent, import_gaps = excuse_missing_imports(job, plan.language, report, new, change)
    new = [error for error in new if error not in absent]
    left_out, sparse_gaps = excuse_sparse_imports(new, change)
    old_rule, rule = (Rule(job, plan, Files(change.workspace, side)) for side in (change.base, change.drafted))
    fixed = [error for error in gone if old_rule.weight(error) == "error"]
    findings = Findings(fixed, [], list(report.advice), [*report.gaps, *import_gaps, *sparse_gaps])
    # With a version that the project did not choose, a rule that its code already breaks may be one that is new.
    unenforced = {error.code for error in report.before if job.launch.is_bundled and job.spec.role == "lint"}
    for error in (error for error in new if error not in left_out):
        was_sound, is_certain = not is_on_written_line(error, change.files), job.spec.is_certain(error)
        weight = rule.weight(error, was_sound=was_sound)
        if weight == "error" and (is_certain or error.code not in unenforced):
            findings.added.append(error)
        elif weight != "nothing":
            findings.advice.append(error)
            if is_certain and was_sound and error.path in plan.out_of_scope:
                cause = f"the project does not check this file, but the change seems to break it: {error.message}"
                findings.gaps.append(Gap("unchecked-caller", cause, change.name(error.path)))
    return findings


class Rule:
    """Weighs one job's findings, in the text that `files` has."""

    def __init__(self, job: Job, plan: Plan, files: Files) -> None:
        self._job, self._plan = job, plan
        self._guesses = Guesses(files, plan.files)

    def weight(self, error: Diagnostic, *, was_sound: bool = False) -> Weight:
        """Returns how much an error counts. `was_sound` says that it is new, on a line that is untouched."""
        job, spec = self._job, self._job.spec
        if spec.role == "format":  # it matters only where CI runs the formatter
            return "error" if job.usage.is_invoked else "advice"
        if not job.stands_in:
            return "error" if not job.launch.is_bundled or _is_selected(job, error) else "advice"
        is_certain = spec.is_certain(error)
        if is_certain and error.code == "F821":  # ruff's undefined name, which is weighed as ty's is
            return (
                "error" if self.is_fact(error._replace(code="unresolved-reference"), was_sound=was_sound) else "advice"
            )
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


def _is_selected(job: Job, error: Diagnostic) -> bool:
    """A linter's default rules grow from version to version, and ours may be newer than the project's."""
    spec, settings = job.spec, job.usage.settings
    if not spec.lasting_defaults or spec.is_certain(error) or re.match(spec.lasting_defaults, error.code):
        return True
    if any(listed_at(settings, ("select", "lint.select", "extend"), split=False)):
        return True
    return error.code.startswith(tuple(listed_at(settings, ("extend-select", "lint.extend-select"))))
