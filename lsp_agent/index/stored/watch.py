"""Lets Linux say that nothing has changed, which saves looking at every file.

The kernel queues an event before the write that caused it returns. So a queue that is read at the moment of asking is
never late, as a watcher with a thread and a delay would be.
"""

import os
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar
from weakref import WeakSet

from lsp_agent.index.stored.stamps import stamp_of

# On any other, such as NFS or a virtual machine's shared folder, files can change without this kernel's knowing.
_LOCAL = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "tmpfs", "overlay"})
_MOUNTS, _ALLOWANCE = Path("/proc/self/mounts"), Path("/proc/sys/fs/inotify/max_user_watches")
_OUR_SHARE = 4  # the user's editor and build tools draw on the same allowance


class Watch:
    """Watches one folder's files with inotify. Its methods block, and may be called from any thread."""

    # Each root and worktree has its own, and together they keep to one share.
    _all: ClassVar[WeakSet["Watch"]] = WeakSet()
    _sharing: ClassVar[Lock] = Lock()

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, Lock()
        self._watched: Collection[str] = ()
        self._stamped: Collection[str | Path] = ()
        self._queue: Any = None
        self._mounts: bytes | None = None  # as they were when the watches were added
        self._stamps: list[str] = []
        self._version = self._claimed = 0
        self._closed = False

    def follow(self, watched: Collection[str], stamped: Collection[str | Path]) -> None:
        """Sets the paths to watch, and those to compare by stamp, which need not exist.

        The watches are added by `version`, so a process that asks only once is spared that.
        """
        with self._lock:
            self._watched, self._stamped, self._mounts = watched, stamped, None

    def version(self) -> int:
        """Returns a number that is the same as the last time only if it is certain that nothing has changed since."""
        with self._lock:
            # A queue that overflowed holds an event that says so.
            quiet = self._is_watching() and not self._queue.read(timeout=0)
            before, self._stamps = self._stamps, list(map(stamp_of, self._stamped))
            self._version += not (quiet and all(before) and before == self._stamps)
            return self._version

    def close(self) -> None:
        """Drops the watches for good."""
        with self._lock:
            self._closed = True  # a query that is under way may yet call `follow`
            self._stop()

    def _is_watching(self) -> bool:
        """Whether the watches can be relied on.

        Not in the call that adds them, since they know nothing of the time before.
        """
        if sys.platform != "linux" or self._closed or not self._watched:
            return False
        try:
            mounts = _MOUNTS.read_bytes()
            if mounts == self._mounts:  # a new mount hides what is watched, and causes no event
                return True
            if is_local(self._root, mounts) and self._claim_watches():
                self._add_watches()
                self._mounts = mounts
            else:
                self._stop()
        except OSError:
            self._stop()
        return False

    def _claim_watches(self) -> bool:
        with self._sharing:
            self._all.add(self)
            self._claimed = len(self._watched)
            return sum(each._claimed for each in self._all) <= int(_ALLOWANCE.read_text()) // _OUR_SHARE

    def _add_watches(self) -> None:
        from inotify_simple import INotify, flags, masks

        changes = masks.ALL_EVENTS & ~(flags.ACCESS | flags.OPEN | flags.CLOSE_NOWRITE)
        self._queue = self._queue or INotify(nonblocking=True)
        for path in self._watched:
            with suppress(PermissionError):  # its folder tells when that changes
                self._queue.add_watch(path, changes)
        self._queue.read(timeout=0)

    def _stop(self) -> None:
        if self._queue:
            self._queue.close()
        self._queue, self._watched, self._claimed = None, (), 0


@lru_cache(maxsize=8)
def is_local(root: Path, mounts: bytes) -> bool:
    """Tells whether the file system that holds `root`, and all that are mounted inside it, are local."""
    kinds, inside = _file_systems(mounts), os.path.join(root, "")
    holder = next((kinds[place] for place in map(str, (root, *root.parents)) if place in kinds), "")
    return _LOCAL.issuperset([holder, *(kind for place, kind in kinds.items() if place.startswith(inside))])


@lru_cache(maxsize=1)
def _file_systems(mounts: bytes) -> dict[str, str]:
    """Returns the kind of file system at each mount point."""
    kinds = {}
    for _, place, kind, *_ in (line.split(b" ") for line in mounts.splitlines()):
        unescaped = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), place)
        kinds[os.fsdecode(unescaped)] = kind.decode()
    return kinds
