"""Gives confined commands a /dev/shm of their own, as Python's multiprocessing needs. Landlock hides the real one."""

import os
import sys

from lsp_agent.shadow.supervisor.calls import WRITES
from lsp_agent.shadow.supervisor.request import Request

if sys.platform != "linux":
    raise ImportError("this is for Linux only")


def redirect_shared_memory(request: Request, folder: bytes) -> None:
    """Makes a call on files of /dev/shm in `folder` instead. Any other goes on to Landlock."""
    positions = [target.path or 0 for target in WRITES[request.name]]
    try:
        paths = [os.path.split(request.text(position)) for position in positions]
    except OSError:
        paths = []
    if not paths or any(parent != b"/dev/shm" or name in (b"", b".", b"..") for parent, name in paths):
        request.proceed()
        return
    files = [folder + b"/" + name for _, name in paths]
    if request.name.startswith("open"):
        flags = request.integer(positions[0] + 1)
        file = os.open(files[0], flags | os.O_NOFOLLOW, 0o600)
        try:
            request.give(file, inheritable=not flags & os.O_CLOEXEC)
        finally:
            os.close(file)
        return
    if request.name.startswith("link"):
        os.link(files[0], files[1])
    else:
        os.unlink(files[0])
    request.finish()
