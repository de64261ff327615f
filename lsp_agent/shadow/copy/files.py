"""Copies the workspace's files, and keeps the copy in step with them by their stamps."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from lsp_agent.process.sweep import remove_tree
from lsp_agent.shadow.confinement.rules import Access
from lsp_agent.shadow.contents import limits
from lsp_agent.shadow.contents.changes import Changes
from lsp_agent.shadow.contents.cloning import copy_file
from lsp_agent.shadow.contents.files import ShadowFiles
from lsp_agent.shadow.contents.ignored import IgnoreRules
from lsp_agent.shadow.contents.moves import files_of_sizes
from lsp_agent.shadow.contents.tree import Tree
from lsp_agent.shadow.copy import dependencies
from lsp_agent.shadow.copy.aliases import Aliases
from lsp_agent.shadow.copy.dependencies import LinkedFolder, holds_dependencies, leads_to_the_sources, link
from lsp_agent.shadow.copy.filling import Filling
from lsp_agent.shadow.copy.paths import OutputFilter, PathMap, spellings_of
from lsp_agent.shadow.copy.small_files import read_small_file, write_new_file
from lsp_agent.shadow.copy.surroundings import Surroundings
from lsp_agent.shadow.errors import OverLimit
from lsp_agent.shadow.layout import is_in_git_folder, is_object_store
from lsp_agent.shadow.scanner import Scanner, Stamp, stamp_of
from lsp_agent.shadow.visit import Doubt
from lsp_agent.text.raw import change_raw
from lsp_agent.workspace.disk.caches import is_cache
from lsp_agent.workspace.disk.entries import Entry

# An ignored folder is copied up to this size, since it may hold generated code that the project needs.
_MOST_IGNORED_BYTES, _MOST_IGNORED_FILES = 200 << 20, 5_000
# A build that these set up would compile the real files, and write beside them.
_TIED_TO_ITS_PLACE = ("CACHEDIR.TAG", "CMakeCache.txt", "build.ninja", "meson-info")
_PROSE = (".md", ".rst", ".txt", ".log")
# Copies have other inodes and change times, which would make git read every file again.
_GIT_SETTINGS = b"\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n\tfsmonitor = false\n"
_PYTHON_HOOK = Path(__file__).resolve().with_name("python_hook")


class CopyFiles(ShadowFiles):
    """The files of a `copy` shadow.

    No source file is ever linked, since a command would write through the link to the real one.
    """

    kind = "copy"

    def __init__(self, tops: Sequence[Path], folder: Path) -> None:
        super().__init__(tops, folder)
        self._paths = PathMap(tops, folder / "root")
        self._aliases, self._surroundings = Aliases(tops), Surroundings(tops, self._paths)
        self._linked: dict[Path, LinkedFolder] = {}
        self.dependencies_to_copy = dependencies.NONE  # at the next `show`
        self._environments: dict[Path, LinkedFolder | None] = {}  # virtual ones outside the workspace
        self._naming_the_real: set[Path] = set()  # files that hold a real folder's path, and may lead a command there
        self._borrowed_objects: dict[Path, Path] = {}  # git's stores, and the folder that the copy reads for each
        self._on_disk = {top: Scanner(top, watch=True) for top in tops}
        self._in_copy = {top: Scanner(self.place(top), watch=True) for top in tops}
        self._real_paths = {os.fsencode(spelling) for top in tops for spelling in spellings_of(top)}
        self._path_endings = {os.fsencode(_shared_ending(spellings_of(top))) for top in tops}  # fewer to search for
        self._ignored_copies: dict[Path, list[str]] = {}  # the outermost ignored folders of the first copy
        self._skipped: dict[str, bool] = {}

    def place(self, path: Path) -> Path:
        return self._paths.place(path) if self.top_of(path) else path

    def to_shadow(self, text: str) -> str:
        for alias, real in self._aliases.new_in(text):
            self._surroundings.make_room_for(alias)
            link(self.place(real), self._paths.place(alias))
            self._paths.add(alias)
        return self._paths.to_copy(text)

    def prepare_for(self, command: Sequence[str | Path], cwd: Path) -> None:
        for word in command:
            self._surroundings.link_named(str(word), cwd)

    def to_real(self, text: str) -> str:
        return self._paths.to_real(text)

    def output_filter(self) -> Callable[[bytes], bytes]:
        return OutputFilter(self._paths)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        if active := env.get("VIRTUAL_ENV"):
            self._link_outside_environment(Path(active))
        mapped = {name: self.to_shadow(value) for name, value in env.items()}
        mapped["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_PYTHON_HOOK), mapped.get("PYTHONPATH")]))
        mapped["LSP_AGENT_COPIES"] = os.pathsep.join(str(each) for top in self.tops for each in (top, self.place(top)))
        mapped["GIT_CEILING_DIRECTORIES"] = str(self._paths.base)
        if any((folder / "pyvenv.cfg").exists() for folder in self._linked):
            mapped["UV_NO_SYNC"] = "1"  # or uv would install the project afresh, through the links
        return mapped

    def doubts(self) -> list[Doubt]:
        named = sorted(self._naming_the_real)[: limits.MOST_NAMED]
        return [Doubt(f"{path} holds the real folder's path, which leads to the files on disk") for path in named]

    def places(self) -> dict[Path, Access]:
        places: dict[Path, Access] = dict.fromkeys(self.tops, "hide")  # so the old code cannot be what runs
        places |= dict.fromkeys((*self._linked, *self._borrowed_objects, self._paths.base, _PYTHON_HOOK), "read")
        return places | dict.fromkeys(map(self.place, self.tops), "write")

    def has_own_copy(self, path: Path) -> bool:
        linked = (folder for folder, each in self._linked.items() if not each.is_copied)
        return super().has_own_copy(path) and not any(map(path.is_relative_to, linked))

    def read_only_links(self) -> list[Path]:
        """Returns the folders of dependencies that are links, and are not known to be too large to copy."""
        linked = self._linked.items()
        return [folder for folder, each in linked if not each.is_copied and each.copied_up_to < dependencies.LARGE]

    def require_no_links(self) -> None:
        """Raises `OverLimit` if some dependencies were too large to copy, so that a write would reach the real ones."""
        for folder in (folder for folder, linked in self._linked.items() if not linked.is_copied):
            size, files = dependencies.LARGEST
            raise OverLimit(
                f"{folder} cannot be made read-only on this system, nor copied: it has over {size >> 30} GB or "
                f"{files:,} files, or the disk lacks the room. Use `--shadow off` to run commands on your files."
            )

    def close(self) -> None:
        for scanner in (*self._on_disk.values(), *self._in_copy.values()):
            scanner.close()

    def fill(self) -> None:
        """Makes the copy. Raises `OverLimit` if the workspace is too large."""
        for top in self.tops:
            self.place(top).mkdir(parents=True)
        for top in self.tops:
            rules, scanner, filling = self._rules_on_disk(top), self._on_disk[top], Filling(top, self.place(top))
            folders = scanner.scan(partial(self._skips, rules), most_files=limits.MOST_FILES).folders
            copies = filling.copy(scanner.files(), self._path_endings, partial(self._copy_first, rules))
            self._stand_in_for(folders)
            self._surroundings.link_neighbours(top)
            ignored = set(filter(rules.skips_folder, copies))
            watched = (folder for folder in copies if folder not in ignored)
            self._in_copy[top].start_from({filling.place_of(folder): copies[folder] for folder in watched})
            outermost = (folder for folder in ignored if os.path.dirname(folder) not in ignored)
            self._ignored_copies[top] = list(map(filling.place_of, outermost))

    def collect(self) -> Changes:
        changes = super().collect()
        changes.beside += self._surroundings.new_entries()
        for path, held in list(self._held.items()):
            if held.is_disks and held.source == self._real_stamp(path):
                del self._held[path]  # the scanners follow it from here
        return changes

    def borrow_objects(self, stand_ins: Mapping[Path, Path]) -> None:
        """Has the copy's git read each real object store in place, or else its stand-in."""
        for store, source in list(self._borrowed_objects.items()):
            if stand_ins.get(store, store) != source:
                self._borrow(store, stand_ins.get(store, store))

    def _borrow(self, store: Path, source: Path) -> None:
        tree, name = self._locate(store)
        with tree.create(name / "info" / "alternates", None, 0) as alternates:
            alternates.write(os.fsencode(source.as_posix()) + b"\n")
        self._borrowed_objects[store] = source

    def _rules_on_disk(self, top: Path) -> IgnoreRules:
        return IgnoreRules(top, self._tracked[top], _read_if_file)

    def _skips(self, rules: IgnoreRules, folder: str) -> bool:
        """Whether a real folder is not copied."""
        if folder not in self._skipped:
            self._skipped[folder] = rules.skips_folder(folder) and not self._is_worth_copying(Path(folder))
        return self._skipped[folder]

    def _is_worth_copying(self, ignored: Path) -> bool:
        if is_in_git_folder(ignored) or is_cache(ignored.name) or holds_dependencies(ignored):
            return False
        size, files = limits.measure(ignored, most_files=_MOST_IGNORED_FILES)
        is_small = size <= _MOST_IGNORED_BYTES and files <= _MOST_IGNORED_FILES
        if is_small and not any((ignored / name).exists() for name in _TIED_TO_ITS_PLACE):
            return True
        self.left_out.add(ignored)
        return False

    def _skips_in_copy(self, top: Path, rules: IgnoreRules) -> "partial[bool]":
        return partial(_skips_placed, rules, str(top), len(str(self.place(top))))

    def _copy_first(self, rules: IgnoreRules, path: str, place: str, stamp: Stamp) -> Stamp | None:
        """Copies a file with its time, so that what was built from it stays fresh."""
        mode, size, mtime, _ = stamp
        if stat.S_ISREG(mode) and size <= limits.SMALL_FILE:
            return write_new_file(place, self._adapted(Path(path), read_small_file(path, size), rules), mode, mtime)
        if stat.S_ISLNK(mode):
            self._write(Path(path), Entry.link_to(os.readlink(path)))
        elif stat.S_ISREG(mode) and (size <= _MOST_IGNORED_BYTES or not rules.ignores_file(path)):
            copy_file(path, place)
        return stamp_of(place)

    def _adapted(self, path: Path, data: bytes, rules: IgnoreRules) -> bytes:
        """Returns what the copy of a file holds. Only files that never come back are changed."""
        if is_in_git_folder(path) and path.name == "config":
            data += _GIT_SETTINGS
        if b"\0" in data or not any(real in data for real in self._real_paths):
            return data
        if is_in_git_folder(path) or rules.ignores_file(str(path)):
            return change_raw(self._paths.to_copy, data)
        if path.suffix not in _PROSE:
            self._naming_the_real.add(path)
        return data

    def _stand_in_for(self, folders: Iterable[str]) -> None:
        """Gives the copy a way to each of these folders that is not copied, but needed."""
        for folder in (Path(name) for name in folders if self._skipped.get(name)):
            tree, name = self._locate(folder)
            if is_in_git_folder(folder):
                if folder.name == "objects" and is_object_store(str(folder)):
                    self._borrow(folder, folder)
            elif folder not in self._linked and folder.is_dir() and holds_dependencies(folder):
                tree.remove(name)
                tree.make_folder(name.parent)
                self._linked[folder] = LinkedFolder(folder, self._paths, self.dependencies_to_copy)

    def _link_outside_environment(self, folder: Path) -> None:
        """Gives the copy its own version of an environment that has the project installed, as Poetry's does.

        The hook on PYTHONPATH is not enough, since any command or Makefile may set that variable.
        """
        if folder in self._environments:
            if not ((linked := self._environments[folder]) and linked.is_outdated()):
                return
            remove_tree(str(self._paths.place(folder)))
        else:
            self._environments[folder] = None
            is_apart = not self.top_of(folder.resolve()) and not any(top.is_relative_to(folder) for top in self.tops)
            if not (is_apart and folder.is_absolute() and leads_to_the_sources(folder, self._paths)):
                return
            self._paths.add(folder)
            self._surroundings.make_room_for(folder)
        self._environments[folder] = LinkedFolder(folder, self._paths)

    def _outdated(self) -> Iterator[Path]:
        for top in self.tops:
            changed = self._on_disk[top].scan(partial(self._skips, self._rules_on_disk(top)))
            yield from map(Path, changed.files)
            for folder in reversed(changed.folders):  # the deepest first, so that their parents are empty by then
                tree, name = self._locate(Path(folder))
                if not self._is_real_folder(Path(folder)):
                    tree.remove(name, only_if_empty=True)
                elif not self._skipped.get(folder) and not tree.stamp(name):
                    tree.make_folder(name)
            self._stand_in_for(changed.folders)
        self._relink()

    def _relink(self) -> None:
        """Follows an install, and replaces links with copies once that is needed."""
        for folder, linked in list(self._linked.items()):
            needs_copying = not linked.is_copied and linked.copied_up_to < self.dependencies_to_copy
            if not (needs_copying or linked.is_outdated()):
                continue
            del self._linked[folder]
            tree, name = self._locate(folder)
            tree.remove(name)
            self._held = {path: held for path, held in self._held.items() if folder not in path.parents}
            self._stand_in_for([str(folder)])

    def _written(self, top: Path, rules: IgnoreRules) -> Iterable[str]:
        start = len(str(self.place(top)))
        return [f"{top}{path[start:]}" for path in self._in_copy[top].scan(self._skips_in_copy(top, rules)).files]

    def _in_ignored_folders(self, top: Path, sizes: Collection[int]) -> Iterable[str]:
        start = len(str(self.place(top)))
        folders = {*self._in_copy[top].skipped_folders(), *self._ignored_copies[top]}
        folders -= {str(self.place(folder)) for folder in self._linked}
        return [f"{top}{path[start:]}" for path in files_of_sizes(folders, sizes)]

    def _saved_since_shown(self, path: Path) -> bool:
        top = self.top_of(path)
        return bool(top and self._on_disk[top].has_changed(str(path), self._real_stamp(path)))

    def _tree(self, top: Path) -> Tree:
        return Tree(self._paths.place(top))

    def _read(self, path: Path) -> Entry | None:
        entry = super()._read(path)
        if entry is None or b"\0" in entry.data:
            return entry
        data = entry.data.removesuffix(_GIT_SETTINGS) if is_in_git_folder(path) else entry.data
        return Entry(change_raw(self._paths.to_real, data), entry.mode, entry.is_link)

    def _write(self, path: Path, entry: Entry | None) -> None:
        top = self.top_of(path)
        assert top, path
        self._open_links_above(path)
        self._naming_the_real.discard(path)
        if entry and entry.is_link:
            entry = Entry.link_to(str(self.place(Path(entry.target)))) if os.path.isabs(entry.target) else entry
        elif entry:
            entry = Entry(self._adapted(path, entry.data, self._rules_on_disk(top)), entry.mode)
        super()._write(path, entry)

    def _open_links_above(self, path: Path) -> None:
        """To change a file in a linked dependency, makes each link above it a folder that links what it held."""
        for folder in reversed(path.parents):
            if any(map(folder.is_relative_to, self._linked)) and self.place(folder).resolve() == folder:
                tree, name = self._locate(folder)
                tree.make_folder(name)
                for entry in folder.iterdir():
                    if entry.is_file():
                        copy_file(entry, self.place(entry))
                    elif not is_cache(entry.name) or entry.name == "node_modules":
                        link(entry, self.place(entry))


def _shared_ending(texts: Iterable[str]) -> str:
    return os.path.commonprefix([text[::-1] for text in texts])[::-1]  # noqa: RUF071


def _skips_placed(rules: IgnoreRules, top: str, start: int, folder: str) -> bool:
    return rules.skips_folder(top + folder[start:])


def _read_if_file(path: str) -> bytes | None:
    if not os.access(path, os.F_OK):  # the usual answer, without the cost of an exception
        return None
    stamp = stamp_of(path)
    with suppress(OSError):
        if stamp and stat.S_ISREG(stamp[0]):
            return Path(path).read_bytes()
    return None
