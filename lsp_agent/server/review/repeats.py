"""Tells a repeated Accept or Reject from a wrong one. A double click, or a lens that is not redrawn yet, sends one."""

from collections import deque
from collections.abc import Awaitable, Collection
from typing import TypeVar

from lsp_agent.workspace.proposals import Proposal

T = TypeVar("T")
_MOST_REMEMBERED = 100

Step = tuple[str, str, frozenset[str]]  # the verb, the proposal's id, and the hunks' ids


def step_of(verb: str, proposal: Proposal, hunks: Collection[str] | None) -> Step:
    """Describes an accept or a reject. With no `hunks`, it is of all the proposal's."""
    return verb, proposal.id, frozenset(_hunks_of(proposal) if hunks is None else hunks)


class Repeats:
    """Remembers the accepts and rejects that are under way, and the last that were done."""

    def __init__(self) -> None:
        self._running: list[Step] = []
        self._done: deque[Step] = deque(maxlen=_MOST_REMEMBERED)

    def is_repeat(self, verb: str, id: str, hunks: Collection[str] | None, pending: Proposal | None) -> bool:
        """Says whether all that a command names is being, or was, accepted or rejected as it asks."""
        waiting = _hunks_of(pending) if pending else set()
        running = {hunk for step in self._running if step[:2] == (verb, id) for hunk in step[2]}
        done = {hunk for step in self._done if step[:2] == (verb, id) for hunk in step[2]}
        wanted = (waiting or done) if hunks is None else set(hunks)
        return bool(wanted) and wanted <= running | (done - waiting)

    def begin(self, step: Step, work: Awaitable[T]) -> Awaitable[T]:
        """Notes that a step is under way from now on. Awaiting the result carries it out."""
        self._running.append(step)
        return self._finish(step, work)

    async def _finish(self, step: Step, work: Awaitable[T]) -> T:
        try:
            result = await work
        finally:
            self._running.remove(step)
        self._done.append(step)
        return result


def _hunks_of(proposal: Proposal) -> set[str]:
    return {hunk.id for file in proposal.files.values() for hunk in file.hunks}
