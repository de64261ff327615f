"""The seccomp filters, which pick the system calls that fail or go to the supervisor."""

import errno
import os
import platform
import signal
import socket
import struct
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from lsp_agent.shadow.supervisor import calls

if sys.platform != "linux":
    raise ImportError("this is for Linux only")

# From linux/audit.h, bpf_common.h, seccomp.h and fs.h.
ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # where each is in `seccomp_data`
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
_DENY, _MISSING = _FAIL | errno.EACCES, _FAIL | errno.ENOSYS  # with the second, programs fall back on older calls
_NEW_LISTENER, _SOCKET_KIND = 8, 0xF
_SET_FILE_FLAGS = (0x40086602, 0x401C5820, 0x40087602, 0x40806685)  # what chattr and fsverity use
_FIRST_UNKNOWN = calls.NUMBERS["file_setattr"] + 1

_OPENS = {"open": 1, "openat": 2}  # with where each has its flags
_BYPASSING = ("io_uring_setup", "setxattrat", "removexattrat", "file_setattr")
_SYSTEM_V = ("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl", "msgget", "msgsnd", "msgrcv")
_SHARED_WITH_THE_USER = (*_SYSTEM_V, "msgctl", "mq_open", "mq_unlink")


class _Rule(NamedTuple):
    """What happens to a call, if its argument at `position` has `value` in the bits of `mask`."""

    call: str
    action: int
    position: int | None = None
    value: int = 0
    mask: int = 0xFFFFFFFF


@cache
def for_confinement(*, limits_signals: bool) -> bytes:
    """Returns the filter for all that Landlock does not limit."""
    rules = [*_for_sockets(), *(_for_signals() if limits_signals else ())]
    rules += [_Rule(name, _ASK) for name in calls.METADATA]
    rules += [_Rule("ioctl", _FAIL | errno.ENOTTY, 1, request) for request in _SET_FILE_FLAGS]
    for name in calls.DEVICES:
        if name in _OPENS:  # the C library opens shared memory and terminals with one of these flags
            rules.append(_Rule(name, _ALLOW, _OPENS[name], os.O_DIRECTORY, os.O_DIRECTORY))
            rules.append(_Rule(name, _ALLOW, _OPENS[name], 0, os.O_RDWR | os.O_NOFOLLOW))
        rules.append(_Rule(name, _ASK))
    rules += [_Rule(name, _DENY) for name in _SHARED_WITH_THE_USER]
    rules += [_Rule(name, _MISSING) for name in (*_BYPASSING, "add_key", "request_key", "keyctl")]
    rules.append(_Rule("seccomp", _DENY, 1, _NEW_LISTENER, _NEW_LISTENER))  # its answers would outrank ours
    return _compile(rules, unknown=_MISSING)


@cache
def for_read_only_files() -> bytes:
    """Returns the filter that hands over each call that can change a file."""
    rules = [_Rule(name, _ALLOW, position, 0, calls.WRITING) for name, position in _OPENS.items()]
    rules += [_Rule(name, _ASK) for name in (*calls.WRITES, *calls.METADATA)]
    return _compile([*rules, *(_Rule(name, _MISSING) for name in _BYPASSING)], unknown=_ALLOW)


def _for_sockets() -> Iterator[_Rule]:
    yield from (_Rule(name, _ASK) for name in calls.SOCKETS)
    # A datagram can be sent to any address, and so can the first data of TCP Fast Open.
    for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        yield _Rule("socketpair", _ALLOW, 1, kind, _SOCKET_KIND)
    yield _Rule("socketpair", _DENY)
    for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        yield _Rule(name, _FAIL | errno.EOPNOTSUPP, flags, socket.MSG_FASTOPEN, socket.MSG_FASTOPEN)


def _for_signals() -> Iterator[_Rule]:
    for name, position in calls.SIGNALS.items():
        yield _Rule(name, _ALLOW, position, signal.SIGURG)  # harmless, and Go sends it all the time
        yield _Rule(name, _ASK)
    yield _Rule("pidfd_send_signal", _MISSING)


def _compile(rules: Iterable[_Rule], unknown: int) -> bytes:
    """Returns a BPF program in which the first rule that matches decides.

    `unknown` is for the calls of another architecture, and those that are newer than our table.
    """
    # An instruction is an operation, how many to skip if a test holds and if it does not, and a value.
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 0, 2, ARCHITECTURES[platform.machine()]),
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 0, 1, _FIRST_UNKNOWN),
        (_RETURN, 0, 0, unknown),
    ]
    for call, action, position, value, mask in (rule for rule in rules if rule.call in calls.NUMBERS):
        body = [(_RETURN, 0, 0, action)]
        if position is not None:
            test = [(_LOAD, 0, 0, _ARGUMENTS + 8 * position), (_AND, 0, 0, mask), (_IF_EQUAL, 0, 1, value)]
            body = [*test, *body, (_LOAD, 0, 0, _NUMBER)]
        program += [(_IF_EQUAL, 0, len(body), calls.NUMBERS[call]), *body]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
