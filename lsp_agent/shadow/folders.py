"""Where shadows keep their data, and how it goes away again."""

import itertools
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import filelock

from lsp_agent import storage
from lsp_agent.process.reaper import reaper
from lsp_agent.process.scratch import make_scratch, remove_scratch
from lsp_agent.process.sweep import remove_tree

_ABANDONED_AFTER, _CACHES_LAST = 60, 14 * 24 * 3600  # seconds
_NEEDS_NO_QUOTES = re.compile(r"[\w/\\:.~+@-]+")


class ShadowFolder:
    """One shadow's folder. Its path is the same from run to run where it can be, since build caches go by paths."""

    def __init__(self, name: str, tops: Sequence[Path]) -> None:
        parent = storage.home("cache") / "shadows"
        # The path goes into commands as it is, and a shadow cannot lie in what it stands for.
        if _NEEDS_NO_QUOTES.fullmatch(str(parent)) and not any(map(parent.is_relative_to, tops)):
            self.path = _make_first_free(storage.private_folder(parent), storage.digest(*tops, name)[:8])
            self.caches = parent / f"caches-{storage.digest(*tops)[:8]}"
        else:
            self.path = make_scratch()
            self.caches = self.path / "caches"
        self._lock = filelock.FileLock(self.path / "lock", thread_local=False)
        self._lock.acquire()

    async def remove(self) -> None:
        """Removes the folder. The caches stay."""
        self._lock.release()
        await remove_scratch(self.path)


def _make_first_free(parent: Path, name: str) -> Path:
    for number in itertools.count():
        with suppress(FileExistsError):
            (folder := parent / f"{name}-{number}").mkdir(mode=0o700)
            break
    reaper.watch(folder)
    return folder


def remove_abandoned() -> None:
    """Removes the shadows that a power cut left behind, and the caches that no command has used for two weeks."""
    for folder in (storage.home("cache") / "shadows").glob("*-*"):
        with suppress(OSError):  # which includes a lock that is held
            age = time.time() - folder.stat().st_mtime
            if folder.name.startswith("caches-"):
                if age > _CACHES_LAST:
                    remove_tree(str(folder))
            elif age > _ABANDONED_AFTER:
                with filelock.FileLock(folder / "lock", timeout=0):
                    pass
                remove_tree(str(folder))
