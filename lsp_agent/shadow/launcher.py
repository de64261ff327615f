"""Works out how a program starts in a shadow: confined, or else with the real workspace out of its reach."""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.process.invocation import Invocation
from lsp_agent.shadow import hiding
from lsp_agent.shadow.confinement.command import Confiner
from lsp_agent.shadow.confinement.guard import Guard
from lsp_agent.shadow.confinement.sandbox import Sandbox
from lsp_agent.shadow.contents.files import ShadowFiles
from lsp_agent.shadow.folders import ShadowFolder
from lsp_agent.shadow.layout import holds_home
from lsp_agent.shadow.overlay.mounts import Mounts
from lsp_agent.shadow.secrecy import Secrecy
from lsp_agent.shadow.system import System
from lsp_agent.shadow.visit import Visit


class Launcher:
    """Wraps the programs of one shadow."""

    def __init__(
        self, system: System, secrecy: Secrecy | None, mounts: Mounts, folder: ShadowFolder, private: Path
    ) -> None:
        self._system, self._secrecy, self._mounts = system, secrecy, mounts
        self._folder, self._private = folder, private
        self.confiner: Confiner | None = None
        self._guard: Guard | None = None

    async def prepare_confinement(self, files: ShadowFiles) -> Confiner:
        """Returns what confines its programs. Raises `Refusal` if nothing can."""
        if self.confiner is None:
            if self._secrecy is None:
                raise Refusal("no permission rules say what to hide")
            if any(map(holds_home, files.tops)):
                raise Refusal("the workspace holds the whole home folder. Start in a project's folder")
            mechanism = await self._system.confinement(await self._mounts.loopback())
            if files.kind == "overlay" and not mechanism.hides_within_writable:
                raise Refusal("bubblewrap mounts the overlay, but does not confine here. Use `--shadow copy`")
            self.confiner = Confiner(mechanism, self._secrecy, self._private, self._folder)
        return self.confiner

    async def prepare(self, files: ShadowFiles, visit: Visit) -> None:
        """Finds out what `visit` needs from the system. Raises `Refusal` if it cannot be confined."""
        if visit.confined:
            await self.prepare_confinement(files)
        elif _needs_guard(files, visit):
            self._guard = await self._system.guard()

    def leaves_real_files_open(self, files: ShadowFiles, visit: Visit) -> bool:
        """Whether nothing stops a program of a prepared visit from writing to the real workspace."""
        return _needs_guard(files, visit) and not self._guard_for(visit)

    def invocation(
        self,
        files: ShadowFiles,
        real: Invocation,
        visit: Visit,
        *,
        terminal: bool,
        readable: Collection[Path],
        writable: Collection[Path],
        sandbox: Sandbox | None,
    ) -> Invocation:
        """Returns how to start a program during a prepared visit."""
        cwd = files.place(real.cwd)
        if not self._mounts.seen_inside(cwd).is_dir():
            raise Refusal(f"{real.cwd} is not a folder, so no command can run in it.")
        files.prepare_for(real.command, real.cwd)
        env = files.environment(real.env) | {"PWD": str(cwd)}  # first, since it may add a folder to be mapped
        start = Invocation([files.to_shadow(str(word)) for word in real.command], cwd, env)
        if not visit.confined:
            if sandbox:
                start = sandbox.confine(start, files.places(), terminal=terminal)
            elif _needs_guard(files, visit) and (guard := self._guard_for(visit)):
                start = guard(start, files.tops, self._our_folders_in(files.tops), terminal)
            return self._mounts.inside(start, in_loopback=False)
        assert self.confiner
        mechanism = self.confiner.mechanism
        hidden = hiding.paths_to_cover(mechanism, visit, files)
        allowed = self.confiner.toolchain_places(real, files.tops) | files.places()
        allowed |= {path: "read" for path in readable if not files.top_of(path)}
        allowed |= dict.fromkeys(writable, "write")
        present = {path: hidden[path] for path in sorted(hidden) if self._mounts.seen_inside(path).exists()}
        start = self.confiner.confine(start, allowed, present, self._mounts.layered_caches, terminal=terminal)
        return self._mounts.inside(start, in_loopback=mechanism.joins_network)

    def _guard_for(self, visit: Visit) -> Guard | None:
        """On macOS, one sandbox cannot start inside another."""
        return None if visit.has_own_sandbox and sys.platform == "darwin" else self._guard

    def _our_folders_in(self, tops: Sequence[Path]) -> list[Path]:
        ours = (folder.resolve() for folder in (self._folder.path, self._private, storage.home("cache")))
        return [folder for folder in ours if any(map(folder.is_relative_to, tops))]


def _needs_guard(files: ShadowFiles, visit: Visit) -> bool:
    """An overlay covers the real workspace, but a copy lies beside it."""
    return files.kind == "copy" and not (visit.confined or visit.only_reads)
