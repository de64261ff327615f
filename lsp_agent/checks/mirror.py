"""A scratch copy of the workspace, for drafts that a server cannot be shown in memory."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lsp_agent.checks.launch import site_packages
from lsp_agent.process.reaper import reaper
from lsp_agent.process.scratch import make_scratch, remove_scratch


class Mirror(NamedTuple):
    """It stands for the whole file system, so that settings in parent folders and `../` dependencies still hold."""

    top: Path

    def place(self, path: Path) -> Path:
        return self.top / path.relative_to(path.anchor)

    def original(self, place: Path, anchor: str) -> Path:
        return anchor / place.relative_to(self.top) if place.is_relative_to(self.top) else place


@asynccontextmanager
async def mirror(
    roots: Collection[Path],
    sources: Collection[Path],
    texts: Mapping[Path, str | None],
    venv: Path | None,
    place: Path | None = None,
) -> AsyncIterator[Mirror]:
    """`sources` are copied and `texts` are written out, where None leaves a file out. All else is a symlink."""
    if place:  # a process that was killed leaves its copy behind
        await asyncio.to_thread(shutil.rmtree, place, ignore_errors=True)
        reaper.watch(place)
    copy = Mirror(place or make_scratch())
    filling = asyncio.ensure_future(asyncio.to_thread(_fill, copy, roots, set(sources), texts, venv))
    try:
        await asyncio.shield(filling)
        yield copy
    finally:
        await asyncio.wait([filling])
        await remove_scratch(copy.top)


def _fill(
    copy: Mirror, roots: Collection[Path], sources: set[Path], texts: Mapping[Path, str | None], venv: Path | None
) -> None:
    written = {path: None if text is None else text.encode("utf-8", "replace") for path, text in texts.items()}
    # An editable install names the real folder, where a module that the draft deletes would still be found.
    for file in (file for folder in site_packages(venv) for file in folder.resolve().glob("*.pth")):
        lines = [Path(os.fsdecode(line)) for line in file.read_bytes().splitlines()]
        moved = [copy.place(line) if any(map(line.is_relative_to, roots)) else line for line in lines]
        written[file] = b"".join(os.fsencode(line) + b"\n" for line in moved if line.parts)
    folders = {
        parent for folder in {path.parent for path in (*sources, *written)} for parent in (folder, *folder.parents)
    }
    # The packages of a monorepo are links in node_modules, which must lead to the copy.
    modules = [folder / "node_modules" for folder in folders if any(map(folder.is_relative_to, roots))]
    folders.update(p for f in modules if f.is_dir() and not f.is_symlink() for p in (f, *f.glob("@*/")))
    for folder in sorted(folders):
        copy.place(folder).mkdir(exist_ok=True)
    for folder in folders:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            for path in list(folder.iterdir()):
                if path not in folders and path not in written:
                    _stand_in(copy, path, roots, copied=path in sources)
    for path, data in written.items():
        if data is not None:
            with open(copy.place(path), "xb") as output:  # never through a link
                output.write(data)
    for path, data in written.items():
        if data is None:
            with suppress(OSError):  # Python would take an emptied folder for a package
                os.removedirs(copy.place(path.parent))
    for root in roots:  # a server starts there, even if nothing is left in it
        copy.place(root).mkdir(parents=True, exist_ok=True)


def _stand_in(copy: Mirror, path: Path, roots: Collection[Path], *, copied: bool) -> None:
    with suppress(FileNotFoundError, PermissionError):
        if path.is_symlink() and any(map((target := Path(os.path.realpath(path))).is_relative_to, roots)):
            copy.place(path).symlink_to(copy.place(target))
        elif copied:
            shutil.copyfile(path, copy.place(path))
        elif path.name != "__pycache__":
            copy.place(path).symlink_to(path)
