"""Which files a project has its checker look at."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from lsp_agent.checks.project.files import folder_prefix

Scope = Callable[[Path], bool]


def everything(path: Path) -> bool:
    """The scope of a checker whose project sets no limits."""
    return True


def matching_globs(folder: Path, globs: Iterable[str]) -> Scope:
    """Matches paths by globs that are relative to `folder`. A folder's name stands for all that is in it."""
    return _compiled(folder, tuple(globs))


@lru_cache(maxsize=256)
def _compiled(folder: Path, globs: tuple[str, ...]) -> Scope:
    if not globs:
        return lambda path: False
    from wcmatch import glob

    top = glob.escape(folder.as_posix())
    patterns = [posixpath.normpath(posixpath.join(top, each)) for each in globs]
    patterns += [f"{each}/**" for each in patterns if not each.endswith("/*")]
    matcher = glob.compile(patterns, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX, limit=0)
    return lambda path: matcher.match(path.as_posix())


def matching_regex(folder: Path, pattern: str) -> Scope:
    """Matches paths by a search in their names, relative to `folder`. A pattern that is not valid matches none."""
    try:
        compiled = re.compile(pattern)
    except re.error:
        return lambda path: False
    start = len(folder_prefix(folder))
    return lambda path: bool(compiled.search(path.as_posix()[start:]))


def narrowed(required: Iterable[Scope], excluded: Iterable[Scope]) -> Scope:
    """Returns the scope of the paths that are in each of `required`, and in none of `excluded`."""
    all_of, none_of = list(required), list(excluded)
    if not (all_of or none_of):
        return everything
    return lambda path: all(scope(path) for scope in all_of) and not any(scope(path) for scope in none_of)
