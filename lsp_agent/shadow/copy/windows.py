"""What a copy needs on Windows: junctions, the links that any user may make, and paths without spaces."""

import _winapi
import ctypes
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


def without_spaces(path: Path) -> Path:
    """Returns `path` with the short name, such as JOHNSM~1, of each folder that has one and has a space."""
    if " " not in str(path):
        return path
    short = ctypes.create_unicode_buffer(32_768)
    has_short_name = " " in path.name and ctypes.windll.kernel32.GetShortPathNameW(str(path), short, len(short))
    return without_spaces(path.parent) / (Path(short.value).name if has_short_name else path.name)
