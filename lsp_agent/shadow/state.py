"""Keeps a shadow's files and its mount ready while it is in use, and finds what has changed in it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from lsp_agent import storage
from lsp_agent.errors import Refusal, explain
from lsp_agent.process.scratch import make_scratch, remove_scratch
from lsp_agent.process.sweep import remove_tree
from lsp_agent.settings.schema import ShadowKind
from lsp_agent.shadow import hiding
from lsp_agent.shadow.confinement.command import Confiner
from lsp_agent.shadow.contents import limits
from lsp_agent.shadow.contents.changes import Changes
from lsp_agent.shadow.contents.files import ShadowFiles
from lsp_agent.shadow.copy import dependencies
from lsp_agent.shadow.copy.files import CopyFiles
from lsp_agent.shadow.errors import NoShadow, OverLimit
from lsp_agent.shadow.folders import ShadowFolder
from lsp_agent.shadow.launcher import Launcher
from lsp_agent.shadow.layout import holds_home
from lsp_agent.shadow.overlay.files import OverlayFiles
from lsp_agent.shadow.overlay.mounts import Mounts
from lsp_agent.shadow.secrecy import Secrecy
from lsp_agent.shadow.system import System
from lsp_agent.shadow.visit import Visit
from lsp_agent.workspace.view import View

T = TypeVar("T")
_log = logging.getLogger(__name__)
_MEASURE_EVERY = 0.5  # seconds


class ShadowState:
    """A private copy of the workspace, and the visits to it. `Shadow` adds the running of programs."""

    _files: ShadowFiles

    def __init__(self, name: str, tops: Sequence[Path], system: System, secrecy: Secrecy | None) -> None:
        """`open` must follow."""
        self.tops = tuple(tops)
        self._folder = ShadowFolder(name, tops)
        self._private = make_scratch()  # short, since sockets go in it
        self.scratch = storage.private_folder(self._private / "shared")  # for files that we and commands both use
        storage.private_folder(self._private / "tmp")
        self.why_no_overlay = ""
        # A command that nobody permitted has run here. It may have left a link or a program among the ignored files.
        self.may_hold_traps = False
        self.mentioned: set[str] = set()  # what its user has been told already
        self.excess = ""  # the limit that it has passed; its commands must then be ended
        self.over_limit = asyncio.Event()
        self._mounts = Mounts(system)
        self._launcher = Launcher(system, secrecy, self._mounts, self._folder, self._private)
        self._writes_dependencies = False  # one of its programs has tried to
        self._visits: list[Visit] = []
        self._kept: list[Changes] = []
        self._measuring: asyncio.Task[None] | None = None
        self._disk_use = limits.DiskUse(self._folder.path, self._private)
        self.catching_up = asyncio.Lock()  # for its user to hold from `collect` until the changes are in the view
        self._changing, self._running = asyncio.Lock(), asyncio.Lock()

    @property
    def kind(self) -> str:
        """Either `overlay` or `copy`."""
        return self._files.kind

    @property
    def in_use(self) -> bool:
        """Whether anyone is between `enter` and `leave`."""
        return bool(self._visits)

    @property
    def has_kept_changes(self) -> bool:
        """Whether a program that has ended left something for `collect`."""
        return bool(self._kept)

    @property
    def may_have_changes(self) -> bool:
        """Whether `collect` can find anything."""
        return bool(self._visits or self._kept)

    @property
    def left_out(self) -> Collection[Path]:
        """The ignored folders that it lacks."""
        return self._files.left_out

    async def open(self, kind: ShadowKind) -> None:
        """Makes the overlay or the copy. Raises `NoShadow`."""
        if kind != "copy":
            try:
                self._files = OverlayFiles(self.tops, self._folder.path / "files")
                await self._mounts.mount(self._files)
                return
            except Refusal as error:
                self.why_no_overlay = f"an overlay, which needs bubblewrap 0.11, does not work here ({error})"
                _log.info("no overlay: %s", error)
                if kind == "overlay":
                    raise NoShadow(f"The setting `shadow` is `overlay`, but {self.why_no_overlay}.") from error
                await _in_thread(self._empty)
        await self._copy()

    async def why_unconfined(self) -> str:
        """Returns nothing if confinement is proven, else the cause and the remedy."""
        try:
            await self.confiner()
        except Refusal as error:
            return str(error)
        return ""

    async def confiner(self) -> Confiner:
        """Returns what confines its commands. Raises `Refusal` if nothing can."""
        async with self._changing:
            return await self._launcher.prepare_confinement(self._files)

    def copies_dependencies_after(self, output: str) -> bool:
        """Whether a program could not write in linked dependencies. The next one then gets copies of them."""
        links = self._files.read_only_links() if isinstance(self._files, CopyFiles) else ()
        could_not_write = dependencies.failed_to_write_in(links, output)
        self._writes_dependencies |= could_not_write
        return could_not_write

    @asynccontextmanager
    async def showing(self, view: View, *, confined: bool = False) -> AsyncIterator[Visit]:
        """Keeps the shadow ready for programs, with the text of `view`."""
        visit = Visit(False)
        if confined:
            secrecy = (await self.confiner()).secrecy
            hidden: dict[Path, Path | None] = {}
            for top in self.tops:
                hidden |= await secrecy.hidden_paths(top)
            visit = Visit(True, hidden)
        async with self.visiting(view, visit):
            yield visit

    @asynccontextmanager
    async def visiting(self, view: View, visit: Visit) -> AsyncIterator[Visit]:
        """Is `showing`, for programs that run as `visit` says."""
        await self.enter(view, visit)
        try:
            yield visit
        finally:
            await self.leave(visit)

    async def enter(self, view: View, visit: Visit) -> None:
        """Starts `showing`. `leave` must follow, once the programs have ended."""
        try:
            async with self._changing:
                await self._launcher.prepare(self._files, visit)
                if not self._visits:
                    await self._make_ready()
                is_shown = any(map(visit.goes_with, self._visits))
                self._visits.append(visit)
                self.may_hold_traps |= visit.confined and not visit.only_reads
                if not is_shown:
                    await self._update(view)
                if isinstance(self._files, CopyFiles) and self.leaves_real_files_open(visit):
                    self._files.require_no_links()
        except BaseException:
            if visit in self._visits:
                await self.leave(visit)
            raise

    def leaves_real_files_open(self, visit: Visit) -> bool:
        """Whether the programs of `visit` can write to the real workspace, if they hold its path."""
        return self._launcher.leaves_real_files_open(self._files, visit)

    async def show(self, view: View) -> None:
        """Brings its files up to date with `view` while programs run."""
        async with self._changing:
            if self._visits and not self.excess:
                await self._update(view)

    async def collect(self) -> list[Changes]:
        """Returns what programs have changed since the last call. `show` undoes what has not joined the view."""
        async with self._changing:
            if self._visits:
                self._kept.append(await self._find_changes())
            changes, self._kept = self._kept, []
            return changes

    async def leave(self, visit: Visit, *, keep_changes: bool = False) -> None:
        """Ends `showing`. Unless they are kept for `collect`, changes are thrown away once the last user leaves."""
        await asyncio.shield(self._leave(visit, keep_changes))

    async def close(self) -> None:
        """Removes it, with all that was built in it."""
        async with self._changing:
            self._stop_showing()
            await self._mounts.close()
            if hasattr(self, "_files"):
                await asyncio.to_thread(self._files.close)
            await asyncio.gather(self._folder.remove(), remove_scratch(self._private))

    def _show(self, view: View) -> None:
        mechanism = self._launcher.confiner.mechanism if self._launcher.confiner else None
        stand_ins = hiding.stand_ins_to_copy(mechanism, self._visits)
        entries = view.entries() | hiding.replaced_files(mechanism, self._visits, self._files)
        if isinstance(self._files, CopyFiles):
            self._files.dependencies_to_copy = self._dependencies_to_copy()
        self._files.show(entries, list(view.workspace.buffers))
        if isinstance(self._files, CopyFiles):
            self._files.borrow_objects(stand_ins)

    def _dependencies_to_copy(self) -> dependencies.Size:
        if any(map(self.leaves_real_files_open, self._visits)):
            return dependencies.LARGEST
        is_wanted = self._writes_dependencies or any(visit.writes_dependencies for visit in self._visits)
        return dependencies.LARGE if is_wanted else dependencies.NONE

    async def _make_ready(self) -> None:
        if self.excess:
            self.excess, self.over_limit = "", asyncio.Event()
            if self.kind == "copy":
                await self._copy()
            else:
                self._files = OverlayFiles(self.tops, self._folder.path / "files")
        if isinstance(self._files, OverlayFiles):
            await self._mounts.mount(self._files)
        elif self._launcher.confiner and self._launcher.confiner.mechanism.joins_network:
            await self._mounts.loopback()  # in case someone has ended the process that keeps it
        self._measuring = asyncio.create_task(self._measure())

    async def _update(self, view: View) -> None:
        try:
            await _in_thread(lambda: self._show(view))
        except OSError as error:
            self._give_up("the shadow could not be brought up to date")
            raise Refusal(f"The shadow could not be brought up to date: {explain(error)}.") from error

    async def _find_changes(self) -> Changes:
        if not self.excess and (full := self._disk_use.lack_of_room()):
            self._give_up(full)
        if not self.excess:
            try:
                return await _in_thread(self._files.collect)
            except (OverLimit, OSError) as error:
                self._give_up(explain(error))
        return Changes(too_many=self.excess)

    async def _leave(self, visit: Visit, keep_changes: bool) -> None:
        async with self._changing:
            if keep_changes:
                self._kept.append(await self._find_changes())
            elif self._visits == [visit]:
                await self._find_changes()
            self._visits.remove(visit)
            if not self._visits:
                self._stop_showing()
                if self.excess:  # at once, since the draft needs room on the disk
                    self._files.close()
                    await self._mounts.unmounted()
                    await _in_thread(self._empty)
                    await _in_thread(self._disk_use.wait_for_room)

    def _stop_showing(self) -> None:
        if self._measuring:
            self._measuring.cancel()
        self._measuring = None
        self._mounts.unmount()

    def _empty(self) -> None:
        remove_tree(str(self._folder.path / "files"))
        remove_tree(str(self._private / "tmp"))
        storage.private_folder(self._private / "tmp")

    async def _copy(self) -> None:
        if any(map(holds_home, self.tops)):
            raise NoShadow("The workspace holds the whole home folder, which is too much to copy.")
        self._files = copy = CopyFiles(self.tops, self._folder.path / "files")

        def fill() -> None:
            storage.private_folder(copy.folder)
            copy.fill()

        try:
            await _in_thread(fill)
        except (OverLimit, OSError) as error:
            self.excess = explain(error)
            await _in_thread(self._empty)
            raise NoShadow(f"The workspace cannot be copied: {explain(error)}.") from error

    async def _measure(self) -> None:
        clock, pause = asyncio.get_running_loop().time, _MEASURE_EVERY
        while not self.excess:
            await asyncio.sleep(pause)
            started = clock()
            if excess := await asyncio.to_thread(self._disk_use.excess):
                self._give_up(excess)
            pause = max(_MEASURE_EVERY, 10 * (clock() - started))

    def _give_up(self, excess: str) -> None:
        _log.warning("emptying a shadow: %s", excess)
        self.excess = excess
        self.over_limit.set()


async def _in_thread(work: Callable[[], T]) -> T:
    """Runs `work` off the event loop. A cancellation waits for it, since it cannot be stopped halfway."""
    running = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
