"""Calls tools through a real gate, one at a time, so that a test can wait for what they started."""

import asyncio
import time
from contextlib import aclosing

from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.task import Task
from tests.support.model import call
from tests.support.project import Listener


class Driver:
    def __init__(self, project, session, answer):
        self.model, self.session, self.frontend, self.conversation = project.model, session, Listener(answer), None

    async def __call__(self, name, /, **arguments):
        self.model.script[:] = [call(name, **arguments)]
        task = Task("Do it.", "Do it", conversation=self.conversation)
        self.conversation = (await run_task(self.session, task, self.frontend)).conversation
        return self.model.results[-1]

    async def until(self, wanted, name, /, **arguments):
        """Calls a tool, then polls job 1 until all that came back holds `wanted`."""
        seen, deadline = await self(name, yield_time_ms=50, **arguments), time.monotonic() + 30
        while wanted not in seen and wanted not in seen.replace("\n", ""):  # a poll may end within it
            assert time.monotonic() < deadline, seen
            seen = seen.removesuffix(RUNNING) + await self("write_stdin", session_id=1, yield_time_ms=100)
        return seen

    async def type(self, chars, wanted):
        return await self.until(wanted, "write_stdin", session_id=1, chars=chars)


RUNNING = "[Running, with session_id 1.]"


def drive(project, steps, answer=None, **settings):
    """Runs `async def steps(tool)` in a session."""

    async def main():
        async with aclosing(project.session(**{"mode": "bypass", **settings})) as session:
            await steps(Driver(project, session, answer))

    asyncio.run(main())
