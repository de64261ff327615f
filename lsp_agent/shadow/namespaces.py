"""Linux namespaces that several commands share: an overlay's mount, or a private loopback."""

import asyncio
import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.process import children


class Namespaces:
    """Keeps Linux namespaces alive, with a process that does nothing else.

    When that ends, however it does, their mounts go.
    """

    def __init__(self, keeper: asyncio.subprocess.Process, pid: int) -> None:
        self._keeper, self._pid = keeper, pid

    @classmethod
    async def open(
        cls, bubblewrap: Path, options: Sequence[str | Path], within: "Namespaces | None" = None
    ) -> "Namespaces":
        """Has bubblewrap make namespaces with `options`. Raises `Refusal` with its message if it cannot."""
        keeper = await children.spawn(
            [bubblewrap, "--dev-bind", "/", "/", *options, "/bin/sh", "-c", "echo $$; read -r end"],
            cwd=Path("/"),
            env={},
            stdin=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            before_exec=joining(within.paths("user"), Path("/")) if within and within.has_own("user") else None,
        )
        try:
            assert keeper.stdout
            line = (await keeper.stdout.readline()).decode(errors="replace").strip()
            if not line.isdigit():
                raise Refusal(line or "bubblewrap failed")
        except BaseException:
            await children.end(keeper)
            raise
        return cls(keeper, int(line))

    @property
    def root(self) -> Path:
        """The file system as the processes inside see it."""
        return Path(f"/proc/{self._pid}/root")

    @property
    def alive(self) -> bool:
        """Whether the process that keeps them still runs."""
        return self._keeper.returncode is None

    def has_own(self, kind: str) -> bool:
        """Whether its namespace of this kind differs from ours."""
        return os.readlink(f"/proc/{self._pid}/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}")

    def paths(self, *kinds: str) -> list[str]:
        """Returns the files by which a process joins those of its namespaces that differ from ours."""
        return [f"/proc/{self._pid}/ns/{kind}" for kind in kinds if self.has_own(kind)]

    async def close(self) -> None:
        """Ends that process."""
        await children.end(self._keeper)


def joining(namespaces: Sequence[str], cwd: Path) -> Callable[[], None]:
    """Returns what a new child runs, before its program, to join `namespaces` in their order."""
    import ctypes

    setns = ctypes.CDLL(None, use_errno=True).setns
    distinct = list({os.readlink(path): path for path in namespaces}.values())

    def join() -> None:
        for descriptor in [os.open(path, os.O_RDONLY) for path in distinct]:
            if setns(descriptor, 0) != 0:
                raise OSError(ctypes.get_errno(), "setns failed")
        os.chdir(cwd)

    return join
