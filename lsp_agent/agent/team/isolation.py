"""A subagent's worktree: it starts as its parent's view, and its changes are merged into the parent's draft."""

import asyncio
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Self

import webencodings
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
from lsp_agent.workspace.draft import FileDraft
from lsp_agent.workspace.files import Form, read_text
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.view import Stage, View


class _WorktreeList:
    """Git does not lock it, so changes to it take turns."""

    def __init__(self, workspace: object) -> None:
        self._lock = asyncio.Lock()
        self._removals: set[asyncio.Task[None]] = set()

    async def register(self, worktree: Worktree) -> None:
        async with self._lock:
            await worktree.register(branch=False)

    def remove_soon(self, worktree: Worktree) -> None:
        """The agent's report need not wait for it."""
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
        self._bases: dict[str, bytes | None] = {}  # of the files that were not as committed
        self._may_hold_work = False
        self.edited: list[Path] = []  # by the agent's tools, whether or not git ignores them
        self.kept: Path | None = None

    async def __aenter__(self) -> Self:
        """The files are checked out while the model writes its first reply."""
        worktree = self._worktree
        self._registering = asyncio.create_task(self._list.register(worktree))
        self._making = asyncio.create_task(self._make(self._parent.view.overlay()))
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
        """Merges all the changed text, or none of it, and says what came of that."""
        await self.ready()
        (changes, left), parent = await self._work(), self._parent
        names, paths = ", ".join(changes), [str(self._source / name) for name in changes]

        def change(stage: Stage) -> None:
            for name, before in changes.items():
                _merge_file(stage, self._source / name, before, self._worktree.root / name)

        try:
            await Consent(parent).permit("Edit", Effects(names, edits=paths))
            await parent.view.edit(change)
        except Refusal as refusal:
            return f"Its changes were not merged. {refusal}"
        parent.draft.save()
        self._may_hold_work = False
        merged = f"Its changes to {names} are now in your draft." if changes else "It changed no text."
        if not left:
            return merged
        self.kept = self._worktree.root
        return f"{merged} A draft cannot hold its changes to {', '.join(left)}."

    async def _make(self, overlay: dict[Path, str | None]) -> None:
        worktree = self._worktree
        await asyncio.shield(self._registering)  # git that is killed halfway leaves a locked entry in the repository
        self._start = await worktree.head()
        _, uncommitted = await asyncio.gather(worktree.check_out(), worktree.changed(self._start, self._source))
        await asyncio.to_thread(self._copy, uncommitted, overlay)
        self._may_hold_work = True

    def _copy(self, uncommitted: set[str], overlay: dict[Path, str | None]) -> None:
        drafted = {
            path.relative_to(self._source).as_posix(): text
            for path, text in overlay.items()
            if path.is_relative_to(self._source)
        }
        for name in sorted(uncommitted | drafted.keys()):
            source, target = self._source / name, self._worktree.root / name
            if target.is_dir() or target.parent.resolve() != target.parent:  # a submodule, or behind a link
                continue
            target.unlink(missing_ok=True)
            target.parent.mkdir(parents=True, exist_ok=True)
            if (text := drafted.get(name)) is not None:
                form = (read_text(source) or ("", Form()))[1]
                target.write_bytes(form.encode(text))
                target.chmod(form.mode or 0o644)
            elif name not in drafted and (source.is_file() or source.is_symlink()):
                shutil.copy2(source, target, follow_symlinks=False)
            self._bases[name] = _content(target)

    async def _work(self) -> tuple[dict[str, bytes | None], list[str]]:
        """Each file that the agent changed, with what it held at the start; and the changes that are not to text."""
        worktree = self._worktree
        changed = {worktree.top / name for name in await worktree.changed(self._start, worktree.top)}
        changed |= {*self.edited, *(worktree.root / name for name in self._bases)}
        changes, left = {}, []
        for path in sorted(changed):
            name = Path(os.path.relpath(path, worktree.root)).as_posix()
            if not path.is_relative_to(worktree.root) or os.path.lexists(path / ".git"):
                left.append(name)
                continue
            base = self._bases[name] if name in self._bases else await worktree.committed(self._start, name)
            if base != _content(path):
                changes[name] = base
            if _differ_in_mode(path, self._source / name) and await worktree.has_new_mode(self._start, name):
                left.append(f"the mode of {name}")
        return changes, left


def _content(path: Path) -> bytes | None:
    """As git sees it."""
    if path.is_symlink():
        return os.fsencode(os.readlink(path))
    return path.read_bytes() if path.is_file() else None


def _differ_in_mode(*paths: Path) -> bool:
    return len({path.stat().st_mode & 0o100 for path in paths if path.is_file()}) > 1


def _merge_file(stage: Stage, path: Path, before: bytes | None, changed: Path) -> None:
    name = stage.workspace.name(path)
    if changed.is_symlink() or Path(os.path.realpath(path)) != path:
        raise Refusal(f"{name} is a symlink, which a draft cannot hold.")
    base = None if before is None else webencodings.decode(before, "utf-8", "surrogateescape")[0]
    text, form = read_text(changed) or (None, None)
    file = FileDraft.between(path, base, text).over(stage.find(path))
    if file.has_conflict:
        raise Refusal(f"{name} was changed in the same place meanwhile.")
    if not file.hunks:
        return
    if file.text is None:
        stage.delete(path)
        return
    stage.write(path, file.text)
    if stage.live(path) is None:  # a new script stays executable
        stage.draft[path] = replace(stage.draft[path], form=form)
