"""From the command line to a session on the current folder."""

import asyncio
import signal
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from lsp_agent.agent.session import Session
from lsp_agent.cli.display.output import Plain
from lsp_agent.cli.main import INTERRUPTED
from lsp_agent.conversation.journal import unknown_conversation
from lsp_agent.errors import UsageError
from lsp_agent.settings.load import Configuration, load_configuration
from lsp_agent.settings.schema import Settings
from lsp_agent.tools.catalogue import built_in_tools
from lsp_agent.workspace.workspace import Workspace


def flags(arguments: Namespace) -> dict[str, Any]:
    return {key: value for key, value in vars(arguments).items() if key in Settings.__struct_fields__}


def configuration(arguments: Namespace, overrides: Mapping[str, Any] | None = None) -> Configuration:
    return load_configuration(
        Path.cwd().resolve(), flags(arguments), source="command line", later=overrides, trust="trust" in arguments
    )


def new_session(folder: Path | None = None) -> Session:
    return Session(Workspace(folder or Path.cwd().resolve()), built_in_tools())


def resumed(arguments: Namespace, session: Session) -> str | None:
    """The conversation that `--continue` or `--resume` names."""
    if arguments.go_on:
        if not (latest := session.store.latest(1)):
            raise UsageError("There is no conversation to continue in this folder.")
        return latest[0]
    id: str | None = arguments.resume
    if id and not session.store.has(id):
        raise unknown_conversation(id)
    return id


def text_output() -> Plain:
    if not sys.stdout.isatty():
        return Plain()
    from lsp_agent.cli.display.terminal import Terminal

    return Terminal()


def with_session(arguments: Namespace, command: Callable[[Session], Awaitable[int]]) -> int:
    """Runs `command`, which Ctrl-C and SIGTERM cancel, and returns its exit status."""

    async def main() -> int:
        task = asyncio.current_task()
        assert task
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with aclosing(new_session()) as session:
            await session.review.recover()
            session.load = partial(configuration, arguments)
            session.reload()
            return await command(session)

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        return INTERRUPTED
