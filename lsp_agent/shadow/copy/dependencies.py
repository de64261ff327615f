"""Links installed dependencies into a copy, and re-points what in them leads back to the sources."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from lsp_agent.shadow.cloning import copy_file
from lsp_agent.shadow.copy.paths import PathMap
from lsp_agent.shadow.limits import SMALL_FILE
from lsp_agent.shadow.scanner import Stamp, is_folder, stamp_of

_LINKED_WHOLE = frozenset({"vendor", "bower_components", "Pods", "deps", ".yarn", ".bundle", ".pixi", ".conda"})
# Folders that hold one entry for each package or program. They are made anew, so that each entry can be treated apart.
_OPENED = re.compile(
    r"node_modules(?:/(?:@[^/]+|\.bin))?"
    r"|\.|bin|Scripts|(?i:lib(?:64)?)(?:/(?:python|pypy)[^/]*)?(?:/site-packages)?"
)
_TOOLS_CACHES = frozenset({".cache", ".vite", ".vite-temp", ".vitest", ".tmp", "__pycache__"})
_NAMES_THE_SOURCES = re.compile(r".*\.(?:pth|egg-link)|_.*(?:editable|finder).*\.py|pyvenv\.cfg")
_PROGRAM_FOLDERS = ("bin", "Scripts", ".bin")


def holds_dependencies(folder: Path) -> bool:
    """Whether an ignored folder holds installed packages."""
    return folder.name == "node_modules" or folder.name in _LINKED_WHOLE or (folder / "pyvenv.cfg").is_file()


def link(target: Path, place: Path) -> None:
    """Makes `place` lead to `target`. Windows needs a privilege for a symlink, but none for a junction."""
    if sys.platform != "win32":
        place.symlink_to(target)
    elif target.is_file():
        copy_file(target, place)
    else:
        import _winapi

        target.mkdir(parents=True, exist_ok=True)
        _winapi.CreateJunction(str(target), str(place))


class LinkedFolder:
    """One folder of dependencies in a copy."""

    def __init__(self, folder: Path, paths: PathMap) -> None:
        """Makes it. Nothing may be in its place."""
        self._folder, self._paths = folder, paths
        self._stamps: dict[Path, Stamp | None] = {}
        if folder.name in _LINKED_WHOLE:
            link(folder, paths.place(folder))
        else:
            self._open(folder)

    def is_outdated(self) -> bool:
        """Whether packages have been installed or removed since it was made."""
        return any(stamp_of(folder) != stamp for folder, stamp in self._stamps.items())

    def _open(self, folder: Path) -> None:
        self._stamps[folder] = stamp_of(folder)
        self._paths.place(folder).mkdir()
        for entry in os.scandir(folder):
            if entry.name not in _TOOLS_CACHES:
                with suppress(FileNotFoundError, PermissionError):
                    self._add(Path(entry), entry.stat(follow_symlinks=False))

    def _add(self, path: Path, status: os.stat_result) -> None:
        place = self._paths.place(path)
        if is_folder(status):
            start = self._folder.parent if self._folder.name == "node_modules" else self._folder
            if _OPENED.fullmatch(path.relative_to(start).as_posix()):
                self._open(path)
            else:
                link(path, place)
        elif path.is_symlink() or path.is_dir():  # or a junction
            target = Path(os.path.realpath(path))
            if self._paths.is_copied(target):
                link(self._paths.place(target), place)  # a package of a monorepo, or a program of a package
            else:
                link(Path(os.readlink(path)) if path.is_symlink() and _is_absolute(path) else target, place)
        elif path.parent.name in _PROGRAM_FOLDERS and path.stem.startswith("python"):
            copy_file(path, place)  # it finds its environment from where it lies
        elif status.st_size <= SMALL_FILE and (
            path.parent.name in _PROGRAM_FOLDERS or _NAMES_THE_SOURCES.fullmatch(path.name)
        ):
            self._repoint(path, place, status.st_mode)
        else:
            link(path, place)

    def _repoint(self, path: Path, place: Path, mode: int) -> None:
        data = path.read_bytes()
        if b"\0" not in data:
            data = _with_short_first_line(os.fsencode(self._paths.to_copy(os.fsdecode(data))))
        place.write_bytes(data)
        place.chmod(mode)


def _is_absolute(symlink: Path) -> bool:
    return os.path.isabs(os.readlink(symlink))


def _with_short_first_line(script: bytes) -> bytes:
    """The kernel cuts a long `#!` line, so a Python script starts through the shell instead, as pip has it do."""
    first, _, rest = script.partition(b"\n")
    if len(first) < 128 or not re.fullmatch(rb"#!/[^\s\"$`\\]*/python[\w.]*", first):
        return script
    return b"#!/bin/sh\n'''exec' \"%s\" \"$0\" \"$@\"\n' '''\n%s" % (first[2:], rest)
