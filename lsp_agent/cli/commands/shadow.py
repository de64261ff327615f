"""`shadow`: makes a checked proposal of what any program changes."""

import sys
from argparse import ArgumentParser, Namespace

from lsp_agent.cli.options import add_outputs, add_settings


def add_options(parser: ArgumentParser) -> None:
    """Defines the command's arguments."""
    parser.add_argument("words", metavar="COMMAND", nargs="+", help="a program and its arguments; put -- before it")
    parser.add_argument("--resume", metavar="ID", default=None, help="run it on this conversation's pending draft")
    add_outputs(parser)
    add_settings(parser)


def shadow(arguments: Namespace) -> int:
    """Runs the program in a shadow of the current folder."""
    from lsp_agent.cli.task_runner import run_and_review
    from lsp_agent.service.requests.shadowed import RunInShadow

    # Where our own output is read by a program, it must hold only the events or the diff.
    stdout = None if sys.stdout.isatty() and not arguments.json else sys.stderr.fileno()
    request = RunInShadow(tuple(arguments.words), stdout, conversation=arguments.resume)
    return run_and_review(arguments, lambda _: request)
