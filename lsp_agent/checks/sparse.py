"""Imports of files that the repository has, but that a sparse checkout leaves out."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lsp_agent.checks.backend import Change
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.process.children import child_environment, find_program
from lsp_agent.workspace.verdict import Gap
from lsp_agent.workspace.workspace import repository_of

_NOT_FOUND = re.compile(r"cannot (find|resolve) .*module|could not be resolved|file not found|does not exist", re.I)
_QUOTED = re.compile(r"""['"`]([\w./-]+)['"`]""")


def excuse_sparse_imports(added: Sequence[Diagnostic], change: Change) -> tuple[list[Diagnostic], list[Gap]]:
    """Returns the errors among `added` that a full checkout would not have, and the gaps that this leaves."""
    modules = {e: found[1] for e in added if _NOT_FOUND.search(e.message) and (found := _QUOTED.search(e.message))}
    left_out = _left_out(change) if modules else []
    excused = [error for error, module in modules.items() if _is_among(module, error.path, left_out)]
    remedy = "`git sparse-checkout add` brings it in"
    return excused, [
        Gap(
            "unresolved-import", f"`{modules[error]}` is outside the sparse checkout. {remedy}", change.name(error.path)
        )
        for error in excused
    ]


def _left_out(change: Change) -> list[str]:
    top, git = repository_of(change.workspace.root), find_program("git", not_under=change.workspace.untrusted_roots)
    if not (top and git):
        return []
    # A file monitor and a partial clone's fetch are the only programs that this command could start.
    command = [str(git), "-c", "core.fsmonitor=", "ls-files", "-z", "-t"]
    env = child_environment() | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    listed = subprocess.run(command, cwd=top, env=env, stdin=subprocess.DEVNULL, capture_output=True).stdout
    skipped = (top / row[2:] for row in os.fsdecode(listed).split("\0") if row.startswith("S "))
    return [path.as_posix() for path in skipped if not path.exists()]


def _is_among(module: str, importer: Path, files: list[str]) -> bool:
    if "/" in module or module.endswith((".h", ".hpp")):
        place = re.sub(r"\.[cm]?js$", "", module)  # TypeScript's files are imported as JavaScript
    else:
        dots = len(module) - len(module.lstrip("."))
        place = ("./" + "../" * (dots - 1) if dots else "") + module.lstrip(".").replace(".", "/")
    place = Path(os.path.normpath(importer.parent / place)).as_posix() if place.startswith(".") else f"/{place}"
    pattern = re.compile(re.escape(place) + r"(/|(\.\w+)*$)")
    return any(map(pattern.search, files))
