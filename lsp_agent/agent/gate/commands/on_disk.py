"""Keeps a checkpoint around the commands that run on the real files."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from lsp_agent.agent.calls.tool import Context, Effects
from lsp_agent.agent.turn.draft import TaskDraft
from lsp_agent.process.job import Job


class Counting:
    """Counts what such commands change as part of the task's change, until they end or the turn does."""

    def __init__(self, draft: TaskDraft) -> None:
        self._draft = draft
        self.started: dict[str, Job] = {}  # by call
        self._open: dict[Job, AsyncExitStack] = {}  # the checkpoints of jobs that have outlasted their calls

    @asynccontextmanager
    async def around(self, context: Context, effects: Effects) -> AsyncIterator[None]:
        """Takes a checkpoint around a call that runs on the real files.

        What the user runs with `!` is their own doing, and no part of the task.
        """
        async with AsyncExitStack() as stack:
            if effects.runs_code and context.place == "disk" and not (context.only_reads or context.by_user):
                await stack.enter_async_context(self._draft.counting_changes(self._redirected_to(effects)))
                yield
                if (job := self.started.pop(context.call, None)) and job.still_writes:
                    self._open[job] = stack.pop_all()
            else:
                yield

    async def record_ended(self) -> None:
        """Records the changes of the jobs that have ended."""
        for job in [job for job in self._open if job.gone.is_set()]:
            if checkpoint := self._open.pop(job, None):
                await checkpoint.aclose()

    async def record_all(self, *, go_on: bool) -> None:
        """Records what the jobs have changed so far. With `go_on`, it watches those that still run from here."""
        checkpoints, self._open = self._open, {}
        await asyncio.gather(*(checkpoint.aclose() for checkpoint in checkpoints.values()))
        for job in checkpoints if go_on else ():
            if job.alive:
                self._open[job] = AsyncExitStack()
                await self._open[job].enter_async_context(self._draft.counting_changes())

    def _redirected_to(self, effects: Effects) -> set[Path]:
        """Returns the files that a command line writes with `>`."""
        if not effects.command or ">" not in effects.command:
            return set()
        from lsp_agent.permissions.shell.parse import parse  # too slow to import at start-up

        redirects = parse(effects.command, str(self._draft.view.resolve(effects.cwd or "."))).redirects
        targets = (os.path.join(each.cwd, each.target.text) for each in redirects if each.writes and each.cwd)
        return {Path(os.path.realpath(target)) for target in targets}
