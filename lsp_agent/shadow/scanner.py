"""Finds the files of a folder tree that have changed since the last look."""

import os
import stat
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from lsp_agent.index.stored.stamps import is_settled
from lsp_agent.shadow.notifications import Notifications

# A file's mode, size, mtime and ctime. It changes whenever the file does.
Stamp = tuple[int, int, int, int]
_CHANGED = 2 if sys.platform == "win32" else 3  # on Windows, ctime is when the file was made


def stamp_of(path: str | Path, dir_fd: int | None = None) -> Stamp | None:
    """Returns the stamp of a file, folder or link, or None if there is none."""
    try:
        status = os.lstat(path, dir_fd=dir_fd)
    except OSError:
        return None
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def changed_at(stamp: Stamp) -> int:
    """Returns when the file last changed, in nanoseconds."""
    return stamp[_CHANGED]


class Changed(NamedTuple):
    """Paths that have appeared, changed or gone. A folder comes before what is in it."""

    files: list[str]  # links and special files too
    folders: list[str]


class Scanner:
    """Remembers a tree's stamps. On Linux it looks again only at the folders that the kernel reports."""

    def __init__(self, top: Path, *, watch: bool) -> None:
        self._top = str(top)
        self._files: dict[str, dict[str, Stamp]] = {}  # by folder, then by name
        self._subfolders: dict[str, dict[str, Stamp]] = {}
        # By folder, the files so new that a second change within the clock's tick would leave the same stamp.
        self._unsettled: dict[str, list[str]] = {}
        self._notifications = Notifications(top) if watch else None

    def scan(self, skips: Callable[[str], bool], most_files: int = sys.maxsize) -> Changed:
        """Returns what has changed; the first time, everything. It does not enter the folders that `skips` picks.

        It stops soon after `most_files`, and is then of no further use.
        """
        reported = self._notifications.changed_folders() if self._notifications else None
        everywhere = reported is None or not self._files
        queue = [self._top] if everywhere else sorted({*self._unsettled, *(reported or ())} & self._files.keys())
        changed, visited = Changed([], []), set()
        for folder in queue:
            if folder in visited or not (everywhere or folder == self._top or self._is_listed(folder)):
                continue
            if len(changed.files) > most_files:
                break
            visited.add(folder)
            for subfolder, is_changed in self._list(folder, changed):
                if subfolder not in self._files:
                    if not skips(subfolder):
                        queue.append(subfolder)
                elif everywhere or is_changed:
                    queue.append(subfolder)
        return changed

    def start_from(self, files: dict[str, dict[str, Stamp]]) -> None:
        """Stands in for the first scan of a tree that we have just made. A folder comes before those in it."""
        self._files, now = files, time.time_ns()
        for folder, stamps in files.items():
            if self._notifications:
                self._notifications.watch(folder, len(stamps))
            self._subfolders[folder] = {}
            if folder != self._top and (stamp := stamp_of(folder)):
                parent, _, name = folder.rpartition(os.sep)
                self._subfolders[parent][name] = stamp
            # A copy has its original's mtime, which a write changes unless that too was just now.
            if unsettled := [name for name, stamp in stamps.items() if not is_settled(stamp[2], now)]:
                self._unsettled[folder] = unsettled

    def files(self) -> Mapping[str, Mapping[str, Stamp]]:
        """Returns the files' stamps as of the last scan, by folder and name. A folder comes before those in it."""
        return self._files

    def skipped_folders(self) -> list[str]:
        """Returns the folders that its scans have seen, but not entered."""
        seen = (os.path.join(folder, name) for folder, names in self._subfolders.items() for name in names)
        return [folder for folder in seen if folder not in self._files]

    def has_changed(self, path: str, now: Stamp | None) -> bool:
        """Whether a file whose stamp is `now` has changed since the last scan."""
        folder, name = os.path.split(path)
        known = self._files.get(folder, {}).get(name)
        if now and stat.S_ISDIR(now[0]):
            now = None
        return now != known

    def close(self) -> None:
        """Gives up its watches."""
        if self._notifications:
            self._notifications.close()

    def _is_listed(self, folder: str) -> bool:
        parent, name = os.path.split(folder)
        return name in self._subfolders.get(parent, ())

    def _list(self, folder: str, changed: Changed) -> list[tuple[str, bool]]:
        """Compares one folder with the last look. Returns its subfolders, and whether each one's stamp has changed."""
        old_files, old_subfolders = self._files.get(folder, {}), self._subfolders.get(folder, {})
        if self._notifications:  # first, so that no change falls between the listing and the watch
            self._notifications.watch(folder, len(old_files))
        files, subfolders = _read_folder(folder)
        prefix, now = folder.rstrip(os.sep) + os.sep, time.time_ns()
        for name in self._unsettled.pop(folder, ()):
            old_files[name] = (0, 0, 0, 0)
        if files != old_files:
            new = [name for name, stamp in files.items() if old_files.get(name) != stamp]
            changed.files.extend(prefix + name for name in (*new, *(old_files.keys() - files.keys())))
            if unsettled := [name for name in new if not is_settled(files[name][_CHANGED], now)]:
                self._unsettled[folder] = unsettled
        for name in old_subfolders.keys() - subfolders.keys():
            self._forget(prefix + name, changed)
        self._files[folder], self._subfolders[folder] = files, subfolders
        below = [(prefix + name, old_subfolders.get(name) != stamp) for name, stamp in subfolders.items()]
        changed.folders.extend(path for path, is_changed in below if is_changed)
        return below

    def _forget(self, folder: str, changed: Changed) -> None:
        self._unsettled.pop(folder, None)
        changed.folders.append(folder)
        changed.files.extend(os.path.join(folder, name) for name in self._files.pop(folder, ()))
        for name in self._subfolders.pop(folder, ()):
            self._forget(os.path.join(folder, name), changed)


def _read_folder(folder: str) -> tuple[dict[str, Stamp], dict[str, Stamp]]:
    """Returns the stamps of a folder's files, and those of its subfolders."""
    files: dict[str, Stamp] = {}
    subfolders: dict[str, Stamp] = {}
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return files, subfolders
    for entry in entries:
        try:
            status = entry.stat(follow_symlinks=False)
        except OSError:
            continue
        stamps = subfolders if is_folder(status) else files
        stamps[entry.name] = status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return files, subfolders


def is_folder(status: os.stat_result) -> bool:
    """Tells a real folder from a file or a link. Windows reports a junction as a folder."""
    if sys.platform == "win32" and status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return False
    return stat.S_ISDIR(status.st_mode)
