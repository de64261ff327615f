"""A session's running commands."""

import asyncio
import itertools
import os
from collections.abc import Coroutine
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.process.job import Job, Launch
from lsp_agent.process.reaper import reaper
from lsp_agent.process.scratch import make_scratch, remove_scratch
from lsp_agent.process.sweep import sweep

J = TypeVar("J", bound=Job)
MOST_JOBS = 256


class HasState(Protocol):
    """What this layer knows of a workspace."""

    @property
    def state(self) -> Path:
        """The folder where the workspace's own records are kept."""


class Jobs:
    """Starts jobs, finds them again, and ends them all with the session."""

    def __init__(self, workspace: HasState) -> None:
        self._logs = workspace.state / "overflow"
        self._mark = f"job-{os.urandom(8).hex()}-"
        self._ids = itertools.count(1)
        self._jobs: dict[int, Job] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._kept: dict[int, Job] = {}
        reaper.watch(self._mark)

    @cached_property
    def scratch(self) -> Path:
        """A private folder that lasts as long as the session."""
        return make_scratch()

    @property
    def running(self) -> list[Job]:
        """The jobs of which some process still runs."""
        return [job for job in self._jobs.values() if job.alive]

    def input_file(self, text: str, extension: str) -> Path:
        """Writes a private file that holds `text` for a command to read."""
        path = self.scratch / f"input_{os.urandom(4).hex()}.{extension}"
        storage.write_private(path, text.encode())
        return path

    async def start(self, kind: type[J], launch: Launch) -> J:
        """Starts a job, or a terminal."""
        self._jobs = {job.id: job for job in self.running}
        if len(self._jobs) >= MOST_JOBS:
            raise Refusal(f"{MOST_JOBS} commands are still running. Stop some with MonitorStop.")
        mark = f"{self._mark}{(id := next(self._ids))}."
        job = kind(id, launch, mark, self._logs / f"{mark}log")
        await job.start()
        self._jobs[id] = job
        return job

    def keep(self, job: Job) -> bool:
        """Lets later calls find a job that outlasts its own. False if it was kept already."""
        if job.id in self._kept:
            return False
        self._kept[job.id] = job
        for old in [each for each in self._kept.values() if not each.alive][:-MOST_JOBS]:
            del self._kept[old.id]
        return True

    def of(self, conversation: str) -> list[Job]:
        """Returns the jobs that a conversation has kept."""
        return [job for job in self._kept.values() if job.launch.conversation == conversation]

    def find(self, conversation: str, id: int) -> Job:
        """Returns one of a conversation's jobs. Raises `Refusal`."""
        if job := next((job for job in self.of(conversation) if job.id == id), None):
            return job
        raise Refusal(f"This conversation has no job {id}. MonitorList shows its jobs.")

    def attend(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Runs `work` until it ends or the session does."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def stop(self, conversation: str) -> None:
        """Ends all that one conversation has running."""
        await asyncio.gather(*(job.stop() for job in self.running if job.launch.conversation == conversation))

    async def close(self) -> None:
        """Ends every job, and removes the scratch folder."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, *(job.stop() for job in self.running), return_exceptions=True)
        sweep([], [self._mark])
        reaper.forget(self._mark)
        if "scratch" in vars(self):
            await remove_scratch(self.scratch)
