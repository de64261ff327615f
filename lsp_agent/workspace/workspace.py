"""The folders that the agent works in, and the editor's buffers over them."""

import os
import sys
from collections.abc import Awaitable, Callable, Collection
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import to_lf
from lsp_agent.text.paths import is_inside, upwards
from lsp_agent.workspace.disk.entries import Entry, read_entry
from lsp_agent.workspace.disk.files import Form, has_foreign_bytes, read_text
from lsp_agent.workspace.disk.spelling import is_ordinary, spelled_as_known, spelled_as_on_disk


class Workspace(msgspec.Struct, dict=True):
    """The folders and buffers of one project. All paths are absolute, with symlinks resolved."""

    root: Path
    other_roots: tuple[Path, ...] = ()
    buffers: dict[Path, str] = {}
    trusted: bool = False
    loose: bool = False  # the user opened a file, and `root` is only the folder that it happens to be in
    origin: Path | None = None  # for a worktree, the root of the workspace whose state it shares
    # For an editor that sends no buffers by itself. It takes the files, and whether they are about to be changed.
    buffer_source: Callable[[Collection[Path], bool], Awaitable[None]] | None = None

    @property
    def roots(self) -> tuple[Path, ...]:
        """All of its folders, the main one first."""
        return (self.root, *self.other_roots)

    @property
    def granted(self) -> tuple[Path, ...]:
        """What the agent may read unasked. Opening one file in the home folder does not hand over the rest."""
        if self.loose and Path.home().resolve().is_relative_to(self.root):
            return (*(path for path in self.buffers if path.parent == self.root), *self.other_roots)
        return self.roots

    @property
    def untrusted_roots(self) -> tuple[Path, ...]:
        """The folders whose programs must not run unasked."""
        return self.other_roots if self.trusted else self.roots

    @cached_property
    def state(self) -> Path:
        """Where this workspace's proposals, undo records and conversations are kept."""
        return storage.home("state") / "workspaces" / storage.digest(self.origin or self.root)

    def spelled(self, name: str) -> Path:
        """Returns the absolute path that `name` spells, with its symlinks still in it."""
        if "\0" in name:
            raise Refusal("A path cannot hold a NUL character.")
        path = self.root / os.path.expanduser(name)
        if sys.platform == "win32" and not is_ordinary(path, self.roots):
            raise Refusal(f"{name} is a device, a stream or on a share outside the workspace. Name an ordinary file.")
        return path

    def resolve(self, name: str) -> Path:
        """Returns the absolute path that `name` leads to on disk."""
        return self.identify(Path(os.path.realpath(self.spelled(name))))

    def identify(self, path: Path) -> Path:
        """Returns the one path by which we know a file, in whatever case or Unicode form `path` spells it."""
        listed = spelled_as_on_disk(path, self.roots)
        return spelled_as_known(listed, self.buffers, self.root_of(listed)) if self.buffers else listed

    def root_of(self, path: Path) -> Path | None:
        """Returns the root that holds `path`, if any does."""
        return next((root for root in self.roots if is_inside(path, root)), None)

    def name(self, path: Path) -> str:
        """Returns how `path` is shown: relative to the workspace, with forward slashes."""
        return _name(path, self.roots)

    def read(self, path: Path) -> str | None:
        """Returns the live text: the buffer, else the disk. None if there is no such file."""
        if (buffer := self.buffers.get(path)) is not None:
            return buffer
        found = read_text(path)
        return found[0] if found else None

    async def fetch_buffers(self, paths: Collection[Path], *, to_apply: bool = False) -> None:
        """Asks the editor for these files' unsaved text, if it is one that has to be asked."""
        if self.buffer_source and paths:
            await self.buffer_source(paths, to_apply)

    def entry(self, path: Path) -> Entry | None:
        """Returns what `path` holds live: an unsaved buffer as it would be saved, else what is on disk."""
        on_disk, buffer = read_entry(path), self.buffers.get(path)
        if buffer is None or (on_disk and not on_disk.decoded) or is_saved(path, buffer):
            return on_disk
        return Entry.of_text(buffer, on_disk.decoded[1] if on_disk and on_disk.decoded else Form())

    def unsaved(self) -> list[Path]:
        """Returns the open files whose buffer is not what the disk holds."""
        return [path for path, text in list(self.buffers.items()) if not is_saved(path, text)]


@lru_cache(maxsize=4096)  # a large draft is sorted by name many times in a task
def _name(path: Path, roots: tuple[Path, ...]) -> str:
    near = any(is_inside(path, root) for root in roots) and path.anchor == roots[0].anchor
    return (os.path.relpath(path, roots[0]) if near else str(path)).replace(os.sep, "/")


def is_saved(path: Path, buffer: str) -> bool:
    """Whether the disk holds `buffer`. Editors normalise line endings, and some add a final newline."""
    try:
        text = (read_text(path) or (None,))[0]
    except (Refusal, OSError):
        return False
    if text is not None and has_foreign_bytes(text):  # the editor knows the encoding, and we do not
        text, buffer = (each.encode("ascii", "ignore").decode() for each in (text, buffer))
    return text is not None and to_lf(text).removesuffix("\n") == to_lf(buffer).removesuffix("\n")


def repository_of(folder: Path) -> Path | None:
    """Returns the top of the git repository that holds `folder`, if any does."""
    return next((place for place in upwards(folder) if os.path.exists(os.path.join(place, ".git"))), None)
