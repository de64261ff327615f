"""Sends the log to the editor, which shows it in its own output panel or log file."""

import asyncio
import logging
from contextlib import suppress

from lsprotocol import types as lsp

from lsp_agent.server.client import Client


class EditorLog(logging.Handler):
    """Turns each log entry into a `window/logMessage`."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client, self._loop = client, asyncio.get_running_loop()

    def emit(self, record: logging.LogRecord) -> None:
        kinds = {logging.ERROR: lsp.MessageType.Error, logging.WARNING: lsp.MessageType.Warning}
        params = lsp.LogMessageParams(kinds.get(record.levelno, lsp.MessageType.Log), self.format(record))
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._client.notify, lsp.WINDOW_LOG_MESSAGE, params)  # any thread may log
