"""`cron`: the scheduled prompts of every workspace, and the daemon that runs them."""

import asyncio
import signal
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from lsp_agent.cli.display.output import harmless, note
from lsp_agent.cli.main import DONE
from lsp_agent.errors import AgentError, UsageError, explain
from lsp_agent.tools.schedules.jobs import Job, Store
from lsp_agent.tools.schedules.unattended import POLL_SECONDS, outcome, run_job


def add_options(parser: ArgumentParser) -> None:
    parser.set_defaults(action="list")
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="list them, the next first (the default)")
    actions.add_parser("delete", help="delete one").add_argument("id", metavar="ID")
    daemon = actions.add_parser("daemon", help="run them as they come due")
    daemon.add_argument("--once", action="store_true", default=False, help="run those that are due now, and exit")


def cron(arguments: Namespace) -> int:
    store = Store()
    if arguments.action == "daemon":
        asyncio.run(_daemon(store, once=arguments.once))
    elif arguments.action == "delete":
        if arguments.id not in store.ids() or not store.delete(arguments.id):
            raise UsageError(f"There is no scheduled prompt {arguments.id}. `lsp-agent cron` lists them.")
    else:
        print(harmless("\n".join(f"{job}  [{job.root}]" for job in store.all())) or "No prompt is scheduled.")
    return DONE


async def _daemon(store: Store, *, once: bool) -> None:
    running: dict[str, asyncio.Task[None]] = {}
    complaints: set[str] = set()
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # Windows
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)

    async def run(job: Job) -> None:
        _log(outcome(job, await run_job(job, _log)))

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
                        note(explain(error))
            if once:
                await asyncio.gather(*running.values())
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), POLL_SECONDS)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)


def _log(text: str) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S"), harmless(text), flush=True)
