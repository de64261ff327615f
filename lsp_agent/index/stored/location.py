"""Where a folder's index is stored, for those who must not pay for sqlite3 until they know that there is one."""

from pathlib import Path

from lsp_agent import storage

VERSION = 1  # raise it when the tables change, or what is found in a file does


def store_path(root: Path) -> Path:
    """Returns the file that holds the index of `root`."""
    return storage.home("cache") / "index" / f"{storage.digest(root)}-{VERSION}.sqlite"
