"""The log: a private file of capped size, with secrets masked. Modules write to it through `logging`."""

import logging
import logging.handlers
import os
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import Protocol
from weakref import WeakSet

from lsp_agent import storage

_LARGEST = 2 << 20  # bytes; a full log becomes the one backup
_LONGEST_ENTRY = 20_000  # characters

logger = logging.getLogger("lsp_agent")


class Masker(Protocol):
    """Knows some secrets."""

    def mask_known(self, text: str) -> str:
        """Returns `text` with each known secret masked."""


_maskers: WeakSet[Masker] = WeakSet()


def path() -> Path:
    """Returns where the log is kept."""
    return storage.home("state") / "lsp-agent.log"


def start() -> None:
    """Sends our log to its file. With `LSP_AGENT_DEBUG` set it has more detail, and goes to stderr too."""
    for handler in list(logger.handlers):
        if isinstance(handler, _PrivateFile | _Stderr):
            logger.removeHandler(handler)
            handler.close()
    debug = bool(os.environ.get("LSP_AGENT_DEBUG"))
    logger.setLevel(logging.DEBUG if debug else logging.INFO)
    logger.propagate = False  # a script's own handlers would get it unmasked
    add_handler(_PrivateFile(path(), maxBytes=_LARGEST, backupCount=1, delay=True))
    if debug:
        add_handler(_Stderr())


def add_handler(handler: logging.Handler) -> None:
    """Sends the log to one more place, with the same format and masking."""
    handler.setFormatter(_MaskingFormatter("%(asctime)s [%(process)d] %(levelname)s %(name)s: %(message)s"))
    logger.addHandler(handler)


def mask_with(masker: Masker) -> None:
    """Keeps the secrets that `masker` knows out of the log, for as long as it exists."""
    _maskers.add(masker)


class _MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for masker in list(_maskers):
            text = masker.mask_known(text)
        return text[:_LONGEST_ENTRY]


class _PrivateFile(logging.handlers.RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        storage.private_folder(Path(self.baseFilename).parent)
        return open(self.baseFilename, "a", encoding="utf-8", errors="replace", opener=storage.private_opener)

    def handleError(self, record: logging.LogRecord) -> None:
        """Drops the entry: a full disk must not fill the terminal with tracebacks."""

    def close(self) -> None:
        with suppress(OSError):
            super().close()


class _Stderr(logging.StreamHandler):  # type: ignore[type-arg]
    pass
