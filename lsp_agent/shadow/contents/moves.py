"""Looks in a shadow's ignored folders for the files that a command has moved there."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from lsp_agent.shadow.layout import is_in_git_folder
from lsp_agent.shadow.scanner import Scanner
from lsp_agent.workspace.disk.caches import CACHE_MARKS, is_cache

_MOST_FILES = 50_000  # in one folder


def files_of_sizes(folders: Iterable[str], sizes: Collection[int]) -> Iterator[str]:
    """Yields the files under `folders` that have one of these sizes. Caches are passed over."""
    for top in (folder for folder in folders if not _is_for_tools(folder)):
        scanner = Scanner(Path(top), watch=False)
        scanner.scan(_is_for_tools, _MOST_FILES)
        for folder, stamps in scanner.files().items():
            yield from (os.path.join(folder, name) for name, (_, size, _, _) in stamps.items() if size in sizes)


def _is_for_tools(folder: str) -> bool:
    is_marked = any(os.path.exists(os.path.join(folder, mark)) for mark in CACHE_MARKS)
    return is_marked or is_cache(os.path.basename(folder)) or is_in_git_folder(folder)
