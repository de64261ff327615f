"""Copies a file's content, sharing its blocks where the file system can."""

import os
import shutil
import sys
from contextlib import suppress
from io import BufferedReader, BufferedWriter
from pathlib import Path

_FICLONE = 0x40049409  # from linux/fs.h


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
