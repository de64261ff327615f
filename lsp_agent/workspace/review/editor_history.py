"""Tells from a file's text which changes an editor has taken it through, where later ones rewrote earlier ones."""

from collections.abc import Sequence

from lsp_agent.workspace.draft import FileDraft


def is_in(step: FileDraft, text: str | None) -> bool:
    """Whether `text` has all of the step's changes."""
    return not step.without_mode().over(text).hunks


def were_taken(steps: Sequence[FileDraft], text: str | None) -> list[bool]:
    """Says of each of `steps` whether it was on the way to `text`."""
    taken = []
    for step in reversed(steps):
        taken.append(is_in(step, text))
        if taken[-1]:
            text = step.reversed().over(text).text
    return taken[::-1]


def steps_between(steps: Sequence[FileDraft], before: str | None, after: str) -> list[int]:
    """Returns the places of those `steps` that lead, in their order, from `before` to `after`."""
    possible = {}
    for at, step in enumerate(steps):
        moved = step.over(before)
        if moved.changes and not moved.has_conflict:
            possible[at], before = step, moved.text
    return [at for at, taken in zip(possible, were_taken([*possible.values()], after), strict=True) if taken]
