"""Confinement by Linux's Landlock and a system call filter, which need no privilege and no namespace."""

import ctypes
import errno
import os
import platform
import struct
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement.rules import Access, Rules

# From linux/landlock.h. The three calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_ONLY_THE_PLACE = getattr(os, "O_PATH", 0) | getattr(os, "O_NOFOLLOW", 0)
_MAKE_DEVICES = 1 << 6 | 1 << 11
_ALL = (1 << 15) - 1  # as of version 3, the first that covers truncation
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS = {"write": _ALL & ~_MAKE_DEVICES, "read": _READ, "hide": 0, "empty": 0}
_SCOPES = 3  # signals and abstract sockets stay within the command, from version 6
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx")

# From linux/prctl.h, seccomp.h, audit.h and bpf_common.h.
_SET_SECCOMP, _NO_NEW_PRIVILEGES, _FILTER = 22, 38, 2
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _FAIL = 0x7FFF0000, 0x50000
_IO_URING_SETUP, _X32_CALLS = 425, 0x40000000
_ARCHITECTURES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}  # its code, and the number of socket()


class Landlock:
    """Confines a command with Landlock and a system call filter.

    Landlock cannot tell a private loopback from the network, so the filter refuses every socket but a pair.
    """

    name = "Landlock"
    hides_within_writable = False
    has_loopback = False
    can_mount = False
    replaces_home = False

    def __init__(self) -> None:
        """Raises `Refusal` where the kernel lacks it."""
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._version = self._call(_CREATE_RULESET, None, 0, 1)
        if self._version < 3 or platform.machine() not in _ARCHITECTURES:
            raise Refusal("it needs Linux 6.2 or later on x86-64 or ARM64, with Landlock turned on")

    def confine(self, invocation: Invocation, rules: Rules, *, terminal: bool = False) -> Invocation:
        ruleset = self._ruleset(rules)
        code = ctypes.create_string_buffer(instructions := _socket_filter())
        earlier = invocation.before_exec

        def restrict() -> None:
            if earlier:
                earlier()
            prctl = self._libc.prctl
            failed = prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
            failed |= self._call(_RESTRICT_SELF, ruleset, 0)
            # Root keeps no capability: with no new privileges, a program cannot gain what its parent lacks.
            failed |= self._libc.capset(struct.pack("=Ii", 0x20080522, 0), bytes(24))
            if not rules.network:
                program = struct.pack("HP", len(instructions) // 8, ctypes.addressof(code))
                failed |= prctl(_SET_SECCOMP, ctypes.c_ulong(_FILTER), program)
            if failed:
                raise OSError(ctypes.get_errno(), "the command could not be confined")

        weakref.finalize(restrict, os.close, ruleset)
        return replace(invocation, env={**invocation.env, "TMPDIR": str(rules.temporary)}, before_exec=restrict)

    def _ruleset(self, rules: Rules) -> int:
        attributes = struct.pack("=QQQ", _ALL, 0, _SCOPES if self._version >= 6 else 0)
        ruleset = self._call(_CREATE_RULESET, attributes, len(attributes), 0)
        if ruleset < 0:
            raise OSError(ctypes.get_errno(), "Landlock refused the rules")
        places: dict[Path, Access] = {Path("/"): "read", Path("/dev"): "hide", Path("/run"): "hide", **rules.places}
        places |= {Path("/dev", name): "write" for name in (*_DEVICES, "shm")}
        places[rules.temporary] = "write"
        for path, rights in _grants(places):
            with suppress(OSError):  # it does not exist here
                descriptor = os.open(path, _ONLY_THE_PLACE)
                for allowed in (rights, rights & _FOR_FILES):  # the first is refused for a file
                    if self._call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0) == 0:
                        break
                os.close(descriptor)
        return ruleset

    def _call(self, *arguments: int | bytes | None) -> int:
        return int(self._libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))


def _grants(places: Mapping[Path, Access]) -> Iterator[tuple[str, int]]:
    """Landlock can only allow, so a folder with a stricter place inside is allowed entry by entry."""
    rights_of = {str(path): _RIGHTS[access] for path, access in places.items()}
    least = dict(rights_of)  # for each place and each folder above one, the rights that hold everywhere inside it
    for path, access in places.items():
        for parent in map(str, path.parents):
            least[parent] = least.get(parent, _ALL) & _RIGHTS[access]

    def grant(path: str, rights: int) -> Iterator[tuple[str, int]]:
        if not rights & ~least.get(path, _ALL):
            yield path, rights
            return
        with suppress(OSError):
            for entry in os.scandir(path):
                if not entry.is_symlink() and entry.path not in rights_of:
                    yield from grant(entry.path, rights)

    for place, rights in rights_of.items():
        if rights:
            yield from grant(place, rights)


def _socket_filter() -> bytes:
    """Returns a BPF program that fails socket(), and the other ways to make one."""
    architecture, socket = _ARCHITECTURES[platform.machine()]
    program = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 0, 5, architecture),
        (_LOAD, 0, 0, 0),
        (_IF_AT_LEAST, 3, 0, _X32_CALLS),
        (_IF_EQUAL, 2, 0, _IO_URING_SETUP),
        (_IF_EQUAL, 2, 0, socket),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
        (_RETURN, 0, 0, _FAIL | errno.EACCES),
    ]
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
