"""Puts what a verdict found into lines for people to read."""

from lsp_agent.workspace.verdict import Gap, Verdict

_HEADINGS = {"tests-not-run": "", "tests-off": "", "limit": "Note: "}  # what is said of tests stands by itself
_MOST_ADVICE = 5


def failures(verdict: Verdict) -> list[str]:
    """Returns a line for each new error and each broken test."""
    return [*map(str, verdict.added), *map(str, verdict.broken_tests)]


def findings(verdict: Verdict, said: set[Gap] | None = None) -> list[str]:
    """Returns the failures, then the advice, then what went unchecked.

    `said` holds the remarks that this user has seen. They are left out, and the new ones are added to it.
    """
    lines = failures(verdict) + [f"Advice: {problem}" for problem in verdict.advice[:_MOST_ADVICE]]
    if (more := len(verdict.advice) - _MOST_ADVICE) > 0:
        lines.append(f"Advice: and {more} more")
    for gap in verdict.gaps:
        if gap.kind != "tests-pending" and (said is None or gap not in said):
            lines.append(f"{_HEADINGS.get(gap.kind, 'Not checked: ')}{gap}")
        if said is not None and not gap.rules_out_clean:
            said.add(gap)
    if not verdict.gaps:  # it was stored before gaps had kinds
        lines += [f"Not checked: {reason}" for reason in verdict.unchecked]
    return lines
