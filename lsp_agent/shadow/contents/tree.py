"""Reads and writes a tree's files without following a link.

A command can put a link anywhere in its shadow. Following one would make us read or write, for that command, a file
that it may not touch itself.
"""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.process.sweep import remove_tree
from lsp_agent.shadow.scanner import Stamp, is_folder, stamp_of
from lsp_agent.workspace.disk.entries import Entry
from lsp_agent.workspace.disk.files import LARGEST_FILE

_BY_DESCRIPTOR = sys.platform != "win32"  # where no command is confined either
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_NOT_A_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Tree:
    """The files under one folder. Paths are relative to it."""

    def __init__(self, top: Path) -> None:
        self.top = top

    def stamp(self, name: Path) -> Stamp | None:
        """Returns the stamp of a file, a folder or a link, or None if there is none."""
        with suppress(OSError), self._parent(name, make=False) as (folder, leaf):
            return stamp_of(leaf or self.top, folder)
        return None

    def read(self, name: Path) -> Entry | None:
        """Returns a file or a link. A folder, a pipe or a socket counts as no file."""
        try:
            with self._parent(name, make=False) as (folder, leaf):
                status = os.lstat(leaf, dir_fd=folder)
                if stat.S_ISLNK(status.st_mode):
                    return Entry.link_to(os.readlink(leaf, dir_fd=folder))
                if not stat.S_ISREG(status.st_mode):
                    return None
                if status.st_size > LARGEST_FILE:
                    raise Refusal(f"it is over the limit of {LARGEST_FILE >> 20} MB")
                with open(os.open(leaf, os.O_RDONLY | _NO_FOLLOW, dir_fd=folder), "rb") as file:
                    return Entry(file.read(status.st_size), stat.S_IMODE(status.st_mode))
        except OSError as error:
            if error.errno in _NOT_A_FOLDER:
                return None
            raise

    @contextmanager
    def create(self, name: Path, mode: int | None, mtime: int) -> Iterator[BufferedWriter]:
        """Replaces whatever is at `name` with a new file, to be filled in the block."""
        with self._parent(name, make=True) as (folder, leaf):
            _remove(folder, leaf)
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _NO_FOLLOW
            with open(os.open(leaf, flags, 0o666, dir_fd=folder), "wb") as file:
                yield file
                file.flush()
                target = file.fileno() if _BY_DESCRIPTOR else leaf
                os.utime(target, ns=(mtime, mtime))
                if mode is not None:
                    os.chmod(target, mode)

    def link(self, name: Path, target: str) -> None:
        """Replaces whatever is at `name` with a symlink."""
        with self._parent(name, make=True) as (folder, leaf):
            _remove(folder, leaf)
            os.symlink(target, leaf, dir_fd=folder)

    def make_folder(self, name: Path) -> None:
        """Makes a folder and its parents, in place of any file or link."""
        with self._parent(name / "_", make=True):
            pass

    def remove(self, name: Path, *, only_if_empty: bool = False) -> bool:
        """Removes a file, a link or a whole folder. Returns whether it is gone."""
        try:
            with self._parent(name, make=False) as (folder, leaf):
                if only_if_empty:
                    os.rmdir(leaf, dir_fd=folder)
                else:
                    _remove(folder, leaf)
        except OSError as error:
            if not only_if_empty and error.errno not in _NOT_A_FOLDER:
                raise
            return error.errno == errno.ENOENT
        return True

    @contextmanager
    def _parent(self, name: Path, *, make: bool) -> Iterator[tuple[int | None, str]]:
        """Gives the `dir_fd` and the path by which system calls reach `name`."""
        if sys.platform == "win32":
            for parent in reversed(name.parents[:-1]):
                _require_folder(None, str(self.top / parent), make=make)
            yield None, str(self.top / name)
            return
        folder = os.open(self.top, os.O_RDONLY)
        try:
            for part in name.parts[:-1]:
                if make:
                    _require_folder(folder, part, make=True)
                outer, folder = folder, os.open(part, os.O_RDONLY | os.O_DIRECTORY | _NO_FOLLOW, dir_fd=folder)
                os.close(outer)
            yield folder, name.name
        finally:
            os.close(folder)


def _require_folder(parent: int | None, name: str, *, make: bool) -> None:
    with suppress(FileNotFoundError):
        if is_folder(os.lstat(name, dir_fd=parent)):
            return
    if not make:
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), name)
    _remove(parent, name)
    os.mkdir(name, dir_fd=parent)


def _remove(parent: int | None, name: str) -> None:
    with suppress(FileNotFoundError):
        if is_folder(os.lstat(name, dir_fd=parent)):
            remove_tree(name, parent)
        else:
            if not _BY_DESCRIPTOR and not os.path.islink(name):
                os.chmod(name, stat.S_IWRITE)  # Windows does not remove a read-only file
            os.unlink(name, dir_fd=parent)
