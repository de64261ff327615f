"""Keeps what files held, so that it can be read after a command has overwritten them."""

import asyncio
import os
import stat
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from lsp_agent import storage
from lsp_agent.process.children import child_environment, find_program, run
from lsp_agent.workspace.disk.entries import Entry, Stamp
from lsp_agent.workspace.workspace import Workspace, repository_of

LARGEST_COPY = 32 << 20
_MOST_COPIED = 1 << 30  # bytes, for one checkpoint
# Up to these, copying is as quick as asking git, and holds even if the command removes the repository.
_FEW_FILES, _FEW_BYTES = 2000, 32 << 20
# Git stores these files as they are, but for their line endings, and runs no program to compare them.
_UNFILTERED = ":(attr:!filter !ident !working-tree-encoding)"

# Where a file's content is kept: an offset and a size in the pack, or a repository's folder and a blob's id.
Source = tuple[int, int] | tuple[Path, bytes]


class Snapshots:
    """Copies of files, in one temporary file that goes with the process. What git holds already is not copied."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._pack: IO[bytes] | None = None
        self._lock = threading.Lock()

    async def keep(self, stamps: Mapping[str, Stamp]) -> dict[str, Source]:
        """Keeps these files, the smallest first. Those beyond the limits, or unreadable, are not in the result."""
        sources: dict[str, Source] = {}
        if len(stamps) > _FEW_FILES or sum(stamp[0] for stamp in stamps.values()) > _FEW_BYTES:
            for root in self._workspace.roots:
                sources |= {path: (root, id) for path, id in (await self._blobs(root)).items() if path in stamps}
        rest = {path: stamp for path, stamp in stamps.items() if path not in sources}
        return sources | await self.copy(rest)

    async def copy(self, stamps: Mapping[str, Stamp]) -> dict[str, Source]:
        """Keeps files that git does not hold, within the same limits."""
        return await asyncio.to_thread(self._copy, stamps) if stamps else {}

    async def read(self, wanted: Mapping[str, tuple[Stamp, Source]]) -> dict[str, Entry]:
        """Returns what each file held. One that git can no longer give back to the byte is not in the result."""
        contents = await asyncio.to_thread(self._read_copies, wanted)
        for root in self._workspace.roots:
            ids = {path: id for path, (_, (place, id)) in wanted.items() if place == root and isinstance(id, bytes)}
            blobs = await self._read_blobs(root, set(ids.values())) if ids else {}
            for path in (path for path, id in ids.items() if id in blobs):
                blob, size = blobs[ids[path]], wanted[path][0][0]
                checked_out = blob if len(blob) == size else blob.replace(b"\n", b"\r\n")
                if len(checked_out) == size:
                    contents[path] = checked_out
        entries = {}
        for path, data in contents.items():
            mode = wanted[path][0][1]
            entries[path] = Entry(data, is_link=True) if stat.S_ISLNK(mode) else Entry(data, stat.S_IMODE(mode))
        return entries

    async def tracked_but_ignored(self, root: Path) -> list[str]:
        """Returns the files under `root` that git tracks although an ignore rule matches them."""
        listed = await self._git(root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        return [os.path.join(root, os.path.normpath(name)) for name in os.fsdecode(listed or b"").split("\0")[:-1]]

    def close(self) -> None:
        """Deletes the copies."""
        if self._pack:
            self._pack.close()

    def _copy(self, stamps: Mapping[str, Stamp]) -> dict[str, Source]:
        sources: dict[str, Source] = {}
        room = _MOST_COPIED
        with self._lock, suppress(OSError):  # on a full disk, the files that are left have no copy
            if self._pack is None:
                self._pack = tempfile.TemporaryFile(dir=storage.private_folder(self._workspace.state))  # noqa: SIM115
            end = self._pack.seek(0, os.SEEK_END)
            for path in sorted(stamps, key=stamps.__getitem__):
                size, mode = stamps[path][:2]
                room -= size
                if size > LARGEST_COPY or room < 0:
                    break
                if (data := _content(path, mode)) is not None:
                    self._pack.write(data)
                    sources[path] = end, len(data)
                    end += len(data)
        return sources

    def _read_copies(self, wanted: Mapping[str, tuple[Stamp, Source]]) -> dict[str, bytes]:
        contents = {}
        with self._lock, suppress(OSError):
            for path, (_, (offset, size)) in wanted.items():
                if self._pack and isinstance(offset, int) and isinstance(size, int):
                    self._pack.seek(offset)
                    if len(data := self._pack.read(size)) == size:
                        contents[path] = data
        return contents

    async def _blobs(self, root: Path) -> dict[str, bytes]:
        """The blob of each file under `root` that is as git's index has it."""
        listed, differing = await asyncio.gather(
            self._git(root, "ls-files", "-z", "-v", "--stage", "--", _UNFILTERED),
            self._git(root, "diff-files", "-z", "--name-only", "--relative", "--ignore-submodules", "--", _UNFILTERED),
        )
        if listed is None or differing is None:
            return {}
        blobs, changed, prefix = {}, set(os.fsdecode(differing).split("\0")), os.path.join(root, "")
        for row in os.fsdecode(listed).split("\0")[:-1]:
            details, _, name = row.partition("\t")
            # Any other tag is a file that git was told not to look at, or one that is being merged.
            if details[0] == "H" and name not in changed:
                blobs[prefix + name.replace("/", os.sep)] = details.split(" ")[2].encode()
        return blobs

    async def _read_blobs(self, root: Path, ids: set[bytes]) -> dict[bytes, bytes]:
        output = await self._git(root, "cat-file", "--batch", input=b"\n".join([*ids, b""])) or b""
        blobs, at = {}, 0
        while (end := output.find(b"\n", at)) >= 0:
            id, kind, *size = output[at:end].split()
            at = end + 1
            if kind == b"blob":
                blobs[id] = output[at : at + int(size[0])]
                at += int(size[0]) + 1
        return blobs

    async def _git(self, root: Path, *arguments: str, input: bytes | None = None) -> bytes | None:
        """Git's output, or None if it failed. It runs none of the programs that a repository can configure."""
        program = find_program("git", not_under=self._workspace.untrusted_roots)
        if not (program and repository_of(root)):
            return None
        env = {name: value for name, value in child_environment().items() if not name.startswith("GIT_")}
        env |= {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0"}
        done = await run([program, "-c", "core.fsmonitor=false", *arguments], cwd=root, env=env, input=input)
        return None if done.returncode else done.stdout


def _content(path: str, mode: int) -> bytes | None:
    try:
        if stat.S_ISLNK(mode):
            return os.fsencode(os.readlink(path))
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return None
