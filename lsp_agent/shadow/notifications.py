"""Asks Linux which folders have changed, which saves looking at every file."""

import sys
from pathlib import Path
from typing import Any

from lsp_agent.index.stored.watch import is_local

_MOUNTS, _ALLOWANCE = Path("/proc/self/mounts"), Path("/proc/sys/fs/inotify/max_user_watches")
_OUR_SHARE = 8  # the user's editor and build tools draw on the same allowance
_LEAST_FOLDERS, _LEAST_FILES = 50, 500  # a smaller tree is listed in less time than a queue takes to close


class Notifications:
    """An inotify queue over the folders of one tree. The kernel queues an event before the write returns."""

    def __init__(self, top: Path, *, names_only: bool = False) -> None:
        """With `names_only`, a write to a file is no change."""
        self._top, self._names_only = top, names_only
        self._usable = sys.platform == "linux"
        self._queue: Any = None
        self._mask = self._most = 0
        self._folders: dict[int, str] = {}
        self._unwatched: dict[str, int] = {}  # each with its number of files

    def watch(self, folder: str, files: int = 0) -> None:
        """Has changes to the entries of `folder` reported from now on. It is known to hold so many `files`."""
        if not self._usable:
            return
        try:
            if self._queue is None:
                self._unwatched[folder] = files
                if len(self._unwatched) < _LEAST_FOLDERS and sum(self._unwatched.values()) < _LEAST_FILES:
                    return
                self._open()
            if self._queue is not None:
                self._folders[self._queue.add_watch(folder, self._mask)] = folder
                self._unwatched.pop(folder, None)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return  # its parent reports when that changes
        except OSError:
            self.close()
        if len(self._folders) > self._most:
            self.close()

    def changed_folders(self) -> set[str] | None:
        """Returns the folders that may have changed since the last call, or None if any may have."""
        if self._queue is None:
            return None
        watches = {event.wd for event in self._queue.read(timeout=0)}
        if -1 in watches:  # the queue overflowed
            return None
        unwatched, self._unwatched = self._unwatched, {}
        return unwatched.keys() | {self._folders[watch] for watch in watches if watch in self._folders}

    def close(self) -> None:
        """Gives up the watches. From then on, any folder may have changed."""
        if self._queue is not None:
            self._queue.close()
        self._queue, self._usable = None, False

    def _open(self) -> None:
        from inotify_simple import INotify, flags, masks

        self._usable = is_local(self._top, _MOUNTS.read_bytes())
        if self._usable:
            self._most = int(_ALLOWANCE.read_text()) // _OUR_SHARE
            self._mask = masks.ALL_EVENTS & ~(flags.ACCESS | flags.OPEN | flags.CLOSE_NOWRITE) | flags.DONT_FOLLOW
            if self._names_only:
                self._mask &= ~(flags.MODIFY | flags.CLOSE_WRITE)
            self._queue = INotify(nonblocking=True)
