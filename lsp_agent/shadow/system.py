"""Finds out what this system offers a shadow: an overlay, a private loopback, and a way to confine."""

import logging
import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.process.children import find_program
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement.bubblewrap import Bubblewrap
from lsp_agent.shadow.confinement.guard import Guard, proven_guard
from lsp_agent.shadow.confinement.probe import find_fault
from lsp_agent.shadow.confinement.rules import Mechanism, Rules
from lsp_agent.shadow.confinement.seatbelt import Seatbelt
from lsp_agent.shadow.namespaces import Namespaces, joining

_log = logging.getLogger(__name__)


class System:
    """Probes what this system offers a shadow, and remembers it.

    Unless it says otherwise, a method raises `Refusal` with the cause if the system lacks the thing.
    """

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._proven: Mechanism | Refusal | None = None
        self._guard: Guard | Refusal | None = None

    def bubblewrap(self) -> Path:
        """Returns the program. One in the workspace does not count, since a command could have put it there."""
        if sys.platform != "linux":
            raise Refusal("it needs Linux")
        if program := find_program("bwrap", not_under=self._roots):
            return program
        raise Refusal("`bwrap` is not on PATH")

    async def open_loopback(self) -> Namespaces:
        """Makes a network that has only a loopback."""
        program = self.bubblewrap()
        try:
            return await Namespaces.open(program, ["--unshare-net"])
        except Refusal:
            if sys.platform != "linux" or os.getuid() != 0:
                raise
        return await Namespaces.open(program, ["--unshare-user", "--unshare-net"])  # root in a container needs both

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
            bubblewrap = Bubblewrap(self.bubblewrap(), joins_network=True)
            if not (fault := await find_fault(partial(_in_loopback, bubblewrap, loopback))):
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
            if status.st_uid != os.getuid() or (loopback.has_own("user") and status.st_gid != os.getgid()):
                raise Refusal(f"{top} belongs to another user or group, whose files it could not change")


def _in_loopback(mechanism: Mechanism, loopback: Namespaces, invocation: Invocation, rules: Rules) -> Invocation:
    return replace(mechanism.confine(invocation, rules), before_exec=joining(loopback.paths("user", "net"), Path("/")))
