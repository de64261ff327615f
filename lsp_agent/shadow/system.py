"""Finds out what this system offers a shadow: an overlay, a private loopback, and a way to confine."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.process.children import find_program
from lsp_agent.shadow.confinement.bubblewrap import Bubblewrap
from lsp_agent.shadow.confinement.guard import Guard, proven_guard
from lsp_agent.shadow.confinement.probe import find_fault
from lsp_agent.shadow.confinement.rules import Mechanism
from lsp_agent.shadow.confinement.seatbelt import Seatbelt
from lsp_agent.shadow.namespaces import Namespaces, Programs

_log = logging.getLogger(__name__)


class System:
    """Probes what this system offers a shadow, and remembers it.

    Unless it says otherwise, a method raises `Refusal` with the cause if the system lacks the thing.
    """

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._programs: Programs | None = None
        self._proven: Mechanism | Refusal | None = None
        self._guard: Guard | Refusal | None = None

    def programs(self) -> Programs:
        """Finds the programs for namespaces. One in the workspace does not count: a command could have put it there."""
        if sys.platform != "linux":
            raise Refusal("it needs Linux")
        if self._programs is None:
            bubblewrap, nsenter = (find_program(name, not_under=self._roots) for name in ("bwrap", "nsenter"))
            if not (bubblewrap and nsenter):
                raise Refusal("util-linux's `nsenter` is not on PATH" if bubblewrap else "`bwrap` is not on PATH")
            self._programs = Programs(bubblewrap, nsenter)
        return self._programs

    async def open_loopback(self) -> Namespaces:
        """Makes a network that has only a loopback."""
        programs = self.programs()
        try:
            return await Namespaces.open(programs, ["--unshare-net"])
        except Refusal:
            if sys.platform != "linux" or os.getuid() != 0:
                raise
        return await Namespaces.open(programs, ["--unshare-user", "--unshare-net"])  # root in a container needs both

    async def confinement(self, loopback: Namespaces | Refusal) -> Mechanism:
        """Returns the first mechanism that passes the probe."""
        if self._proven is None:
            try:
                self._proven = await self._prove(loopback)
            except Refusal as error:
                self._proven = error
        if isinstance(self._proven, Refusal):
            raise self._proven
        return self._proven

    async def guard(self) -> Guard | None:
        """Returns what makes the real workspace read-only for a program, or None if nothing does."""
        if self._guard is None:
            try:
                self._guard = await proven_guard()
            except Refusal as error:
                _log.info("the real files cannot be made read-only: %s", error)
                self._guard = error
        return None if isinstance(self._guard, Refusal) else self._guard

    async def _prove(self, loopback: Namespaces | Refusal) -> Mechanism:
        if sys.platform == "darwin":
            if fault := await find_fault(Seatbelt().confine):
                raise Refusal(f"Seatbelt does not work here ({fault}). It cannot start inside another sandbox")
            return Seatbelt()
        if sys.platform != "linux":
            raise Refusal("only Linux and macOS can confine a command. On Windows, use WSL")
        fault = str(loopback)
        if isinstance(loopback, Namespaces):
            bubblewrap = Bubblewrap(self.programs().bubblewrap, joins_network=True)
            fault = await find_fault(lambda start, rules: loopback.in_network(bubblewrap.confine(start, rules)))
            if not fault:
                return bubblewrap
        from lsp_agent.shadow.confinement.landlock import Landlock

        try:
            landlock = Landlock()
            if second_fault := await find_fault(landlock.confine):
                raise Refusal(second_fault)
        except Refusal as error:
            causes = f"bubblewrap does not work here ({fault}), nor does Landlock ({error})"
            raise Refusal(f"{causes}. Install bubblewrap, and allow it user namespaces") from error
        return landlock


def require_mountable(tops: Sequence[Path], loopback: Namespaces) -> None:
    """Raises `Refusal` where an overlay would mount, but would not behave as the real folder does."""
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        unescaped = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split(b" ")[1])
        if any(unescaped.startswith(bytes(top) + b"/") for top in tops):
            raise Refusal(f"it would show the mount at {os.fsdecode(unescaped)} as empty")
    if sys.platform == "linux":
        for top in tops:
            status = top.stat()
            if status.st_uid != os.getuid() or (loopback.differs("user") and status.st_gid != os.getgid()):
                raise Refusal(f"{top} belongs to another user or group, whose files it could not change")
