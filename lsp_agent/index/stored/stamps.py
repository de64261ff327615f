"""Tells whether a file or folder has changed, without reading it."""

import os
import sys
import time
from operator import attrgetter
from pathlib import Path

# No program can set ctime back, as it can mtime. But on Windows it is when the file was made.
_changed = attrgetter("st_mtime_ns" if sys.platform == "win32" else "st_ctime_ns")


def changed_at(path: str) -> int:
    """Returns when a path last changed, in nanoseconds, or 0 if it does not exist."""
    try:
        changed: int = _changed(os.lstat(path))
    except OSError:
        return 0
    return changed


def is_settled(changed: int, read_at: int) -> bool:
    """Tells whether any change after `read_at` would get a later time. A file system's clock ticks slowly."""
    tick = 30_000_000 if changed % 1_000_000_000 else 2_000_000_000
    return changed <= read_at - tick or changed >= time.time_ns() + tick


def stamp_of(path: str | Path) -> str:
    """Returns a text that changes when the file does. It is empty while the file is too new to be sure of that."""
    try:
        status = os.lstat(path)
    except OSError:
        return "gone"
    changed = _changed(status)
    return f"{changed} {status.st_size} {status.st_ino}" if is_settled(changed, time.time_ns()) else ""
