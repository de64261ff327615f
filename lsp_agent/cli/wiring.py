"""From the command line to a service on the current folder."""

import asyncio
import signal
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from lsp_agent.cli.display.output import Plain
from lsp_agent.cli.exit_status import INTERRUPTED
from lsp_agent.errors import UsageError
from lsp_agent.service.service import Service
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.workspace import Workspace


def flags(arguments: Namespace) -> dict[str, Any]:
    """Picks out the arguments that are settings."""
    return {key: value for key, value in vars(arguments).items() if key in Settings.__struct_fields__}


def open_service(arguments: Namespace, folder: Path | None = None) -> Service:
    """Opens `folder`, or the current one, with the settings that the arguments give."""
    workspace = Workspace(folder or Path.cwd().resolve())
    return Service(workspace, partial(flags, arguments), flags_from="command line", trust="trust" in arguments)


def resumed(arguments: Namespace, service: Service) -> str | None:
    """Returns the conversation that `--continue` or `--resume` names."""
    if not arguments.go_on:
        return service.conversations.require(arguments.resume) if arguments.resume else None
    if not (latest := service.conversations.latest()):
        raise UsageError("There is no conversation to continue in this folder.")
    return latest


def text_output() -> Plain:
    """Chooses how to draw: for a person at a terminal, or as plain text."""
    if not sys.stdout.isatty():
        return Plain()
    from lsp_agent.cli.display.terminal import Terminal

    return Terminal()


def with_service(
    arguments: Namespace, command: Callable[[Service], Awaitable[int]], *, load_settings: bool = True
) -> int:
    """Runs `command`, which Ctrl-C and SIGTERM cancel, and returns its exit status."""

    async def main() -> int:
        task = asyncio.current_task()
        assert task
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with aclosing(open_service(arguments)) as service:
            if load_settings:
                await service.review.recover()
                service.setup.reload()
            return await command(service)

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        return INTERRUPTED
