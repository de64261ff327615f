"""What both kinds of shadow do with their files: put the view's text in, and find what commands changed."""

import os
import re
import stat
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import msgspec

from lsp_agent.errors import Refusal, explain
from lsp_agent.shadow.confinement.rules import Access
from lsp_agent.shadow.contents import limits
from lsp_agent.shadow.contents.changes import Change, Changes
from lsp_agent.shadow.contents.cloning import copy_content
from lsp_agent.shadow.contents.ignored import IgnoreRules, TrackedFiles
from lsp_agent.shadow.contents.tree import Tree
from lsp_agent.shadow.layout import is_in_git_folder
from lsp_agent.shadow.scanner import Stamp, stamp_of
from lsp_agent.shadow.visit import Doubt
from lsp_agent.workspace.disk.caches import is_cache
from lsp_agent.workspace.disk.entries import Entry, read_entry

_SECOND = 1_000_000_000
_USUAL_MODE = 0o666 if os.name == "nt" else 0o644
_MATTERS_TO_GIT = re.compile(r"/\.git/(?:worktrees/[^/]+/)?(?:HEAD|config|packed-refs|refs/.+|hooks/.+)$")


class _Held(msgspec.Struct, frozen=True):
    """What we know a path in the shadow to hold."""

    stamp: Stamp | None  # in the shadow
    entry: Entry | None = None
    is_disks: bool = False  # it holds what the real file did when that had the stamp `source`, and `entry` is unset
    source: Stamp | None = None


class ShadowFiles(ABC):
    """The files of one shadow. All paths are the real ones. The methods block."""

    kind: ClassVar[str]

    def __init__(self, tops: Sequence[Path], folder: Path) -> None:
        """`tops` are the real folders that it stands in for, and `folder` is where it keeps its data."""
        self.tops, self.folder = tuple(tops), folder
        self._tracked = {top: TrackedFiles(top) for top in tops}
        self.left_out: set[Path] = set()  # ignored folders that the shadow lacks
        self._held: dict[Path, _Held] = {}
        self._ignored_written: dict[Path, Stamp | None] = {}  # by commands, each with the real file's stamp then
        self._open_files: dict[Path, Entry | None] = {}
        self._versions: defaultdict[Path, set[tuple[int, int]]] = defaultdict(set)

    def place(self, path: Path) -> Path:
        """Returns the path by which commands reach the shadow's version of `path`."""
        return path

    def to_shadow(self, text: str) -> str:
        """Returns a command or a script with the real paths in it changed to the shadow's."""
        return text

    def prepare_for(self, command: Sequence[str | Path], cwd: Path) -> None:
        """Makes what a command names outside the workspace reachable from the shadow."""
        return

    def to_real(self, text: str) -> str:
        """Returns output with the shadow's paths in it changed to the real ones."""
        return text

    def output_filter(self) -> Callable[[bytes], bytes]:
        """Returns `to_real` for output that arrives in pieces. An empty piece ends it."""
        return bytes

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables for a command that runs here."""
        return dict(env)

    def doubts(self) -> list[Doubt]:
        """Returns the reasons why a command that can read the real files may run those instead of the shadow's."""
        return []

    @abstractmethod
    def places(self) -> dict[Path, Access]:
        """Returns what a confined command needs in order to work on these files."""

    @abstractmethod
    def close(self) -> None:
        """Releases all but the folder."""

    @abstractmethod
    def _tree(self, top: Path) -> Tree:
        """Returns our way into the shadow's version of `top`."""

    @abstractmethod
    def _outdated(self) -> Iterable[Path]:
        """Returns the files that have changed on the real disk without the shadow's seeing it."""

    @abstractmethod
    def _written(self, top: Path, rules: IgnoreRules) -> Iterable[str]:
        """Returns the files under `top` that commands may have changed since the last call."""

    @abstractmethod
    def _in_ignored_folders(self, top: Path, sizes: Collection[int]) -> Iterable[str]:
        """Returns the files of these sizes that commands may have put in the ignored folders under `top`."""

    @abstractmethod
    def _saved_since_shown(self, path: Path) -> bool:
        """Whether the real file has changed since `show`."""

    def show(self, wanted: Mapping[Path, Entry | None], open_files: Collection[Path] = ()) -> None:
        """Makes the shadow hold `wanted`, and the disk's version of all else. The editor may save `open_files`."""
        wanted = {path: _with_mode(entry) for path, entry in wanted.items() if self.top_of(path)}
        wanted = dict.fromkeys(self._in_the_way_of(wanted)) | wanted
        from_disk = [path for path in {*self._outdated(), *self._held} if path not in wanted]
        # What goes comes first, since a file may take the place of a folder.
        for path in sorted(from_disk, key=lambda path: self._real_stamp(path) is not None):
            self._follow_disk(path)
        for path, entry in sorted(wanted.items(), key=lambda item: item[1] is not None):
            held = self._held.get(path)
            if held is None or held.is_disks or held.entry != entry:
                self._write(path, entry)
                self._held[path] = _Held(self._stamp(path), entry)
        self._open_files = {}
        for path in open_files:
            with suppress(Refusal, OSError):
                self._open_files[path] = read_entry(path)

    def _in_the_way_of(self, wanted: Mapping[Path, Entry | None]) -> list[Path]:
        """Returns the real files and links that lie where a wanted file needs a folder. No command deleted those."""
        folders = {folder for path, entry in wanted.items() if entry for folder in path.parents if self.top_of(folder)}
        return [folder for folder in folders if self._real_stamp(folder) and not self._is_real_folder(folder)]

    def collect(self) -> Changes:
        """Returns what commands have changed since the last call."""
        changes = Changes()
        touched = {path for path, held in self._held.items() if self._stamp(path) != held.stamp}
        paths = {path for path in touched if not self._held[path].is_disks}  # the view's files, ignored or not
        ignored = []
        for top in self.tops:
            rules = IgnoreRules(top, self._tracked[top], self._read_rules)
            written = [path for path in map(Path, self._written(top, rules)) if path not in self._held]
            for path in (*written, *(path for path in touched - paths if path.is_relative_to(top))):
                if is_in_git_folder(path) or not rules.ignores_file(str(path)):
                    paths.add(path)
                    limits.require_few_changes(len(paths))
                    continue
                self._held.pop(path, None)
                ignored.append(path)
        self._add_changes(sorted(paths), changes)
        self._add_changes(list(self._moved_among_ignored(changes.files, ignored)), changes)
        for path in (path for path in ignored if path not in self._held):
            self._ignored_written[path] = stamp_of(path)
            if len(changes.ignored) < limits.MOST_NAMED and self._differs_as_text(path):
                changes.ignored.append(path)
        return changes

    def _add_changes(self, paths: Iterable[Path], changes: Changes) -> None:
        size = sum(len(change.after.data) for change in changes.files if change.after)
        for path in paths:
            if change := self._examine(path, changes):
                changes.files.append(change)
                size += len(change.after.data) if change.after else 0
                limits.require_small_changes(size)

    def _moved_among_ignored(self, found: Sequence[Change], ignored: Sequence[Path]) -> Iterator[Path]:
        """Yields the ignored files that hold a deleted one's content. Without them, a move would be a deletion.

        `ignored` are the ignored files that were written outside ignored folders.
        """
        deleted = {change.before.data for change in found if change.before and not change.after}
        deleted -= {b"", *(change.after.data for change in found if change.after)}
        if not (sizes := set(map(len, deleted))):
            return
        deeper = (Path(name) for top in self.tops for name in self._in_ignored_folders(top, sizes))
        for path in dict.fromkeys((*ignored, *deeper)):
            with suppress(Refusal, OSError):
                stamp = None if path in self._held else self._stamp(path)
                if stamp and stamp[1] in sizes and (entry := self._read(path)) and entry.data in deleted:
                    yield path

    def has_own_copy(self, path: Path) -> bool:
        """Whether the shadow holds `path` itself, and no link to the real one."""
        return self.top_of(path) is not None

    def top_of(self, path: Path) -> Path | None:
        """Returns the shadowed folder that holds `path`."""
        return next((top for top in self.tops if path.is_relative_to(top)), None)

    def _examine(self, path: Path, changes: Changes) -> Change | None:
        held, stamp = self._held.get(path), self._stamp(path)
        self._held[path] = _Held(stamp, is_disks=True, source=(0, 0, 0, 0))  # so that the next `show` restores it
        try:
            after = self._read(path)
            before = self._as_found(path, held, after)
        except (Refusal, OSError) as error:
            if not is_in_git_folder(path):
                changes.dropped[path] = explain(error)
            return None
        if is_in_git_folder(path):
            changes.git |= before != after and bool(_MATTERS_TO_GIT.search(path.as_posix()))
            return None
        self._held[path] = _Held(stamp, after)
        return None if before == after else Change(path, before, after)

    def _as_found(self, path: Path, held: _Held | None, after: Entry | None) -> Entry | None:
        """Returns what the command found at `path`."""
        if held and not held.is_disks:
            return held.entry
        was_saved = self._real_stamp(path) != held.source if held else self._saved_since_shown(path)
        real = self._read_real(path)
        if real == after or not was_saved:
            return real
        if path in self._open_files:
            return self._open_files[path]
        raise Refusal("the real file changed while the command ran")

    def _follow_disk(self, path: Path) -> None:
        held, source = self._held.get(path), self._real_stamp(path)
        if held and held.is_disks and held.source == source:
            return
        if not self._holds_the_disks(path):  # a needless write would make a build tool do its work again
            self._copy_from_disk(path, source)
        self._held[path] = _Held(self._stamp(path), is_disks=True, source=source)

    def _holds_the_disks(self, path: Path) -> bool:
        try:
            return self._read(path) == self._read_real(path)
        except (Refusal, OSError):
            return False

    def _copy_from_disk(self, path: Path, source: Stamp | None) -> None:
        tree, name = self._locate(path)
        try:
            if source and stat.S_ISDIR(source[0]):
                tree.make_folder(name)
            elif source and stat.S_ISREG(source[0]) and source[1] > limits.SMALL_FILE:
                mode, mtime = stat.S_IMODE(source[0]), self._new_mtime(path, source[1])
                with open(path, "rb") as original, tree.create(name, mode, mtime) as copy:
                    copy_content(original, copy)
            else:
                self._write(path, self._read_real(path))
                if not source and self._is_real_folder(path.parent):  # the user has kept it, though it may be empty
                    tree.make_folder(name.parent)
        except (FileNotFoundError, PermissionError):
            tree.remove(name)

    def _write(self, path: Path, entry: Entry | None) -> None:
        tree, name = self._locate(path)
        if entry is None:
            if (stamp := self._stamp(path)) and not stat.S_ISDIR(stamp[0]):
                tree.remove(name)
                self._remove_emptied_folders(path)
        elif entry.is_link:
            tree.link(name, entry.target)
        else:
            with tree.create(name, entry.mode, self._new_mtime(path, len(entry.data))) as file:
                file.write(entry.data)

    def _remove_emptied_folders(self, path: Path) -> None:
        """Python would take an empty folder for a package."""
        tree, name = self._locate(path)
        for folder in name.parents[:-1]:
            if not tree.remove(folder, only_if_empty=True):
                break

    def _new_mtime(self, path: Path, size: int) -> int:
        """Returns now, or later if another version had this size in this second, which is all that bytecode checks.

        A file that goes back to the disk's text gets a new time too, or make and cargo would keep the draft's build.
        """
        if is_in_git_folder(path) and (real := stamp_of(path)):
            return real[2]  # git tells by its index's time which files it must read again
        versions = self._versions[path]
        for stamp in filter(None, (self._stamp(path), stamp_of(path))):
            versions.add((stamp[2] // _SECOND, stamp[1]))
        mtime = time.time_ns()
        while (mtime // _SECOND, size) in versions:
            mtime = (mtime // _SECOND + 1) * _SECOND
        versions.add((mtime // _SECOND, size))
        if path.suffix not in (".py", ".pyi"):  # make and cargo would rebuild a file from the future at every run
            time.sleep(min(max(mtime - time.time_ns(), 0) / _SECOND, 1))
        return mtime

    def _locate(self, path: Path) -> tuple[Tree, Path]:
        top = self.top_of(path)
        assert top, path
        return self._tree(top), path.relative_to(top)

    def _stamp(self, path: Path) -> Stamp | None:
        tree, name = self._locate(path)
        return tree.stamp(name)

    def _real_stamp(self, path: Path) -> Stamp | None:
        """Returns the real file's stamp. As in git, there is no file below a link to a folder."""
        top = self.top_of(path)
        assert top, path
        return Tree(top).stamp(path.relative_to(top))

    def _is_real_folder(self, path: Path) -> bool:
        return bool((stamp := self._real_stamp(path)) and stat.S_ISDIR(stamp[0]))

    def _read_real(self, path: Path) -> Entry | None:
        stamp = self._real_stamp(path)
        return read_entry(path) if stamp and (stat.S_ISREG(stamp[0]) or stat.S_ISLNK(stamp[0])) else None

    def _read(self, path: Path) -> Entry | None:
        tree, name = self._locate(path)
        return tree.read(name)

    def _read_rules(self, name: str) -> bytes | None:
        with suppress(Refusal, OSError):
            if self._stamp(Path(name)) and (entry := self._read(Path(name))):
                return entry.data
        return None

    def _differs_as_text(self, path: Path) -> bool:
        """Picks out an ignored file that someone may have meant to make or edit, such as local settings or a log."""
        if any(map(is_cache, path.parts[-2:])):
            return False
        with suppress(Refusal, OSError):
            if not stamp_of(path) and (stamp := self._stamp(path)) and stamp[1] <= limits.SMALL_FILE:
                return bool((made := self._read(path)) and b"\0" not in made.data)
            if (stamp := stamp_of(path)) and stamp[1] <= limits.SMALL_FILE and (real := self._read_real(path)):
                return b"\0" not in real.data and real != self._read(path)
        return False


def _with_mode(entry: Entry | None) -> Entry | None:
    return Entry(entry.data, _USUAL_MODE) if entry and entry.mode is None and not entry.is_link else entry
