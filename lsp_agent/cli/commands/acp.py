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
        reader, writer = await stdio_streams()
        if sys.platform != "win32":  # there the streams use the standard descriptors themselves
            os.dup2(2, 1)  # so that a stray print cannot touch the protocol
            if task := asyncio.current_task():
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        await App(reader, writer, flags(arguments), trust="trust" in arguments).serve()

    with suppress(asyncio.CancelledError):
        asyncio.run(serve())
    return 0
