"""`lsp-agent chat`."""

import asyncio
import os
import signal
import sys
from argparse import Namespace
from contextlib import AsyncExitStack, aclosing
from functools import partial
from pathlib import Path

from lsp_agent.agent.session import Session
from lsp_agent.cli.main import DONE
from lsp_agent.cli.wiring import configuration, new_session, resumed, with_session
from lsp_agent.errors import UsageError


def chat(arguments: Namespace) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        raise UsageError("The chat needs a terminal that can move its cursor. Without one, use `lsp-agent run`.")
    from lsp_agent.cli.chat.controller import Controller

    async def converse(session: Session) -> int:
        conversation = resumed(arguments, session)
        if sys.platform != "win32" and (task := asyncio.current_task()):
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, task.cancel)  # the window was closed
        async with AsyncExitStack() as owned:
            await Controller(session, conversation, _Folders(arguments, session, owned).open).run()
        return DONE

    return with_session(arguments, converse)


class _Folders:
    """A folder that the user leaves stays open, so that its background commands go on."""

    def __init__(self, arguments: Namespace, first: Session, owned: AsyncExitStack) -> None:
        self._current, self._owned = first, owned
        self._sessions = {first.workspace.root: first}
        # `--trust` and `--add-dir` were given with the first folder in mind.
        self._flags = Namespace(**{key: value for key, value in vars(arguments).items() if key != "trust"})
        if "add_dir" in arguments:
            self._flags.add_dir = [str(first.workspace.resolve(name)) for name in arguments.add_dir]

    async def open(self, folder: Path) -> Session:
        if folder not in self._sessions:
            made = await self._owned.enter_async_context(aclosing(new_session(folder)))
            made.load = partial(configuration, self._flags)
            self._sessions[folder] = made
        session = self._sessions[folder]
        os.chdir(folder)
        try:
            await session.review.recover()
            session.overrides = dict(self._current.overrides)
            session.reload()
        except BaseException:
            os.chdir(self._current.workspace.root)
            raise
        self._current = session
        return session
