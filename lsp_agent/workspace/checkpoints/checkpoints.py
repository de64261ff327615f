"""Finds out what a command did to the real files, so that it can be shown, checked and taken back."""

import asyncio
import os
import stat
import time
from collections.abc import Collection
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.workspace.checkpoints.ignored_files import first_files_in, worth_a_copy
from lsp_agent.workspace.checkpoints.snapshots import LARGEST_COPY, Snapshots, Source
from lsp_agent.workspace.disk.caches import is_cache
from lsp_agent.workspace.disk.entries import Entry, Stamp, read_entry, stamp_at
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.ignores import NEVER_LISTED, Ignores
from lsp_agent.workspace.reversal import Step
from lsp_agent.workspace.workspace import Workspace, is_saved

_MOST_FILES = 500_000
_MOST_CHANGES, _MOST_CHANGED_BYTES = 5000, 128 << 20
_MOST_NAMED = 100
_SECOND = 10**9
_NO_COPY = "a command changed it, and no copy could be kept"
_IGNORED = "a command changed it, and no copy is kept of build output or of very large files that git ignores"
_TOO_MUCH = "a command changed more than can be recorded"


class _Tree(msgspec.Struct):
    """The workspace's files at one time, by absolute path."""

    files: dict[str, Stamp] = {}
    folders: set[str] = set()
    ignored: dict[str, Stamp | None] = {}  # a folder has no stamp, and is not looked into
    unlisted: set[str] = set()  # roots that are too large to list
    undo_only: set[str] = set()  # those of `files` that are ignored
    uncopied: dict[str, dict[str, Stamp | None]] = {}  # the other ignored paths, each with its files' stamps


class Checkpoint(msgspec.Struct, frozen=True):
    """The files as they were before a command."""

    began: int  # in nanoseconds
    tree: _Tree
    sources: dict[str, Source]
    recent: set[str]  # written so shortly before that a second write might leave the same stamp
    also: frozenset[str]
    saved_buffers: dict[Path, str]
    unsaved_buffers: frozenset[Path]


class Checkpoints:
    """Takes a workspace's checkpoints. A file is read for the first, and after that only when it has changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._snapshots = Snapshots(workspace)
        self._last: Checkpoint | None = None
        self._tracked_but_ignored: list[str] | None = None

    async def take(self, also: Collection[Path] = ()) -> Checkpoint:
        """Records every file that is not ignored, those in `also`, and the ignored ones that are worth a copy."""
        workspace, last, began = self._workspace, self._last, time.time_ns()
        if self._tracked_but_ignored is None:
            found = await asyncio.gather(*map(self._snapshots.tracked_but_ignored, workspace.roots))
            self._tracked_but_ignored = [path for paths in found for path in paths]
        extra = frozenset([*map(str, also), *self._tracked_but_ignored])
        tree = await asyncio.to_thread(self._scan_with_ignored, extra)
        sources, new = {}, tree.files
        if last:
            new = dict(tree.files.items() - last.tree.files.items())
            new |= {path: tree.files[path] for path in last.recent if path in tree.files}
            sources = {path: source for path, source in last.sources.items() if path in tree.files and path not in new}
        sources |= await self._snapshots.keep({path: new[path] for path in new.keys() - tree.undo_only})
        sources |= await self._snapshots.copy({path: new[path] for path in new.keys() & tree.undo_only})
        recent = {path for path, stamp in new.items() if _is_recent(stamp, began)}
        unsaved = frozenset(await asyncio.to_thread(workspace.unsaved))
        saved = {path: text for path, text in workspace.buffers.items() if path not in unsaved}
        self._last = Checkpoint(began, tree, sources, recent, extra, saved, unsaved)
        return self._last

    async def changes_since(
        self, checkpoint: Checkpoint, editor: Editor | None = None, not_ours: Collection[str] = ()
    ) -> Step:
        """Returns what has changed on disk, but for what the user saved in `editor` and the files in `not_ours`."""
        before, after = checkpoint.tree, await asyncio.to_thread(self._scan, checkpoint.also)
        stamps = await asyncio.to_thread(_changed, checkpoint, after)
        stamps = {
            path: stamp
            for path, stamp in stamps.items()
            if path not in not_ours and not self._is_users_save(Path(path), checkpoint, editor)
        }
        irreversible = dict.fromkeys(await asyncio.to_thread(_changed_ignored, before), _IGNORED)
        irreversible |= dict.fromkeys(
            before.unlisted | after.unlisted, "it has too many files to record what a command changed there"
        )
        chosen = _within_limits(stamps, before)
        irreversible |= {path: _TOO_MUCH for path in stamps if path not in chosen}
        kept = {path: (before.files[path], checkpoint.sources[path]) for path in chosen & checkpoint.sources.keys()}
        old = await self._snapshots.read(kept)
        back, lost = await asyncio.to_thread(_reversed, chosen, before, old)
        self._drop_stale_buffers(checkpoint, back)
        new_folders = sorted(after.folders - before.folders - before.ignored.keys())
        ignored = {path: back.pop(path) for path in list(back) if str(path) in before.undo_only}
        return Step(back, new_folders, self._shortened(irreversible | lost), ignored)

    async def close(self) -> None:
        """Deletes the copies of the files."""
        self._snapshots.close()

    def _scan_with_ignored(self, also: Collection[str]) -> _Tree:
        tree = self._scan(also)
        copied, uncopied = worth_a_copy(tree.ignored)
        tree.undo_only = copied.keys() - tree.files.keys()
        tree.uncopied = {path: {path: stamp} for path, stamp in uncopied.items() if stamp and path not in tree.files}
        tree.uncopied |= first_files_in([path for path, stamp in uncopied.items() if not stamp])
        tree.files |= copied
        return tree

    def _scan(self, also: Collection[str]) -> _Tree:
        tree = _Tree()
        for root in self._workspace.roots:
            if root not in self._workspace.granted or not self._scan_root(root, tree):
                tree.unlisted.add(str(root))
        for path in also:
            tree.ignored.pop(path, None)
            if stamp := _file_stamp(path):
                tree.files[path] = stamp
        return tree

    def _scan_root(self, root: Path, tree: _Tree) -> bool:
        """Adds the root's files to `tree`, unless there are too many."""
        ours = {str(storage.home(kind)) for kind in ("config", "state", "cache")}
        files: dict[str, Stamp] = {}
        for scan in Ignores(self._workspace, root, hidden=True).walk():
            folder = os.path.join(root, scan.prefix.replace("/", os.sep))
            scan.folders[:] = [name for name in scan.folders if not is_cache(name) and folder + name not in ours]
            if "pyvenv.cfg" in scan.files and scan.prefix:  # a virtual environment, whatever its name
                scan.folders.clear()
                continue
            tree.folders.update(folder + name for name in scan.folders)
            for name in (*scan.files, *scan.links):
                if not is_cache(name) and (stamp := stamp_at(folder + name)):
                    files[folder + name] = stamp
            for skipped in scan.skipped:
                name = skipped.removesuffix("/")
                if not is_cache(name) and name not in NEVER_LISTED and folder + name not in ours:
                    tree.ignored[folder + name] = _file_stamp(folder + name) if name == skipped else None
            if len(files) > _MOST_FILES:
                return False
        tree.files |= files
        return True

    def _is_users_save(self, path: Path, checkpoint: Checkpoint, editor: Editor | None) -> bool:
        if not (path in checkpoint.unsaved_buffers or (editor and editor.typed_since(path, checkpoint.began))):
            return False
        buffer = self._workspace.buffers.get(path)
        return buffer is None or is_saved(path, buffer) or bool(editor and editor.has_loaded(path))

    def _drop_stale_buffers(self, checkpoint: Checkpoint, changed: Collection[Path]) -> None:
        """Forgets the unmodified buffers of files that a command changed.

        Until an editor reloads a file, its unmodified buffer would hide what the command wrote.
        """
        buffers = self._workspace.buffers
        for path in changed:
            if path in buffers and buffers[path] == checkpoint.saved_buffers.get(path):
                del buffers[path]

    def _shortened(self, reasons: dict[str, str]) -> dict[str, str]:
        if len(reasons) <= _MOST_NAMED:
            return reasons
        named = {path: reasons[path] for path in sorted(reasons)[:_MOST_NAMED]}
        return named | {str(self._workspace.root): f"a command changed {len(reasons) - _MOST_NAMED} more files in it"}


def _file_stamp(path: str) -> Stamp | None:
    stamp = stamp_at(path)
    return stamp if stamp and (stat.S_ISREG(stamp[1]) or stat.S_ISLNK(stamp[1])) else None


def _is_recent(stamp: Stamp, now: int) -> bool:
    changed = max(stamp[3:])
    tick = 2 * _SECOND if changed % _SECOND == 0 else _SECOND // 50  # some file systems count whole seconds
    return abs(now - changed) < tick or changed > now


def _changed(checkpoint: Checkpoint, after: _Tree) -> dict[str, Stamp | None]:
    """The stamp of each file that may differ from the checkpoint. A change of ignore rules makes or removes none."""
    before, changed = checkpoint.tree, {}
    unseen = before.ignored.keys() | before.unlisted
    for path in {path for path, _ in before.files.items() ^ after.files.items()} | checkpoint.recent:
        stamp = after.files.get(path) or _file_stamp(path)
        if path in before.files:
            if stamp != before.files[path] or path in checkpoint.recent:
                changed[path] = stamp
        elif path in checkpoint.also or unseen.isdisjoint(map(str, (path, *Path(path).parents))):
            changed[path] = stamp
    return changed


def _changed_ignored(before: _Tree) -> list[str]:
    """Returns the ignored files and folders that have no copy, and whose old content has changed or gone."""
    return [path for path, files in before.uncopied.items() if any(stamp_at(f) != stamp for f, stamp in files.items())]


def _within_limits(changed: dict[str, Stamp | None], tree: _Tree) -> set[str]:
    """The changes to record. Files that were there before come first, then ignored ones, and the smallest of each."""
    before = tree.files
    sizes = {path: [each[0] for each in (stamp, before.get(path)) if each] for path, stamp in changed.items()}
    chosen, room = set(), _MOST_CHANGED_BYTES
    in_order = sorted(changed, key=lambda path: (path not in before, path in tree.undo_only, sum(sizes[path])))
    for path in in_order[:_MOST_CHANGES]:
        if max(sizes[path], default=0) <= LARGEST_COPY and sum(sizes[path]) <= room:
            chosen.add(path)
            room -= sum(sizes[path])
    return chosen


def _reversed(paths: set[str], before: _Tree, old: dict[str, Entry]) -> tuple[Draft, dict[str, str]]:
    """The draft that takes these files back, and the reason for each that it cannot."""
    back, lost = {}, {}
    for name in sorted(paths):
        path = Path(name)
        if name in before.files and name not in old:
            lost[name] = _NO_COPY
        elif _is_in_the_way(path):
            lost[name] = "a command put a file where a folder was, or a folder where a file was"
        else:
            try:
                file = FileDraft.between_entries(path, read_entry(path), old.get(name))
            except (Refusal, OSError):
                lost[name] = _NO_COPY
                continue
            if file.hunks:
                back[path] = file
    return back, lost


def _is_in_the_way(path: Path) -> bool:
    folder = next(place for place in path.parents if os.path.lexists(place))
    is_folder_now = path.is_dir() and not path.is_symlink()
    return is_folder_now or not folder.is_dir() or Path(os.path.realpath(folder)) != folder
