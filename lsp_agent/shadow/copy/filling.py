"""Makes the first copy of a tree. Helper processes share a large one; threads would only wait for the GIL."""

import marshal
import os
import stat
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from lsp_agent.process.children import child_environment, start_arguments, usable_cores
from lsp_agent.process.invocation import Invocation
from lsp_agent.process.reaper import reaper
from lsp_agent.shadow.contents import limits
from lsp_agent.shadow.copy import small_files
from lsp_agent.shadow.copy.small_files import Folder, copy_folders
from lsp_agent.shadow.layout import is_in_git_folder
from lsp_agent.shadow.scanner import Stamp

Stamps = dict[str, dict[str, Stamp]]  # by real folder, then by name
# Takes a real file, the place for its copy and its stamp. Returns the copy's stamp, if it made one.
FileCopier = Callable[[str, str, Stamp], Stamp | None]
_HEAD_START = 350  # files that we copy while a helper starts
_WORTH_A_HELPER = 400  # files
_MOST_PROCESSES = 4
_HOOKS = os.path.join(os.sep, ".git", "hooks")


class Filling:
    """Copies the real folder `top` to `place`, which exists and is empty."""

    def __init__(self, top: Path, place: Path) -> None:
        self._start, self._place = len(str(top)), str(place)

    def copy(self, real: Mapping[str, Mapping[str, Stamp]], path_endings: set[bytes], copy_other: FileCopier) -> Stamps:
        """Copies what a scan found, and returns the copies' stamps. Raises `OverLimit`.

        `copy_other` gets the files that need care: links, large files, git's settings, and those with one of the
        `path_endings`, which may name the real workspace.
        """
        real = {folder: _without_samples(folder, stamps) for folder, stamps in real.items()}
        sizes = [stamp[1] for stamps in real.values() for stamp in stamps.values()]
        limits.require_room(Path(self._place), len(sizes), sum(sizes))
        folders = [(folder, self.place_of(folder), _plain_files(folder, stamps)) for folder, stamps in real.items()]
        ours, *others = _shares(folders, min(1 + len(sizes) // _WORTH_A_HELPER, usable_cores(), _MOST_PROCESSES))
        with ThreadPoolExecutor() as pool:
            helpers = [pool.submit(_in_a_helper, share, path_endings) for share in others if share]
            made = copy_folders(ours, path_endings)
        for helper in helpers:
            for folder, stamps in helper.result().items():
                made.setdefault(folder, {}).update(stamps)
        for folder, place, _ in folders:
            for name in real[folder].keys() - made[folder].keys():
                with suppress(FileNotFoundError, PermissionError):
                    if copied := copy_other(folder + os.sep + name, place + os.sep + name, real[folder][name]):
                        made[folder][name] = copied
        return made

    def place_of(self, folder: str) -> str:
        """Returns where the copy of a real folder lies."""
        return self._place + folder[self._start :]


def _without_samples(folder: str, stamps: Mapping[str, Stamp]) -> Mapping[str, Stamp]:
    """Leaves out git's sample hooks, which never run. In a small project they are a tenth of the work."""
    if not folder.endswith(_HOOKS):
        return stamps
    return {name: stamp for name, stamp in stamps.items() if not name.endswith(".sample")}


def _plain_files(folder: str, stamps: Mapping[str, Stamp]) -> dict[str, Stamp]:
    plain = {name: stamp for name, stamp in stamps.items() if stat.S_ISREG(stamp[0]) and stamp[1] <= limits.SMALL_FILE}
    if "config" in plain and is_in_git_folder(folder):
        del plain["config"]
    return plain


def _shares(folders: list[Folder], count: int) -> list[list[Folder]]:
    """Splits the files, in their order, into shares that end at about the same time. The first is ours."""
    each = max(sum(1 + len(files) for _, _, files in folders) - _HEAD_START, 0) // count + 1
    shares: list[list[Folder]] = [[]]
    room = _HEAD_START + each
    for folder, place, files in folders:
        while len(files) >= room:  # the next share goes on in the same folder
            entries = list(files.items())
            shares[-1].append((folder, place, dict(entries[:room])))
            shares.append([])
            files, room = dict(entries[room:]), each
        shares[-1].append((folder, place, files))
        room -= 1 + len(files)
    return shares


def _in_a_helper(folders: list[Folder], path_endings: set[bytes]) -> Stamps:
    """Runs `copy_folders` in another process."""
    command = [sys.executable, "-I", "-S", small_files.__file__]
    words, options = start_arguments(Invocation(command, Path(sys.base_prefix), child_environment()))
    with subprocess.Popen(words, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, **options) as helper:
        reaper.watch(helper.pid)
        try:
            output, _ = helper.communicate(marshal.dumps((folders, path_endings)))
        finally:
            reaper.forget(helper.pid)
    if code := helper.returncode:
        raise OSError(code, os.strerror(code) if code > 0 else "a process that copied files was killed")
    made: Stamps = marshal.loads(output)
    return made
