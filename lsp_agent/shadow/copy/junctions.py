"""Junctions, the links between folders that Windows lets any user make."""

import _winapi
import errno
import sys
from contextlib import suppress
from pathlib import Path

assert sys.platform == "win32"


def make_junction(target: Path, place: Path) -> None:
    """Makes `place` lead to the folder `target`. Raises `OSError`, and leaves nothing, where that cannot be done."""
    if target.drive.startswith("\\"):
        raise OSError(errno.EXDEV, "A junction cannot lead to a network share", str(target))
    target.mkdir(parents=True, exist_ok=True)
    try:
        _winapi.CreateJunction(str(target), str(place))
    except FileExistsError:
        raise
    except OSError as error:
        with suppress(OSError):
            place.rmdir()  # which would pass for an empty package
        raise OSError(error.errno, "This file system has no junctions", str(place)) from error
