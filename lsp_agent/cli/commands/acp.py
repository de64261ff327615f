"""`lsp-agent acp`."""

import asyncio
import os
import signal
import sys
from argparse import Namespace
from contextlib import suppress

from acp import stdio_streams

from lsp_agent.acp.app import App
from lsp_agent.cli.wiring import flags


def acp(arguments: Namespace) -> int:
    """Serves an editor over the Agent Client Protocol, until it hangs up."""

    async def serve() -> None:
        if sys.platform == "win32":  # loading a DLL can hang while a thread waits on the real standard input
            sys.stdin = os.fdopen(os.dup(0))
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        reader, writer = await stdio_streams()
        if sys.platform != "win32":  # there the streams use the standard descriptors themselves
            os.dup2(2, 1)  # so that a stray print cannot touch the protocol
            if task := asyncio.current_task():
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        await App(reader, writer, flags(arguments), trust="trust" in arguments).serve()

    with suppress(asyncio.CancelledError):
        asyncio.run(serve())
    return 0
