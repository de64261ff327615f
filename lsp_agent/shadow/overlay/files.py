"""The files of an `overlay` shadow, which holds only what differs from the workspace."""

import os
import stat
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lsp_agent.shadow.confinement.rules import Access
from lsp_agent.shadow.contents.files import ShadowFiles
from lsp_agent.shadow.contents.ignored import IgnoreRules
from lsp_agent.shadow.contents.moves import files_of_sizes
from lsp_agent.shadow.contents.tree import Tree
from lsp_agent.shadow.layout import is_in_git_folder
from lsp_agent.shadow.scanner import Scanner, changed_at, stamp_of

_TICK = 30_000_000  # nanoseconds by which a file's time may lag behind the clock


def mount_options(lower: Path, layer: Path, target: Path) -> list[str | Path]:
    """Returns bubblewrap's options that show `lower` at `target`, and keep what is written there in `layer`."""
    for folder in ("upper", "work"):
        (layer / folder).mkdir(parents=True, exist_ok=True)
    (layer / "upper").chmod(stat.S_IMODE(lower.stat().st_mode) | stat.S_IRWXU)
    return ["--overlay-src", lower, "--overlay", layer / "upper", layer / "work", target]


class OverlayFiles(ShadowFiles):
    """The files of an `overlay` shadow.

    A mount remembers the real files that it has looked up, so it is made afresh whenever no command is running.

    Commands that overlap share one mount, since the kernel does not support two on one layer.
    """

    kind = "overlay"

    def __init__(self, tops: Sequence[Path], folder: Path) -> None:
        super().__init__(tops, folder)
        self.mounted = Path("/")  # the file system as commands see it; set for each mount
        self._layers = {top: folder / f"layer{number}" for number, top in enumerate(tops)}
        self._in_layers = {top: Scanner(layer / "upper", watch=False) for top, layer in self._layers.items()}
        self._on_disk = {top: Scanner(top, watch=True) for top in tops}  # used only while a mount is shared
        self._replaced: set[Path] = set()  # folders that hide all of the real one, also what it gains later
        self._mounted_at = self._shown_at = 0

    def places(self) -> dict[Path, Access]:
        return dict.fromkeys(self.tops, "write")

    def close(self) -> None:
        for scanner in self._on_disk.values():
            scanner.close()

    def prepare_mount(self) -> list[str | Path]:
        """Clears the layers of what must not outlast a command, and returns bubblewrap's options for the mount."""
        for top, layer in self._layers.items():
            upper = Tree(layer / "upper")
            names = os.listdir(upper.top) if is_in_git_folder(top) and upper.top.exists() else [".git"]
            for name in (*map(Path, names), *(each.relative_to(top) for each in self._replaced if top in each.parents)):
                upper.remove(name)
        for path, stamp in list(self._ignored_written.items()):
            if path not in self._held and stamp_of(path) != stamp and (owner := self.top_of(path)):
                Tree(self._layers[owner] / "upper").remove(path.relative_to(owner))  # it would hide the user's save
                del self._ignored_written[path]
        for path in list(self._held):
            if not stamp_of(self._in_layer(path)) and (self._held[path].is_disks or is_in_git_folder(path)):
                del self._held[path]  # the real file shows through
            elif self._replaced and not self._replaced.isdisjoint((path, *path.parents)):
                del self._held[path]
        self._replaced, self._mounted_at, self._shown_at = set(), time.time_ns(), 0
        return [option for top, layer in self._layers.items() for option in mount_options(top, layer, top)]

    def _in_layer(self, path: Path) -> Path:
        top = self.top_of(path)
        assert top, path
        return self._layers[top] / "upper" / path.relative_to(top)

    def _tree(self, top: Path) -> Tree:
        return Tree(self.mounted / top.relative_to("/"))

    def _outdated(self) -> Iterable[Path]:
        is_shared, self._shown_at = bool(self._shown_at), time.time_ns()
        return [path for top in self.tops for path in self._saved_since_mounted(top)] if is_shared else ()

    def _saved_since_mounted(self, top: Path) -> Iterator[Path]:
        rules = IgnoreRules(top, self._tracked[top], self._read_rules)
        for name in self._on_disk[top].scan(rules.skips_folder).files:
            stamp = stamp_of(name)
            if stamp is None or changed_at(stamp) >= self._mounted_at - _TICK:
                yield Path(name)

    def _written(self, top: Path, rules: IgnoreRules) -> Iterable[str]:
        start = len(str(self._layers[top] / "upper"))
        changed = self._in_layers[top].scan(lambda folder: rules.skips_folder(f"{top}{folder[start:]}"))
        names = {f"{top}{path[start:]}" for path in changed.files}
        # A folder is replaced by the mark of a deletion, by a file, or by a new folder that is marked opaque.
        for path in (*changed.files, *filter(_is_opaque, changed.folders)):
            real = f"{top}{path[start:]}"
            stamp = stamp_of(real)
            if stamp and not stat.S_ISDIR(stamp[0]):
                names.add(real)
            elif stamp and os.path.lexists(path) and not rules.skips_folder(real):
                self._replaced.add(Path(real))
                names.update(_files_under(real, rules))
        return names

    def _in_ignored_folders(self, top: Path, sizes: Collection[int]) -> Iterable[str]:
        start = len(str(self._layers[top] / "upper"))
        return [f"{top}{path[start:]}" for path in files_of_sizes(self._in_layers[top].skipped_folders(), sizes)]

    def _saved_since_shown(self, path: Path) -> bool:
        stamp = self._real_stamp(path)
        return stamp is not None and changed_at(stamp) >= self._shown_at


def _is_opaque(folder: str) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(folder, "user.overlay.opaque", follow_symlinks=False) == b"y"
    return False


def _files_under(folder: str, rules: IgnoreRules) -> list[str]:
    return Scanner(Path(folder), watch=False).scan(rules.skips_folder).files
