"""Keeps a program that is not confined from changing the real workspace.

This stops mistakes, such as a write through a link or to an absolute path. It is no boundary against an attack.
"""

import errno
import os
import sys

from lsp_agent.shadow.supervisor.calls import METADATA, WRITES, WRITING
from lsp_agent.shadow.supervisor.request import Request, is_within, path_of

if sys.platform != "linux":
    raise ImportError("this is for Linux only")


def refuse_writes(request: Request, read_only: list[bytes], writable: list[bytes]) -> None:
    """Fails a call that would change something in the `read_only` folders, outside their `writable` parts."""
    try:
        code = _error_for(request, read_only, writable)
    except OSError:  # the kernel has the right error for a bad path
        code = 0
    if code:
        request.finish(code)
    else:
        request.proceed()


def _error_for(request: Request, read_only: list[bytes], writable: list[bytes]) -> int:
    name = request.name
    if name == "openat2" and not int.from_bytes(request.data(2, 8), sys.byteorder) & WRITING:
        return 0
    for number, target in enumerate(WRITES.get(name) or METADATA[name][1:]):
        path = _real_path(*request.locate(target))
        if not is_within(path, read_only) or is_within(path, writable):
            continue
        if name.startswith("link") and number == 0:  # on this error, tools copy the file instead
            return errno.EXDEV
        if name.startswith("mkdir") and os.path.lexists(path):
            return errno.EEXIST
        return errno.EROFS
    return 0


def _real_path(path: bytes, follows: bool) -> bytes:
    """Resolves a path whose last part need not exist."""
    try:
        return _resolved(path, os.O_PATH if follows else os.O_PATH | os.O_NOFOLLOW)
    except FileNotFoundError:
        parent, name = os.path.split(path.rstrip(b"/"))
        path = os.path.join(_resolved(parent, os.O_PATH), name)
        return os.path.realpath(path) if follows and os.path.islink(path) else path


def _resolved(path: bytes, flags: int) -> bytes:
    file = os.open(path, flags)
    try:
        return path_of(file)
    finally:
        os.close(file)
