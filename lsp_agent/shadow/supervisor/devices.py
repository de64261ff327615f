"""Gives confined commands their own /dev/shm, and the terminals that they make. Landlock hides those of the user."""

import os
import sys

from lsp_agent.shadow.supervisor.calls import WRITES
from lsp_agent.shadow.supervisor.request import Request

if sys.platform != "linux":
    raise ImportError("this is for Linux only")


def use_own_devices(request: Request, memory: bytes) -> None:
    """Makes a call on /dev/shm in the folder `memory` instead, or opens a terminal. Any other goes on to Landlock."""
    positions = [target.path or 0 for target in WRITES[request.name]]
    try:
        paths = [os.path.split(request.text(position)) for position in positions]
    except OSError:
        paths = [(b"", b"")]
    is_open, (folder, name) = request.name.startswith("open"), paths[0]
    if is_open and folder == b"/dev/pts" and _has_made_terminal(request.thread, name):
        _open(request, b"/dev/pts/" + name, request.integer(positions[0] + 1))
    elif any(parent != b"/dev/shm" or name in (b"", b".", b"..") for parent, name in paths):
        request.proceed()
    elif is_open:
        _open(request, memory + b"/" + name, request.integer(positions[0] + 1))
    elif request.name.startswith("link"):
        os.link(memory + b"/" + name, memory + b"/" + paths[1][1])
        request.finish()
    else:
        os.unlink(memory + b"/" + name)
        request.finish()


def _open(request: Request, path: bytes, flags: int) -> None:
    file = os.open(path, flags | os.O_NOFOLLOW | os.O_NOCTTY, 0o600)
    try:
        request.give(file, inheritable=not flags & os.O_CLOEXEC)
    finally:
        os.close(file)


def _has_made_terminal(thread: int, number: bytes) -> bool:
    """Whether the caller holds the master side of the terminal with this number."""
    for descriptor in os.listdir(f"/proc/{thread}/fdinfo"):
        try:
            with open(f"/proc/{thread}/fdinfo/{descriptor}", "rb") as file:
                if b"tty-index:\t%s\n" % number in file.readlines():
                    return True
        except FileNotFoundError:
            continue
    return False
