"""Quick answers about absolute paths. Each tool call needs many, and pathlib parses its paths again for each."""

import os
from functools import lru_cache
from pathlib import Path, PurePath


def is_inside(path: PurePath | str, folder: PurePath | str) -> bool:
    """Whether `path` is `folder` or lies under it."""
    return _ended(path).startswith(_ended(folder))


@lru_cache(maxsize=256)
def upwards(folder: Path) -> tuple[Path, ...]:
    """Returns `folder` and the folders above it, nearest first."""
    return (folder, *folder.parents)


def _ended(path: PurePath | str) -> str:
    return os.path.normcase(path).rstrip(os.sep) + os.sep
