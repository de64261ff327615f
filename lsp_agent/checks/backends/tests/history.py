"""What earlier runs of a suite showed. It only orders and sizes later runs, so it is kept in the cache."""

from contextlib import suppress
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.errors import AgentError

_VERSION = 1
_MOST_FAILED = 10


class History(msgspec.Struct):
    """One suite's history."""

    failed: list[str] = []  # the files whose tests were broken, the latest first
    seconds: float = 0  # how long all its tests took, if they have ever all run

    @classmethod
    def load(cls, key: str) -> "History":
        """Returns the stored history, or an empty one."""
        try:
            return storage.load(_path(key), cls, _VERSION)
        except (OSError, AgentError):
            return cls()

    def note_failures(self, files: list[str]) -> None:
        """Remembers these files as the latest to fail."""
        self.failed = list(dict.fromkeys([*files, *self.failed]))[:_MOST_FAILED]

    def save(self, key: str) -> None:
        """Stores it, if it can."""
        with suppress(OSError):
            storage.write_private(_path(key), storage.encode(self, _VERSION))
            storage.keep_newest(_path(key).parent, 500)


def _path(key: str) -> Path:
    return storage.home("cache") / "tests" / f"{storage.digest(key)}.json"
