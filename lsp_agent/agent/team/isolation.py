"""A subagent's worktree: it starts as its parent's view, and its changes are merged into the parent's draft."""

import asyncio
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.events import Frontend
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.team.worktree import Worktree
from lsp_agent.agent.turn.draft import TaskDraft
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Notice
from lsp_agent.workspace.copied_view import CopiedView
from lsp_agent.workspace.disk.entries import Entry, read_entry, with_executable_bit
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.view import Stage, View


class _WorktreeList:
    """Changes git's list of worktrees one at a time, since git does not lock it."""

    def __init__(self, workspace: object) -> None:
        self._lock = asyncio.Lock()
        self._removals: set[asyncio.Task[None]] = set()

    async def register(self, worktree: Worktree) -> None:
        async with self._lock:
            await worktree.register(branch=False)

    def remove_soon(self, worktree: Worktree) -> None:
        """Removes a worktree in the background, so that the agent's report need not wait."""
        self._removals.add(removal := asyncio.create_task(self._remove(worktree)))
        removal.add_done_callback(self._removals.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._removals)

    async def _remove(self, worktree: Worktree) -> None:
        async with self._lock:
            with suppress(Refusal, OSError):  # it may never have been made
                await worktree.remove()


class _WorktreeDraft(TaskDraft):
    """A subagent's draft, whose files are still being checked out when its turn begins."""

    def __init__(self, isolation: "Isolation", pending: Proposal, frontend: Frontend, source: View) -> None:
        super().__init__(isolation.checkout, pending, frontend, CopiedView(isolation.checkout.workspace, source))
        self._isolation = isolation

    async def ready(self) -> None:
        await self._isolation.ready()


class Isolation:
    """Gives a subagent a worktree while it is entered, and removes it unless it holds work that was not merged."""

    def __init__(self, parent: Turn, id: str) -> None:
        self._parent, self._source = parent, parent.view.workspace.root
        self._worktree = Worktree(parent.view.workspace, f"{id}-{os.urandom(2).hex()}")
        self.checkout = parent.session.worktree(self._worktree.root, undo=self._worktree.name)
        self._list = parent.session.resource(_WorktreeList)
        self._bases: dict[str, Entry | None] = {}  # of the files that were not as committed
        self._may_hold_work = False
        self.edited: list[Path] = []  # by the agent's tools, whether or not git ignores them
        self.kept: Path | None = None

    async def __aenter__(self) -> Self:
        """Starts checking the files out, which goes on while the model writes its first reply."""
        worktree = self._worktree
        self._registering = asyncio.create_task(self._list.register(worktree))
        self._making = asyncio.create_task(self._make(self._parent.view.entries()))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._making.cancel()
        await asyncio.gather(self._registering, self._making, return_exceptions=True)
        await self._parent.session.close_worktree(self._worktree.root)
        if self.kept or (self._may_hold_work and any(await self._work())):
            self.kept = self._worktree.root
            self._parent.frontend.emit(Notice(f"Not all of an agent's work was merged. It is kept in {self.kept}."))
        else:
            self._list.remove_soon(self._worktree)

    def draft(self, id: str, title: str, frontend: Frontend) -> TaskDraft:
        """Makes the subagent's empty draft in the worktree."""
        return _WorktreeDraft(self, Proposal(id, title, {}), frontend, self._parent.view)

    async def ready(self) -> None:
        """Waits until the files are checked out. Raises if the worktree could not be made."""
        await asyncio.shield(self._making)

    async def merge(self) -> str:
        """Merges all of its changes, or none of them, and says what came of that."""
        await self.ready()
        (changes, left), parent = await self._work(), self._parent
        names, paths = ", ".join(changes), [str(self._source / name) for name in changes]

        def change(stage: Stage) -> None:
            for name, (before, after) in changes.items():
                _merge_file(stage, self._source / name, before, after)

        try:
            await Consent(parent).permit("Edit", Effects(names, edits=paths))
            await parent.view.edit(change)
        except Refusal as refusal:
            return f"Its changes were not merged. {refusal}"
        parent.draft.save()
        self._may_hold_work = False
        merged = f"Its changes to {names} are now in your draft." if changes else "It changed no file."
        if not left:
            return merged
        self.kept = self._worktree.root
        return f"{merged} A draft cannot hold its changes to {', '.join(left)}."

    async def _make(self, entries: dict[Path, Entry | None]) -> None:
        worktree = self._worktree
        await asyncio.shield(self._registering)  # git that is killed halfway leaves a locked entry in the repository
        self._start = await worktree.head()
        _, uncommitted = await asyncio.gather(worktree.check_out(), worktree.changed(self._start, self._source))
        await asyncio.to_thread(self._copy, uncommitted, entries)
        self._may_hold_work = True

    def _copy(self, uncommitted: set[str], entries: dict[Path, Entry | None]) -> None:
        drafted = {
            path.relative_to(self._source).as_posix(): entry
            for path, entry in entries.items()
            if path.is_relative_to(self._source)
        }
        for name in sorted(uncommitted | drafted.keys()):
            source, target = self._source / name, self._worktree.root / name
            if _is_folder(target) or target.parent.resolve() != target.parent:  # a submodule, or behind a link
                continue
            target.unlink(missing_ok=True)
            target.parent.mkdir(parents=True, exist_ok=True)
            if entry := drafted.get(name):
                _put(target, entry)
            elif name not in drafted and (source.is_file() or source.is_symlink()):
                shutil.copy2(source, target, follow_symlinks=False)
            self._bases[name] = _entry_at(target)

    async def _work(self) -> tuple[dict[str, tuple[Entry | None, Entry | None]], list[str]]:
        """What each file that the agent changed held at the start and holds now; and the changes beyond its folder."""
        worktree = self._worktree
        changed = {worktree.top / name for name in await worktree.changed(self._start, worktree.top)}
        changed |= {*self.edited, *(worktree.root / name for name in self._bases)}
        changes, left = {}, []
        for path in sorted(changed):
            name = Path(os.path.relpath(path, worktree.root)).as_posix()
            if not path.is_relative_to(worktree.root) or (_is_folder(path) and os.path.lexists(path / ".git")):
                left.append(name)
                continue
            now = _entry_at(path)
            before = self._bases[name] if name in self._bases else await self._committed(name, now)
            if before != now:
                changes[name] = before, now
        return changes, left

    async def _committed(self, name: str, now: Entry | None) -> Entry | None:
        data = await self._worktree.committed(self._start, name)
        if data is None:
            return None
        mode = await self._worktree.former_mode(self._start, name)
        if mode is None:
            return replace(now, data=data) if now else Entry(data)
        return Entry(data, is_link=True) if stat.S_ISLNK(mode) else Entry(data, stat.S_IMODE(mode))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _entry_at(path: Path) -> Entry | None:
    """Reads a file or a link. Unlike `read_entry`, it takes a file of any size."""
    if path.is_symlink():
        return read_entry(path)
    return Entry(path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) if path.is_file() else None


def _put(path: Path, entry: Entry) -> None:
    if entry.is_link:
        path.symlink_to(entry.target)
    else:
        path.write_bytes(entry.data)
        path.chmod(entry.mode or 0o644)


def _merge_file(stage: Stage, path: Path, before: Entry | None, after: Entry | None) -> None:
    name = stage.workspace.name(path)
    if Path(os.path.realpath(path.parent)) != path.parent:
        raise Refusal(f"{name} is behind a symlink.")
    own = stage.entry(path)
    if own and own.mode and before and before.mode and after and after.mode:  # a checkout's modes are not the user's
        mode = with_executable_bit(own.mode, after.mode) if (before.mode ^ after.mode) & 0o100 else own.mode
        before, after = replace(before, mode=own.mode), replace(after, mode=mode)
    if not stage.merge(path, before, after):
        raise Refusal(f"{name} was changed in the same place meanwhile.")
