"""The project's files as one check sees them."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.workspace.disk.files import LARGEST_FILE, read_text
from lsp_agent.workspace.workspace import Workspace

Texts = Mapping[Path, str | None]  # in place of what is on disk; None where there is no such file
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def text_on_disk(path: Path) -> str | None:
    """Returns a file's text, or None if it is missing, unreadable or not text."""
    with suppress(Refusal, OSError):
        return found[0] if (found := read_text(path)) else None
    return None


def _bytes_on_disk(path: Path) -> bytes:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.readall() if os.fstat(file.fileno()).st_size <= LARGEST_FILE else b""
    return b""


def folder_prefix(folder: Path) -> str:
    """Returns what the name of every path inside `folder` starts with. Comparing strings is far quicker than paths."""
    return os.path.join(folder, "")


class Files:
    """Reads `texts` over the disk. It is for one check, and remembers what it has read."""

    def __init__(self, workspace: Workspace, texts: Texts) -> None:
        self.workspace, self.texts = workspace, texts
        self._read: dict[Path, str | None] = {}
        self._names: dict[Path, list[str]] = {}

    def text(self, path: Path) -> str | None:
        """Returns a file's text, or None if it is missing or not text."""
        if path in self.texts:
            return self.texts[path]
        if path not in self._read:
            self._read[path] = text_on_disk(path)
        return self._read[path]

    def containing(self, paths: Iterable[Path], words: Collection[str]) -> list[Path]:
        """Returns the paths whose text has one of `words` in it. Files are searched as bytes, which is far quicker."""
        encoded, found = [word.encode("utf-8", "surrogateescape") for word in words], []
        for path in paths if words else ():
            data = None if path in self.texts or path in self._read else _bytes_on_disk(path)
            if data is None or data.startswith(_UTF_16_MARKS):
                text = self.text(path) or ""
                has_one = any(word in text for word in words)
            else:
                has_one = any(word in data for word in encoded)
            if has_one:
                found.append(path)
        return sorted(found)

    def is_file(self, path: Path) -> bool:
        """Whether there is a file at `path`."""
        return self.texts[path] is not None if path in self.texts else os.path.isfile(path)

    def is_folder(self, path: Path) -> bool:
        """Whether there is a folder at `path`, on disk or around a drafted file."""
        inside = folder_prefix(path)
        return os.path.isdir(path) or any(str(each).startswith(inside) for each in self.texts)

    def matching(self, folder: Path, pattern: str) -> list[Path]:
        """Returns the files directly in `folder` whose names match a glob."""
        if folder not in self._names:
            names = {path.name for path in self.texts if path.parent == folder}
            with suppress(OSError):
                names.update(os.listdir(folder))
            self._names[folder] = sorted(names)
        paths = (folder / name for name in self._names[folder] if fnmatchcase(name, pattern))
        return [path for path in paths if self.is_file(path)]

    def upward(self, folder: Path) -> list[Path]:
        """Returns `folder` and its parents, as far as they are in the workspace."""
        return [place for place in (folder, *folder.parents) if self.workspace.root_of(place)]
