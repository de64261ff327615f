"""The entry point. Each command's module is imported only when it is the one to run."""

import gc
import importlib
import io
import os
import signal
import sys
from typing import NoReturn

from lsp_agent.cli.arguments import parse_arguments
from lsp_agent.cli.exit_status import FAILED, INTERRUPTED, USAGE
from lsp_agent.errors import UsageError, explain


def main() -> NoReturn:
    """Runs the command that the arguments name, and exits with its status."""
    gc.set_threshold(50_000)  # importing makes no garbage, and collecting it anyway takes a tenth of our start-up
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # started with `&`; children would inherit that, but not this
        signal.signal(signal.SIGINT, lambda *_: None)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    arguments = parse_arguments(sys.argv[1:])
    module, _, function = arguments.handler.partition(":")
    try:
        command = getattr(importlib.import_module(f"lsp_agent.{module}"), function)
        gc.freeze()  # or the HTTP client's import would reach the threshold, and all of this would be scanned
        status = command(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = FAILED
    except Exception as error:
        _report(error)
        status = USAGE if isinstance(error, UsageError) else FAILED
    sys.stderr.flush()
    os._exit(status)  # all is closed; a thread that waits on stdin must not hold up the exit


def _report(error: Exception) -> None:
    from lsp_agent import log
    from lsp_agent.text.terminal import escape_controls

    log.start()  # the error may have come before a service did that
    log.logger.debug("The command failed", exc_info=error)
    print(escape_controls(f"lsp-agent: {explain(error)}"), file=sys.stderr)
