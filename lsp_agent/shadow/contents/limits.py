"""How much a shadow may hold, and how much may come back from it."""

import os
import shutil
import sys
import time
from pathlib import Path

from lsp_agent.shadow.errors import OverLimit
from lsp_agent.shadow.scanner import is_folder

MOST_BYTES, MOST_FILES = 20 << 30, 500_000  # in one shadow
LEAST_FREE = 100 << 20  # bytes left on the disk for the draft and the journal
MOST_CHANGED_BYTES, MOST_CHANGED_FILES = 256 << 20, 10_000  # from one command
SMALL_FILE = 256 << 10  # a larger file is cloned, not read
MOST_NAMED = 10  # files in one message
_ROOM_RETURNS_WITHIN = 3  # seconds


def require_room(folder: Path, files: int, size: int) -> None:
    """Raises `OverLimit` unless a copy of this size fits in a shadow, and on the disk that holds `folder`."""
    if files > MOST_FILES or size > MOST_BYTES:
        raise OverLimit(f"the workspace has over {MOST_FILES:,} files or {MOST_BYTES >> 30} GB that are not ignored")
    if shutil.disk_usage(folder).free < size + LEAST_FREE:
        raise OverLimit(f"the disk that holds {folder} is full")


def require_few_changes(files: int) -> None:
    """Raises `OverLimit` if too many files would come back."""
    if files > MOST_CHANGED_FILES:
        raise OverLimit(f"it changed over {MOST_CHANGED_FILES:,} files that are not ignored")


def require_small_changes(size: int) -> None:
    """Raises `OverLimit` if too many bytes would come back."""
    if size > MOST_CHANGED_BYTES:
        raise OverLimit(f"it wrote over {MOST_CHANGED_BYTES >> 20} MB in files that are not ignored")


class DiskUse:
    """Tells when the folders of a shadow hold too much."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self._measured = (0, 0)  # bytes and files
        self._disks = self._used_on_disks()

    def lack_of_room(self) -> str:
        """Returns a message if the disk that holds the shadow is nearly full."""
        folder = self._folders[0]
        return f"the disk that holds {folder.parent} is full" if shutil.disk_usage(folder).free < LEAST_FREE else ""

    def wait_for_room(self) -> None:
        """Waits briefly while the disk is full. Deleted files keep their room until their writers have ended."""
        deadline = time.monotonic() + _ROOM_RETURNS_WITHIN
        while self.lack_of_room() and time.monotonic() < deadline:
            time.sleep(0.02)

    def excess(self) -> str:
        """Returns which limit has been passed, if any. It counts files only once the disk has filled by enough."""
        if full := self.lack_of_room():
            return full
        size_used, files_used = self._used_on_disks()
        size, files = self._measured[0] + size_used - self._disks[0], self._measured[1] + files_used - self._disks[1]
        if size <= MOST_BYTES and files <= MOST_FILES and files_used:
            return ""
        self._disks = size_used, files_used
        size, files = self._measured = measure(*self._folders, most_files=MOST_FILES)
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


def measure(*folders: str | Path, most_files: int) -> tuple[int, int]:
    """Returns the bytes and the entries under `folders`. It stops counting soon after `most_files`."""
    size = files = 0
    queue = list(folders)
    while queue and files <= most_files:
        try:
            with os.scandir(queue.pop()) as entries:
                for entry in entries:
                    files += 1
                    if is_folder(status := entry.stat(follow_symlinks=False)):
                        queue.append(entry.path)
                    else:
                        size += status.st_size
        except OSError:  # a command is changing it
            continue
    return size, files
