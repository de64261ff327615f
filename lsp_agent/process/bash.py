"""Finds bash."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.process.children import find_program
from lsp_agent.process.programs import first_program, program_at


def require_bash(*, not_under: Iterable[Path] = ()) -> Path:
    """Returns bash, or else sh; on Windows, Git Bash. Raises `Refusal` if there is none."""
    untrusted = tuple(not_under)
    if sys.platform == "win32":
        if found := _git_bash(untrusted):
            return found
        raise Refusal("This needs Git Bash, which comes with Git for Windows. Install that, or use PowerShell.")
    for name in ("bash", "sh", "/bin/sh"):
        if found := find_program(name, not_under=untrusted):
            return found
    raise Refusal("`bash` is not on PATH. Ask the user to install it, or use another tool.")


def _git_bash(untrusted: tuple[Path, ...]) -> Path | None:
    """Git Bash is seldom on PATH, and the `bash` that is there starts a Linux machine with other files."""
    # git.exe is in Git's `cmd`, `bin` or `mingw64/bin`.
    git = find_program("git", not_under=untrusted)
    installs = [folder for folder in git.parents[1:3] if program_at(folder / "cmd/git")] if git else []
    for variable, below in (("ProgramFiles", "Git"), ("LocalAppData", "Programs/Git")):
        if folder := os.environ.get(variable):
            installs.append(Path(folder, below))
    return first_program([install / "bin/bash.exe" for install in installs], untrusted)
