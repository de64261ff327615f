"""Links installed dependencies into a copy, and re-points what in them leads back to the sources."""

import os
import re
import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lsp_agent.process.environment import Environment
from lsp_agent.shadow.contents import limits
from lsp_agent.shadow.contents.cloning import copy_file
from lsp_agent.shadow.copy.paths import PathMap
from lsp_agent.shadow.scanner import Stamp, is_folder, stamp_of
from lsp_agent.text.raw import change_raw, decode_raw

# These are copied even for a confined command if they are small: builds write in them, and PHP resolves links.
_OTHER_NAMES = frozenset({"vendor", "bower_components", "Pods", "deps", ".yarn", ".bundle", ".pixi", ".conda"})
# Folders that hold one entry for each package or program. They are made anew, so that each entry can be treated apart.
_OPENED = re.compile(
    r"node_modules(?:/(?:@[^/]+|\.bin))?"
    r"|\.|bin|Scripts|(?i:lib(?:64)?)(?:/(?:python|pypy)[^/]*)?(?:/site-packages)?"
)
_TOOLS_CACHES = frozenset({".cache", ".vite", ".vite-temp", ".vitest", ".tmp", "__pycache__"})
_NAMES_THE_SOURCES = re.compile(r".*\.(?:pth|egg-link)|_.*(?:editable|finder).*\.py|pyvenv\.cfg")
_REFUSED = re.compile("ead-only file system|ermission denied|not permitted|EROFS|EACCES|EPERM")
_PROGRAM_FOLDERS = ("bin", "Scripts", ".bin")


class Size(NamedTuple):
    """Up to how much a folder of dependencies is copied, and not linked."""

    bytes: int
    files: int


# The last is for where a link cannot be made read-only.
NONE, _SMALL, LARGE, LARGEST = Size(0, 0), Size(200 << 20, 5_000), Size(1 << 30, 100_000), Size(10 << 30, 400_000)


def holds_dependencies(folder: Path) -> bool:
    """Whether an ignored folder holds installed packages."""
    return folder.name == "node_modules" or folder.name in _OTHER_NAMES or (folder / "pyvenv.cfg").is_file()


def failed_to_write_in(folders: Collection[Path], output: str) -> bool:
    """Whether a program's output says that it could not write in one of these folders."""
    lines = (line for line in output.splitlines() if _REFUSED.search(line)) if folders else ()
    return any(f"{folder.name}/" in line for line in lines for folder in folders)


def link(target: Path, place: Path) -> None:
    """Makes `place` lead to `target`. Windows needs a privilege for a symlink, but none for a junction."""
    if sys.platform != "win32":
        place.symlink_to(target)
    elif target.is_file():
        copy_file(target, place)
    else:
        from lsp_agent.shadow.copy.windows import make_junction

        make_junction(target, place)


class LinkedFolder:
    """One folder of dependencies in a copy. Its packages are links to the real ones, unless `is_copied`."""

    def __init__(self, folder: Path, paths: PathMap, copied_up_to: Size = NONE) -> None:
        """Makes it. Nothing may be in its place."""
        self._folder, self._paths = folder, paths
        self._stamps: dict[Path, Stamp | None] = {}
        self.copied_up_to = max(copied_up_to, _SMALL if folder.name in _OTHER_NAMES else NONE)
        self.is_copied = self.copied_up_to != NONE and self._fits(*self.copied_up_to)
        self._open(folder)

    def is_outdated(self) -> bool:
        """Whether packages have been installed or removed since it was made."""
        return any(stamp_of(folder) != stamp for folder, stamp in self._stamps.items())

    def _fits(self, most_bytes: int, most_files: int) -> bool:
        size, files = limits.measure(self._folder, most_files=most_files)
        room = shutil.disk_usage(self._paths.base).free - limits.LEAST_FREE
        return size <= min(most_bytes, room) and files <= most_files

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
            elif self.is_copied:
                shutil.copytree(path, place, symlinks=True, copy_function=_copy_if_readable)
            else:
                _link_or_copy(path, place)
        elif path.is_symlink() or path.is_dir():  # or a junction
            target = Path(os.path.realpath(path))
            if self._paths.is_copied(target):
                link(self._paths.place(target), place)  # a package of a monorepo, or a program of a package
            else:
                link(Path(os.readlink(path)) if path.is_symlink() and _is_absolute(path) else target, place)
        elif path.parent.name in _PROGRAM_FOLDERS and path.stem.startswith("python"):
            copy_file(path, place)  # it finds its environment from where it lies
        elif status.st_size <= limits.SMALL_FILE and (
            path.parent.name in _PROGRAM_FOLDERS or _NAMES_THE_SOURCES.fullmatch(path.name)
        ):
            self._repoint(path, place, status.st_mode)
        elif self.is_copied:
            _copy_if_readable(path, place)
        else:
            link(path, place)

    def _repoint(self, path: Path, place: Path, mode: int) -> None:
        data = path.read_bytes()
        if b"\0" not in data:
            data = _with_short_first_line(change_raw(self._paths.to_copy, data))
        place.write_bytes(data)
        place.chmod(mode)


def leads_to_the_sources(environment: Path, paths: PathMap) -> bool:
    """Whether a Python environment has an editable install of a folder that has a copy."""
    for packages in Environment(environment).site_packages:
        for name in filter(_NAMES_THE_SOURCES.fullmatch, os.listdir(packages)):
            with suppress(OSError):
                text = decode_raw((packages / name).read_bytes())
                if paths.to_copy(text) != text:
                    return True
    return False


def _link_or_copy(package: Path, place: Path) -> None:
    try:
        link(package, place)
    except OSError:
        if sys.platform != "win32":
            raise
        shutil.copytree(package, place, copy_function=_copy_if_readable)  # no junction can lead there


def _copy_if_readable(original: str | Path, copy: str | Path) -> None:
    if os.path.isfile(original):  # opening a pipe would never return
        with suppress(FileNotFoundError, PermissionError):
            copy_file(original, copy)


def _is_absolute(symlink: Path) -> bool:
    return os.path.isabs(os.readlink(symlink))


def _with_short_first_line(script: bytes) -> bytes:
    """The kernel cuts a long `#!` line, so a Python script starts through the shell instead, as pip has it do."""
    first, _, rest = script.partition(b"\n")
    if len(first) < 128 or not re.fullmatch(rb"#!/[^\s\"$`\\]*/python[\w.]*", first):
        return script
    return b"#!/bin/sh\n'''exec' \"%s\" \"$0\" \"$@\"\n' '''\n%s" % (first[2:], rest)
