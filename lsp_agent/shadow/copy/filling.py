"""Makes the first copy of a tree, on two threads, since most of the time goes to the kernel."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from lsp_agent.shadow.contents import limits
from lsp_agent.shadow.scanner import Scanner, Stamp

# Takes a real file, the place for its copy and its stamp. Returns the copy's stamp, if it made one.
FileCopier = Callable[[str, str, Stamp], Stamp | None]


class Filling:
    """Copies the real folder `top` to `place`, which exists and is empty."""

    def __init__(self, top: Path, place: Path) -> None:
        self._start, self._place = len(str(top)), str(place)

    def make_folders(self, scanner: Scanner, skips: Callable[[str], bool]) -> list[str]:
        """Makes each folder as the first scan finds it. Returns the real ones, the skipped too. Raises `OverLimit`."""
        wanted: SimpleQueue[str | None] = SimpleQueue()

        def skips_or_makes(folder: str) -> bool:
            if not (is_skipped := skips(folder)):
                wanted.put(self.place_of(folder))
            return is_skipped

        def make() -> None:
            while folder := wanted.get():
                os.mkdir(folder)

        with ThreadPoolExecutor(1) as pool:
            making = pool.submit(make)
            try:
                found = scanner.scan(skips_or_makes, most_files=limits.MOST_FILES)
            finally:
                wanted.put(None)
        size = sum(stamp[1] for files in scanner.files().values() for stamp in files.values())
        limits.require_room(Path(self._place), len(found.files), size)
        making.result()
        return found.folders

    def copy_files(self, real: Mapping[str, Mapping[str, Stamp]], copy: FileCopier) -> dict[str, dict[str, Stamp]]:
        """Copies the files that the scan found. Returns the copies' stamps, by the real folders and by name."""
        made: dict[str, dict[str, Stamp]] = {folder: {} for folder in real}
        remaining = iter(real)  # which the threads share

        def work() -> None:
            for folder in remaining:
                source, target, stamps = folder + os.sep, self.place_of(folder) + os.sep, made[folder]
                for name, stamp in real[folder].items():
                    try:
                        if copied := copy(source + name, target + name, stamp):
                            stamps[name] = copied
                    except (FileNotFoundError, PermissionError):
                        continue

        with ThreadPoolExecutor(1) as pool:
            helping = pool.submit(work)
            work()
        helping.result()
        return made

    def place_of(self, folder: str) -> str:
        """Returns where the copy of a real folder lies."""
        return self._place + folder[self._start :]
