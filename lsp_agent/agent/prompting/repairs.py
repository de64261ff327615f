"""Tells the model which tests its change breaks."""

from lsp_agent.text.lines import fenced
from lsp_agent.workspace.verdict import Verdict

_MOST_IN_FULL, _MOST_NAMED = 4, 20


def broken_tests_request(verdict: Verdict) -> str:
    """Returns the request to repair them: the first few with their output, and the others in a line each."""
    broken = verdict.broken_tests
    parts = [
        "These tests fail with your change, and did not fail without it. Fix the cause. Change a test only if the task "
        "changes what it should expect, and never skip or delete one to get past it. They run again when you stop."
    ]
    parts += [f"{test.id}\n{fenced(test.message)}" for test in broken[:_MOST_IN_FULL]]
    parts += [f"- {test}" for test in broken[_MOST_IN_FULL:_MOST_NAMED]]
    if len(broken) > _MOST_NAMED:
        parts.append(f"- and {len(broken) - _MOST_NAMED} more")
    return "\n".join(parts)
