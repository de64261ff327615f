"""Copies a file's content, sharing its blocks where the file system can."""

import os
import shutil
import sys
from contextlib import suppress
from io import BufferedReader, BufferedWriter
from pathlib import Path

from lsp_agent.shadow.scanner import Stamp, stamp_of

_FICLONE = 0x40049409  # from linux/fs.h
_BINARY = getattr(os, "O_BINARY", 0)


def copy_content(original: BufferedReader, copy: BufferedWriter) -> None:
    """Fills the empty file `copy` from `original`."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.ioctl(copy, _FICLONE, original.fileno())
            return
    shutil.copyfileobj(original, copy)


def copy_file(original: str | Path, copy: str | Path) -> None:
    """Makes the new file `copy`, with the mode and times of `original`."""
    if sys.platform == "darwin":
        import ctypes

        if ctypes.CDLL(None).clonefile(os.fsencode(original), os.fsencode(copy), 0) == 0:
            return
    with open(original, "rb") as source, open(copy, "xb") as target:
        copy_content(source, target)
    shutil.copystat(original, copy)


def read_small_file(path: str, size: int) -> bytes:
    """Returns the first `size` bytes of a file, in half the system calls that `open` makes."""
    file = os.open(path, os.O_RDONLY | _BINARY)
    try:
        return os.read(file, size)
    finally:
        os.close(file)


def write_new_file(path: str, data: bytes, mode: int, mtime: int) -> Stamp | None:
    """Makes a file with this mode and time, in as few system calls as can be. Returns its stamp."""
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, mode)
    try:
        while data:
            data = data[os.write(file, data) :]
        if sys.platform != "win32":
            os.utime(file, ns=(mtime, mtime))
            if (status := os.fstat(file)).st_mode == mode:
                return mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            os.fchmod(file, mode)  # which the umask has narrowed
    finally:
        os.close(file)
    if sys.platform == "win32":
        os.utime(path, ns=(mtime, mtime))
    return stamp_of(path)
