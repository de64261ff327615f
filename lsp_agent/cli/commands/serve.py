"""`lsp-agent --stdio`."""

import asyncio
import os
import sys
from argparse import Namespace

from lsp_agent.cli.wiring import flags
from lsp_agent.server.app import App


def serve(arguments: Namespace) -> int:
    """Runs the language server on standard input and output."""
    # The protocol gets descriptors of its own, so that a stray print or child cannot touch it.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.setswitchinterval(0.0005)  # a tool that computes in a thread must not keep the editor waiting
    return asyncio.run(App(flags(arguments), trust="trust" in arguments).serve(incoming, outgoing))
