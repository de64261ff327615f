"""`lsp-agent chat`."""

import asyncio
import os
import signal
import sys
from argparse import Namespace
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

from lsp_agent.cli.exit_status import DONE
from lsp_agent.cli.task_runner import set_up_if_new
from lsp_agent.cli.wiring import open_service, resumed, with_service
from lsp_agent.errors import UsageError
from lsp_agent.service.service import Service


def chat(arguments: Namespace) -> int:
    """Opens the terminal chat."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        raise UsageError("The chat needs a terminal that can move its cursor. Without one, use `lsp-agent run`.")
    from lsp_agent.cli.chat.controller import Controller

    async def converse(service: Service) -> int:
        conversation = resumed(arguments, service)
        await set_up_if_new(service)
        if sys.platform != "win32" and (task := asyncio.current_task()):
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, task.cancel)  # the window was closed
        async with AsyncExitStack() as owned:
            await Controller(service, conversation, _Folders(arguments, service, owned).open).run()
        return DONE

    return with_service(arguments, converse)


class _Folders:
    """A folder that the user leaves stays open, so that its background commands go on."""

    def __init__(self, arguments: Namespace, first: Service, owned: AsyncExitStack) -> None:
        self._current, self._owned = first, owned
        self._services = {first.workspace.root: first}
        # `--trust` and `--add-dir` were given with the first folder in mind.
        self._flags = Namespace(**{key: value for key, value in vars(arguments).items() if key != "trust"})
        if "add_dir" in arguments:
            self._flags.add_dir = [str(first.workspace.resolve(name)) for name in arguments.add_dir]

    async def open(self, folder: Path) -> Service:
        if folder not in self._services:
            self._services[folder] = await self._owned.enter_async_context(aclosing(open_service(self._flags, folder)))
        service = self._services[folder]
        await service.review.recover()
        service.setup.override(**self._current.setup.overrides)
        os.chdir(folder)
        self._current = service
        return service
