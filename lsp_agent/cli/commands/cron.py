"""`cron`: the scheduled prompts of every workspace, and the daemon that runs them."""

import asyncio
import signal
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from lsp_agent import log
from lsp_agent.cli.display.output import note
from lsp_agent.cli.exit_status import DONE
from lsp_agent.service.admin.schedules import delete_scheduled, run_scheduled, scheduled_prompts
from lsp_agent.text.terminal import escape_controls


def add_options(parser: ArgumentParser) -> None:
    """Defines the command's arguments."""
    parser.set_defaults(action="list")
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="list the scheduled prompts (the default)")
    actions.add_parser("delete", help="delete a scheduled prompt").add_argument("id", metavar="ID")
    daemon = actions.add_parser("daemon", help="run the prompts as they come due")
    daemon.add_argument("--once", action="store_true", default=False, help="run those that are due now, and exit")


def cron(arguments: Namespace) -> int:
    """Lists the scheduled prompts, deletes one, or runs them."""
    if arguments.action == "daemon":
        asyncio.run(_daemon(once=arguments.once))
    elif arguments.action == "delete":
        delete_scheduled(arguments.id)
    else:
        print(escape_controls("\n".join(scheduled_prompts())) or "No prompt is scheduled.")
    return DONE


async def _daemon(*, once: bool) -> None:
    log.start()
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # Windows
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    await run_scheduled(stop, _log, note, once=once)


def _log(text: str) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S"), escape_controls(text), flush=True)
