"""`fix`."""

import re
from argparse import Namespace

from lsp_agent.cli.task_runner import run_and_review
from lsp_agent.errors import UsageError
from lsp_agent.service.requests.fix import Fix
from lsp_agent.service.service import Service


def fix(arguments: Namespace) -> int:
    """Fixes what the checkers report."""
    return run_and_review(arguments, lambda service: _request(arguments, service))


def _request(arguments: Namespace, service: Service) -> Fix:
    paths = [service.workspace.resolve(name) for name in arguments.paths]
    for name, path in zip(arguments.paths, paths, strict=True):
        if not path.exists():
            raise UsageError(f"{name} does not exist. Name a file or folder in the workspace.")
        if not service.workspace.root_of(path):
            raise UsageError(f"{name} is outside the workspace. Run from its project, or pass --add-dir.")
    shard = re.fullmatch(r"(\d+)/(\d+)", arguments.shard)
    if not (shard and 1 <= int(shard[1]) <= int(shard[2])):
        raise UsageError(f"--shard {arguments.shard} is wrong. Give I/N with I from 1 to N, such as 2/4.")
    if arguments.limit is not None and arguments.limit < 1:
        raise UsageError("--limit must be at least 1.")
    return Fix(tuple(paths), arguments.since, (int(shard[1]), int(shard[2])), arguments.limit)
