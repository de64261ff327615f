"""Finds where a failed test is defined."""

from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.reports import Outcome
from lsp_agent.checks.backends.tests.suites import Suite
from lsp_agent.text.lines import one_line, shortened
from lsp_agent.workspace.verdict import BrokenTest

_LONGEST_CAUSE, _LONGEST_MESSAGE = 300, 2000


def file_of(project: Project, suite: Suite, outcome: Outcome) -> str:
    """Returns the file that defines a test. Some runners do not say, so it is looked for by the test's name."""
    if outcome.file in suite.files:
        return outcome.file
    name = _short_name(outcome.id)
    candidates = [each for each in suite.files if outcome.file in ("", ".") or each.startswith(f"{outcome.file}/")]
    return next((each for each in candidates if name in (project.read(suite.folder / each) or "")), "")


def _short_name(id: str) -> str:
    for separator in ("::", " > ", " › ", ": "):
        id = id.rpartition(separator)[2]
    return id.partition("/")[0] if id.startswith(("Test", "Example")) else id


def as_broken_test(project: Project, suite: Suite, outcome: Outcome) -> BrokenTest:
    """Returns a failure as the verdict has it."""
    message = shortened(outcome.message, _LONGEST_MESSAGE) or "it fails"
    if len(cause := message.partition("\n")[0]) > _LONGEST_CAUSE:  # summaries show the first line
        message = f"{one_line(cause, _LONGEST_CAUSE)}\n{message}"
    if not (name := file_of(project, suite, outcome)):
        return BrokenTest(outcome.id, message)
    text = project.read(suite.folder / name) or ""
    line = outcome.line or text.count("\n", 0, max(text.find(_short_name(outcome.id)), 0)) + 1
    return BrokenTest(outcome.id, message, project.change.name(suite.folder / name), line)
