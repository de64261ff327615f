"""Confinement by Linux's Landlock and a system call filter, which need no privilege and no namespace."""

import os
import struct
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement import filters
from lsp_agent.shadow.confinement.rules import Access, Rules
from lsp_agent.shadow.confinement.supervised import require_known_architecture, supervised
from lsp_agent.shadow.supervisor.plan import Plan
from lsp_agent.shadow.supervisor.restrictions import landlock_version

if sys.platform != "linux":
    raise ImportError("this is for Linux only")

# From linux/landlock.h.
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_ALL = (1 << 15) - 1  # as of version 3, the first that covers truncation
_RIGHTS = {"write": _ALL & ~_MAKE_DEVICES, "read": _EXECUTE | _READ_FILE | _READ_DIR, "hide": 0, "empty": 0}
_SCOPES = 3  # signals and abstract sockets stay within the command, from version 6
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx")


class Landlock:
    """Confines a command with Landlock. Our supervisor limits what that does not: metadata, sockets and /dev/shm."""

    name = "Landlock"
    hides_within_writable = False
    has_loopback = True
    joins_network = False
    can_mount = False
    replaces_home = False

    def __init__(self) -> None:
        """Raises `Refusal` where the kernel lacks it."""
        require_known_architecture()
        self._version = landlock_version()
        if self._version < 3:
            raise Refusal("it needs Linux 6.2 or later, with Landlock turned on")

    def confine(self, invocation: Invocation, rules: Rules, *, terminal: bool = False) -> Invocation:
        assert rules.state and not rules.network
        places: dict[Path, Access] = {Path("/"): "read", Path("/dev"): "hide", Path("/run"): "hide", **rules.places}
        places[rules.temporary] = "write"
        plan, has_scopes = Plan(), self._version >= 6
        plan.filter = filters.for_confinement(limits_signals=not has_scopes)
        plan.ruleset = struct.pack("=QQQ", _ALL, 0, _SCOPES if has_scopes else 0)
        plan.grants = [(rights, os.fsencode(path)) for path, rights in _grants(places)]
        plan.writable = [path for rights, path in plan.grants if rights & _WRITE_FILE and not os.path.islink(path)]
        plan.grants += [(_RIGHTS["write"], f"/dev/{name}".encode()) for name in _DEVICES]
        plan.state = bytes(rules.state)
        for name in ("memory", "servers"):
            storage.private_folder(rules.state / name)
        return supervised(replace(invocation, env={**invocation.env, "TMPDIR": str(rules.temporary)}), plan, terminal)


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
