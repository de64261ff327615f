"""The Linux namespaces of one shadow: its private loopback, and its overlay while commands run."""

import asyncio
import os
from pathlib import Path

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow.confinement.toolchains import CACHES
from lsp_agent.shadow.namespaces import Namespaces
from lsp_agent.shadow.overlay.files import OverlayFiles, mount_options
from lsp_agent.shadow.system import System, require_mountable

# A layer over a cache costs a mount for each command, so only a project with one of these files gets it.
_USES_CACHE = {"GOCACHE": ("go.mod", "go.work"), "UV_CACHE_DIR": ("uv.lock",)}


class Mounts:
    """Makes the namespaces when they are needed, and starts programs inside them."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._loopback: Namespaces | Refusal | None = None
        self._overlay: Namespaces | None = None
        self._unmounting: set[asyncio.Task[None]] = set()
        self.layered_caches: dict[str, Path] = {}  # by the variable that points a tool at each

    async def loopback(self) -> Namespaces | Refusal:
        """Returns the private network, or why there can be none."""
        if self._loopback is None or (isinstance(self._loopback, Namespaces) and not self._loopback.alive):
            try:
                self._loopback = await self._system.open_loopback()
            except Refusal as error:
                self._loopback = error
        return self._loopback

    async def mount(self, files: OverlayFiles) -> None:
        """Mounts the overlay, unless it is mounted. Raises `Refusal`."""
        if self._overlay:
            return
        if isinstance(loopback := await self.loopback(), Refusal):
            raise loopback
        require_mountable(files.tops, loopback)
        options = files.prepare_mount()
        self.layered_caches = {}
        for name, markers in _USES_CACHE.items():
            real = Path(os.environ.get(name) or Path.home() / CACHES[name])
            if any((top / marker).exists() for top in files.tops for marker in markers) and real.is_dir():
                layer = files.folder / name
                self.layered_caches[name] = storage.private_folder(layer / "mounted")
                options += mount_options(real, layer, layer / "mounted")
        self._overlay = await Namespaces.open(self._system.programs(), options, within=loopback)
        files.mounted = self._overlay.root

    def unmount(self) -> None:
        """Starts to unmount. The kernel then syncs the disk, which the next command need not wait for."""
        if self._overlay:
            self._unmounting.add(task := asyncio.create_task(self._overlay.close()))
            task.add_done_callback(self._unmounting.discard)
        self._overlay = None

    async def unmounted(self) -> None:
        """Waits for `unmount` to finish. Until then, the mount holds on to files that have been deleted."""
        await asyncio.gather(*self._unmounting)

    def seen_inside(self, path: Path) -> Path:
        """Returns where we find what a program inside has at `path`."""
        return self._overlay.root / path.relative_to("/") if self._overlay else path

    def inside(self, invocation: Invocation, *, in_loopback: bool) -> Invocation:
        """Returns how to start the program with the overlay in place, and perhaps in the private network."""
        network = None
        if in_loopback:
            assert isinstance(self._loopback, Namespaces)
            network = self._loopback
        if self._overlay:
            invocation = self._overlay.in_mounts(invocation, after=network)
        return network.in_network(invocation) if network else invocation

    async def close(self) -> None:
        """Ends the namespaces, and waits until they have gone."""
        self.unmount()
        await self.unmounted()
        if isinstance(self._loopback, Namespaces):
            await self._loopback.close()
