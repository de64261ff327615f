"""Linux namespaces that several commands share: an overlay's mount, or a private loopback."""

import asyncio
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.process import children
from lsp_agent.process.invocation import Invocation


class Programs(NamedTuple):
    """Bubblewrap makes namespaces, and nsenter joins them. To join them from Python would take a slow fork."""

    bubblewrap: Path
    nsenter: Path


class Namespaces:
    """Keeps Linux namespaces alive, with a process that does nothing else.

    When that ends, however it does, their mounts go.
    """

    def __init__(self, keeper: asyncio.subprocess.Process, pid: int, nsenter: Path) -> None:
        self._keeper, self._pid, self._nsenter = keeper, pid, nsenter

    @classmethod
    async def open(
        cls, programs: Programs, options: Sequence[str | Path], within: "Namespaces | None" = None
    ) -> "Namespaces":
        """Has bubblewrap make namespaces with `options`. Raises `Refusal` with its message if it cannot."""
        command = [programs.bubblewrap, "--dev-bind", "/", "/", *options, "/bin/sh", "-c", "echo $$; read -r end"]
        if within and within.differs("user"):
            command = [*within._joining_words(), *command]
        keeper = await children.spawn(command, cwd=Path("/"), env={}, stdin=subprocess.PIPE, stderr=subprocess.STDOUT)
        try:
            assert keeper.stdout
            line = (await keeper.stdout.readline()).decode(errors="replace").strip()
            if not line.isdigit():
                raise Refusal(line or "bubblewrap failed")
        except BaseException:
            await children.end(keeper)
            raise
        return cls(keeper, int(line), programs.nsenter)

    @property
    def root(self) -> Path:
        """The file system as the processes inside see it."""
        return Path(f"/proc/{self._pid}/root")

    @property
    def alive(self) -> bool:
        """Whether the process that keeps them still runs."""
        return self._keeper.returncode is None

    def differs(self, kind: str, other: "Namespaces | None" = None) -> bool:
        """Whether its namespace of this kind differs from the other's, or by default from ours."""
        theirs = f"/proc/{other._pid if other else 'self'}/ns/{kind}"
        return os.readlink(f"/proc/{self._pid}/ns/{kind}") != os.readlink(theirs)

    def in_network(self, start: Invocation) -> Invocation:
        """Returns how to start the program in its network."""
        return replace(start, command=[*self._joining_words("--net"), *start.command])

    def in_mounts(self, start: Invocation, after: "Namespaces | None" = None) -> Invocation:
        """Returns how to start the program among its mounts. The program may have joined others before."""
        folder = self.root / start.cwd.relative_to("/")
        words = self._joining_words("--mount", f"--wd={folder}", after=after)
        return replace(start, command=[*words, *start.command], cwd=Path("/"))

    async def close(self) -> None:
        """Ends that process."""
        await children.end(self._keeper)

    def _joining_words(self, *options: str, after: "Namespaces | None" = None) -> list[str | Path]:
        user = ["--user", "--preserve-credentials"] if self.differs("user", after) else []  # none can be joined twice
        return [self._nsenter, f"--target={self._pid}", *user, *options, "--"]
