"""Tells which of a shadow's files are build output or caches, which stay there and are not proposed."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lsp_agent.process.children import child_environment, find_program
from lsp_agent.shadow.layout import is_in_git_folder, is_object_store
from lsp_agent.workspace.disk.caches import CACHE_MARKS, is_cache
from lsp_agent.workspace.ignores import Patterns, parse_patterns, users_ignore_file

_REPOSITORYS_RULES = [".git", "info", "exclude"]
_HAS_A_RULE = re.compile(rb"(?m)^[^#\s]")


class TrackedFiles:
    """The files that git tracks. Ignore rules do not apply to those."""

    def __init__(self, top: Path) -> None:
        self._top = top

    def __contains__(self, path: str) -> bool:
        """Whether `path` is a tracked file, or a folder that holds one."""
        name = os.fsencode(path[len(str(self._top)) + 1 :].replace(os.sep, "/"))
        return os.path.lexists(path) and (b"\0%s\0" % name in self._names or b"\0%s/" % name in self._names)

    @cached_property
    def _names(self) -> bytes:
        git = find_program("git", not_under=[self._top])
        if not git or not (self._top / ".git").exists():
            return b""
        command = [str(git), "-c", "core.fsmonitor=", "ls-files", "-z"]  # the repository may name a program there
        listed = subprocess.run(command, cwd=self._top, env=child_environment(), input=b"", capture_output=True)
        return b"\0" + listed.stdout


class IgnoreRules:
    """The .gitignore rules of one tree at one moment, and the well-known caches. Paths are the real ones."""

    def __init__(self, top: Path, tracked: TrackedFiles, read: Callable[[str], bytes | None]) -> None:
        """`read` returns a file's content in the tree that is judged, or None if there is no such file."""
        self._top, self._tracked, self._read = str(top), tracked, read
        self._rules: dict[str, list[tuple[int, Patterns]]] = {}
        self._folders: dict[str, bool] = {self._top: False}

    def skips_folder(self, folder: str) -> bool:
        """Whether nothing in `folder` need be looked at."""
        return is_object_store(folder) if is_in_git_folder(folder) else self.ignores_folder(folder)

    def ignores_folder(self, folder: str) -> bool:
        """Whether a folder is ignored, and holds no tracked file."""
        return self._excludes_folder(folder) and folder not in self._tracked

    def ignores_file(self, path: str) -> bool:
        """Whether a file is ignored, and not tracked."""
        excluded = self._excludes_folder(os.path.dirname(path)) or self._matches(path, "")
        return excluded and path not in self._tracked

    def _excludes_folder(self, folder: str) -> bool:
        if folder not in self._folders:
            self._folders[folder] = (
                self._excludes_folder(self._split(folder)[0]) or self._matches(folder, "/") or self._is_marked(folder)
            )
        return self._folders[folder]

    def _is_marked(self, folder: str) -> bool:
        """Whether a virtual environment or a cache has marked the folder as its own."""
        return any(self._read(folder + os.sep + mark) is not None for mark in CACHE_MARKS)

    def _split(self, path: str) -> tuple[str, str]:
        """Returns the folder and the name, more quickly than `os.path.split`. This runs for every folder."""
        folder, _, name = path.rpartition(os.sep)
        return self._top if len(folder) <= len(self._top) else folder, name

    def _matches(self, path: str, ending: str) -> bool:
        folder, name = self._split(path)
        if is_cache(name):
            return True
        for start, rules in self._rules_in(folder):
            ignored = rules.ignores(path[start : -len(name)].replace(os.sep, "/"), name + ending)
            if ignored is not None:
                return ignored
        return False

    def _rules_in(self, folder: str) -> list[tuple[int, Patterns]]:
        """The rules that hold in `folder`, innermost first, each with where its part of a path starts."""
        if folder not in self._rules:
            if folder == self._top:
                files = [self._read(os.path.join(folder, *name)) for name in ([".gitignore"], _REPOSITORYS_RULES)]
                self._rules[folder] = _parsed(folder, [*files, _users_rules()])
            else:
                outer, own = self._rules_in(self._split(folder)[0]), self._read(f"{folder}{os.sep}.gitignore")
                self._rules[folder] = _parsed(folder, [own]) + outer if own else outer
        return self._rules[folder]


def _parsed(folder: str, files: list[bytes | None]) -> list[tuple[int, Patterns]]:
    texts = [text for text in files if text and _HAS_A_RULE.search(text)]
    return [(len(folder) + 1, parse_patterns(text.decode("utf-8-sig", "surrogateescape"))) for text in texts]


def _users_rules() -> bytes | None:
    with suppress(OSError):
        return users_ignore_file().read_bytes()
    return None
