"""Tells which files are programs."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from lsp_agent.text.paths import is_inside

_WINDOWS_PROGRAMS = (".com", ".exe", ".bat", ".cmd")  # PATHEXT also lists scripts that only Explorer can open


def program_at(name: Path | str) -> Path | None:
    """Returns the program at a path, if there is one. On Windows, the path may leave out its extension."""
    if sys.platform != "win32":
        return Path(name) if os.access(name, os.X_OK) and not os.path.isdir(name) else None
    path = Path(name)
    # `shutil.which` ignores PATHEXT for a path before Python 3.12, and so takes npm's script for Git Bash.
    if path.suffix.lower() in _WINDOWS_PROGRAMS:
        return path if os.path.isfile(path) else None
    listed = os.environ.get("PATHEXT", "").lower().split(os.pathsep)
    extensions = [each for each in listed if each in _WINDOWS_PROGRAMS] or _WINDOWS_PROGRAMS
    return next((Path(f"{path}{each}") for each in extensions if os.path.isfile(f"{path}{each}")), None)


def first_program(paths: Iterable[Path | str], not_under: Iterable[Path]) -> Path | None:
    """Returns the first of `paths` that is a program, and lies in none of the folders `not_under`."""
    untrusted = tuple(not_under)
    for found in filter(None, map(program_at, paths)):
        places = map(os.path.realpath, (found.parent, found)) if untrusted else ()
        if not any(is_inside(place, root) for place in places for root in untrusted):
            return found
    return None
