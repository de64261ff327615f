"""Keeps a confined command's signals among its own processes, which Landlock does only from Linux 6.12."""

import errno
import os
import sys

from lsp_agent.shadow.supervisor.request import Request

if sys.platform != "linux":
    raise ImportError("this is for Linux only")


def limit_signal(request: Request) -> None:
    """Lets the signal go if it is for a process or a group of the command."""
    target = request.integer(0)
    # 0 is the caller's own group, and -1 is everyone. Another negative number is the group that this process made.
    if target in (0, -os.getpgrp()) or (target != -1 and _is_ours(abs(target))):
        request.proceed()
    else:
        request.finish(errno.EPERM)


def _is_ours(process: int) -> bool:
    """We adopt the command's orphans, so each of its processes descends from us."""
    if not os.path.exists(f"/proc/{process}"):  # a group can outlast the process that made it
        members = (int(name) for name in os.listdir("/proc") if name.isdigit() and _family(int(name))[1] == process)
        return all(map(_descends_from_us, members))
    return _descends_from_us(process)


def _descends_from_us(process: int) -> bool:
    while process > 1:
        if (process := _family(process)[0]) == os.getpid():
            return True
    return False


def _family(process: int) -> tuple[int, int]:
    """Returns its parent and its group, or zeros if it has ended."""
    try:
        with open(f"/proc/{process}/stat", "rb") as file:
            _, parent, group, *_ = file.read().rpartition(b")")[2].split()
    except OSError:
        return 0, 0
    return int(parent), int(group)
