"""Lists, deletes and runs the scheduled prompts of every workspace."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from lsp_agent.errors import AgentError, UsageError, explain
from lsp_agent.tools.catalogue import built_in_tools
from lsp_agent.tools.schedules.jobs import ScheduledPrompt, ScheduleStore
from lsp_agent.tools.schedules.unattended import POLL_SECONDS, outcome, run_job


def scheduled_prompts() -> list[str]:
    """Describes each scheduled prompt in a line, the next one first."""
    return [f"{job}  [{job.root}]" for job in ScheduleStore().all()]


def delete_scheduled(id: str) -> None:
    """Deletes a scheduled prompt."""
    store = ScheduleStore()
    if id not in store.ids() or not store.delete(id):
        raise UsageError(f"There is no scheduled prompt {id}. `lsp-agent cron` lists them.")


async def run_scheduled(
    stop: asyncio.Event, report: Callable[[str], None], complain: Callable[[str], None], *, once: bool
) -> None:
    """Runs the prompts as they come due, until `stop` is set. With `once`, it runs those that are due now."""
    store = ScheduleStore()
    running: dict[str, asyncio.Task[None]] = {}
    complaints: set[str] = set()

    async def run(job: ScheduledPrompt) -> None:
        report(outcome(job, await run_job(job, built_in_tools(), report)))

    try:
        while not stop.is_set():
            running = {id: task for id, task in running.items() if not task.done()}
            for id in set(store.ids()) - running.keys():  # a slow run holds back its own next one
                try:
                    if job := store.take_if_due(id, time.time()):
                        running[id] = asyncio.create_task(run(job))
                except (AgentError, OSError) as error:
                    if explain(error) not in complaints:
                        complaints.add(explain(error))
                        complain(explain(error))
            if once:
                await asyncio.gather(*running.values())
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), POLL_SECONDS)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)
