"""Chooses the ignored files that are worth a copy before a command: `.env` or a database, but no build output."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import islice

from lsp_agent.workspace.checkpoints.snapshots import LARGEST_COPY
from lsp_agent.workspace.disk.caches import CACHE_MARKS, is_cache
from lsp_agent.workspace.disk.entries import Stamp, stamp_at

_MOST_IN_A_FOLDER, _MOST_FILES, _MOST_BYTES = 5000, 20_000, 256 << 20
# Tools make these again. Old output that came back with a new time stamp would pass for an up-to-date build.
_OUTPUT_FOLDER = re.compile(r"_?build|dist|target|out|obj|bin|coverage|htmlcov|vendor|logs?|\.cache|\.idea|\.git")
_MARKS_OF_OUTPUT = frozenset({*CACHE_MARKS, "CMakeCache.txt"})
_OUTPUT_ENDINGS = (".o", ".a", ".d", ".so", ".dll", ".dylib", ".exe", ".class", ".map", ".log", ".pid", ".swp")


def worth_a_copy(ignored: Mapping[str, Stamp | None]) -> tuple[dict[str, Stamp], dict[str, Stamp | None]]:
    """Splits ignored paths into the files to copy, and the files and folders that get no copy.

    A folder has no stamp.
    """
    found = {path: stamp for path, stamp in ignored.items() if stamp}
    rest: dict[str, Stamp | None] = {}
    for folder in (path for path, stamp in ignored.items() if not stamp):
        inside = _files_in(folder) if len(found) < _MOST_FILES else None
        if inside is None:
            rest[folder] = None
        else:
            found |= {path: stamp for path, stamp in inside.items() if stamp}
            rest |= {path: None for path, stamp in inside.items() if not stamp}
    chosen, room = {}, _MOST_BYTES
    for path, stamp in sorted(found.items(), key=lambda pair: pair[1][0]):
        if stamp[0] <= min(room, LARGEST_COPY) and not path.endswith(_OUTPUT_ENDINGS):
            chosen[path] = stamp
            room -= stamp[0]
        else:
            rest[path] = stamp
    return chosen, rest


def first_files_in(folders: Sequence[str]) -> dict[str, dict[str, Stamp | None]]:
    """Returns the stamps of the first files in each folder that gets no copy, so that their loss can be reported."""
    found = {}
    for top in folders:
        paths = (os.path.join(at, name) for at, _, names in os.walk(top) for name in names if not is_cache(name))
        most = min(_MOST_IN_A_FOLDER, _MOST_FILES // len(folders) + 1)
        found[top] = {path: stamp_at(path) for path in islice(paths, most)}
    return found


def _files_in(top: str) -> dict[str, Stamp | None] | None:
    """The stamps of a folder's files, and None for each folder of output in it. None if it holds too many."""
    found: dict[str, Stamp | None] = {}
    todo, seen = [top], 0
    while todo:
        folder = todo.pop()
        try:
            entries = None if _OUTPUT_FOLDER.fullmatch(os.path.basename(folder)) else list(os.scandir(folder))
        except OSError:
            entries = None
        if entries is None or any(entry.name in _MARKS_OF_OUTPUT for entry in entries):
            found[folder] = None
            continue
        seen += len(entries)
        if seen > _MOST_IN_A_FOLDER:
            return None
        for entry in (entry for entry in entries if not is_cache(entry.name)):
            if entry.is_dir(follow_symlinks=False):
                todo.append(entry.path)
            elif (entry.is_file() or entry.is_symlink()) and (stamp := stamp_at(entry.path)):
                found[entry.path] = stamp
    return found
