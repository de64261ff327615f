"""Puts the limits on a process: Landlock's rules and a seccomp filter. Nothing that it starts can lift them."""

import ctypes
import os
import struct
import sys

from lsp_agent.shadow.supervisor.calls import NUMBERS
from lsp_agent.shadow.supervisor.plan import Plan

if sys.platform != "linux":
    raise ImportError("this is for Linux only")

_libc = ctypes.CDLL(None, use_errno=True)
# From linux/landlock.h. The three calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
RIGHTS_ON_FILES = 1 | 2 | 4 | 1 << 14  # to execute, write, read and truncate
# From linux/prctl.h and seccomp.h.
_ADOPT_ORPHANS, _NO_NEW_PRIVILEGES, _SET_FILTER, _NEW_LISTENER, _NOT_INTERRUPTED = 36, 38, 1, 8, 32


def landlock_version() -> int:
    """Returns the version of the kernel's Landlock, or less than 1 if it has none."""
    return _call(_CREATE_RULESET, None, 0, 1)


def adopt_orphans() -> None:
    """Makes this process the parent of each descendant that loses its own. Yama lets only an ancestor read memory."""
    _require(_libc.prctl(_ADOPT_ORPHANS, *map(ctypes.c_ulong, (1, 0, 0, 0))))


def drop_capabilities() -> None:
    """Makes root as weak as any other user."""
    _require(_libc.capset(struct.pack("=Ii", 0x20080522, 0), bytes(24)))


def restrict(plan: Plan) -> int:
    """Limits this process, and returns the descriptor on which its stopped calls arrive."""
    _require(_libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    if plan.ruleset:
        ruleset = _require(_call(_CREATE_RULESET, plan.ruleset, len(plan.ruleset), 0))
        for rights, path in plan.grants:
            _grant(ruleset, rights, path)
        _require(_call(_RESTRICT_SELF, ruleset, 0))
    code = ctypes.create_string_buffer(plan.filter)
    program = struct.pack("HP", len(plan.filter) // 8, ctypes.addressof(code))
    listener = _call(NUMBERS["seccomp"], _SET_FILTER, _NEW_LISTENER | _NOT_INTERRUPTED, program)
    if listener < 0:  # the second flag needs Linux 5.19
        listener = _call(NUMBERS["seccomp"], _SET_FILTER, _NEW_LISTENER, program)
    return _require(listener)


def _grant(ruleset: int, rights: int, path: bytes) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:  # it does not exist here
        return
    for allowed in (rights, rights & RIGHTS_ON_FILES):  # the first is refused for a file
        if _call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0) == 0:
            break
    os.close(descriptor)


def _call(*arguments: int | bytes | None) -> int:
    return int(_libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))


def _require(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
