"""How much a shadow may hold, and how much may come back from it."""

import os
import shutil
import sys
from pathlib import Path

from lsp_agent.shadow.errors import OverLimit

MOST_BYTES, MOST_FILES = 20 << 30, 500_000  # in one shadow
LEAST_FREE = 100 << 20  # bytes left on the disk for the draft and the journal
MOST_CHANGED_BYTES, MOST_CHANGED_FILES = 256 << 20, 10_000  # from one command
SMALL_FILE = 256 << 10  # a larger file is cloned, not read
MOST_NAMED = 10  # files in one message


def require_room(folder: Path, files: int, size: int) -> None:
    """Raises `OverLimit` unless a copy of this size fits in a shadow, and on the disk that holds `folder`."""
    if files > MOST_FILES or size > MOST_BYTES:
        raise OverLimit(f"the workspace has over {MOST_FILES:,} files or {MOST_BYTES >> 30} GB that are not ignored")
    if shutil.disk_usage(folder).free < size + LEAST_FREE:
        raise OverLimit(f"the disk that holds {folder} is full")


def require_few_changes(files: int) -> None:
    if files > MOST_CHANGED_FILES:
        raise OverLimit(f"it changed over {MOST_CHANGED_FILES:,} files that are not ignored")


def require_small_changes(size: int) -> None:
    if size > MOST_CHANGED_BYTES:
        raise OverLimit(f"it wrote over {MOST_CHANGED_BYTES >> 20} MB in files that are not ignored")


class DiskUse:
    """Tells when the folders of a shadow hold too much."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self._measured = (0, 0)  # bytes and files
        self._disks = self._used_on_disks()

    def excess(self) -> str:
        """Returns which limit has been passed, if any. It counts files only once the disk has filled by enough."""
        if any(shutil.disk_usage(folder).free < LEAST_FREE for folder in self._folders[:1]):
            return f"the disk that holds {self._folders[0]} is full"
        used = self._used_on_disks()
        size, files = (
            measured + now - then for measured, now, then in zip(self._measured, used, self._disks, strict=True)
        )
        if size <= MOST_BYTES and files <= MOST_FILES and used[1]:
            return ""
        self._disks, self._measured = used, self._measure()
        size, files = self._measured
        if size > MOST_BYTES:
            return f"the shadow grew past {MOST_BYTES >> 30} GB"
        return f"the shadow grew past {MOST_FILES:,} files" if files > MOST_FILES else ""

    def _used_on_disks(self) -> tuple[int, int]:
        """Returns the bytes and the files in use. Some file systems do not count files, and give 0."""
        if sys.platform == "win32":
            return 0, 0
        disks = [os.statvfs(folder) for folder in self._folders]
        size = sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks)
        return size, sum(disk.f_files - disk.f_ffree for disk in disks)

    def _measure(self) -> tuple[int, int]:
        return measure(*self._folders, most_files=MOST_FILES)


def measure(*folders: str | Path, most_files: int) -> tuple[int, int]:
    """Returns the bytes and the entries under `folders`. It stops counting soon after `most_files`."""
    size = files = 0
    queue = list(folders)
    while queue and files <= most_files:
        try:
            with os.scandir(queue.pop()) as entries:
                for entry in entries:
                    files += 1
                    if entry.is_dir(follow_symlinks=False):
                        queue.append(entry.path)
                    else:
                        size += entry.stat(follow_symlinks=False).st_size
        except OSError:  # a command is changing it
            continue
    return size, files
