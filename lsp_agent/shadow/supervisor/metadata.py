"""Changes modes, owners, times and extended attributes for a confined command. Landlock does not limit those."""

import ctypes
import errno
import os
import sys

from lsp_agent.shadow.supervisor.calls import METADATA
from lsp_agent.shadow.supervisor.request import CURRENT_FOLDER, Request, failure, is_within, path_of

if sys.platform != "linux":
    raise ImportError("this is for Linux only")

_libc = ctypes.CDLL(None, use_errno=True)
_SIZE_OF_TIMES = {"utime": 16, "utimes": 32, "utimensat": 32}
_LARGEST_ATTRIBUTE = 1 << 16


def change_metadata(request: Request, writable: list[bytes]) -> None:
    """Makes the call if its file lies in a `writable` folder. The file is held open, so it cannot be swapped."""
    function, target = METADATA[request.name]
    path, follows = request.locate(target)
    file = os.open(path, os.O_PATH if follows else os.O_PATH | os.O_NOFOLLOW)
    try:
        if not is_within(path_of(file), writable) and os.fstat(file).st_nlink:
            raise failure(errno.EPERM)
        pinned = b"/proc/self/fd/%d" % file
        values = _values(request, function, first=(target.path or 0) + 1)
        arguments = (CURRENT_FOLDER, pinned, *values, 0) if function == "utimensat" else (pinned, *values)
        request.finish(ctypes.get_errno() if getattr(_libc, function)(*arguments) else 0)
    finally:
        os.close(file)


def _values(request: Request, function: str, first: int) -> tuple[object, ...]:
    """Returns the arguments that come after the file, from position `first`."""
    if function == "chmod":
        return (request.integer(first),)
    if function == "chown":
        return request.integer(first), request.integer(first + 1)
    if size := _SIZE_OF_TIMES.get(function):
        return (request.data(first, size).ljust(size, b"\0") if request.arguments[first] else None,)
    if function == "removexattr":
        return (request.text(first),)
    if (size := request.arguments[first + 2]) > _LARGEST_ATTRIBUTE:
        raise failure(errno.E2BIG)
    value = request.data(first + 1, size)
    return request.text(first), value, ctypes.c_size_t(len(value)), request.integer(first + 3)
