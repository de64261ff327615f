"""Notices signatures that the user has altered, whose callers may not have caught up."""

import asyncio
from pathlib import Path

from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.client import Client
from lsp_agent.service.code import SignatureChange, changed_signatures, language_of

_QUICK_TO_PARSE = 10_000  # characters


class UnfinishedChanges:
    """Tracks the changed signatures in each open file, for the code action "Finish my change"."""

    def __init__(self, client: Client, documents: Documents) -> None:
        self._client, self._documents = client, documents
        self._baselines: dict[Path, str] = {}  # the text when the file was opened, or last reset
        self._found: dict[Path, list[SignatureChange]] = {}
        self._looking: dict[Path, asyncio.Task[None]] = {}

    def typed(self, path: Path) -> None:
        """Notes a change to a buffer. A large file is parsed in the background, once the user pauses."""
        text = self._documents.buffers.get(path)
        if text is None or path in self._documents.being_edited:  # our own edits were checked with their callers
            self.reset(path)
        if text is not None and language_of(path):
            self._baselines.setdefault(path, text)
            if len(text) > _QUICK_TO_PARSE and path not in self._looking and text != self._baselines[path]:
                self._looking[path] = self._client.in_background(self._look(path))

    def found(self, path: Path) -> list[SignatureChange]:
        """Returns a file's changed signatures. For a large file, they are those at the last pause in typing."""
        text = self._documents.buffers.get(path, "")
        if path in self._baselines and len(text) <= _QUICK_TO_PARSE:
            return changed_signatures(path, self._baselines[path], text)
        return self._found.get(path, [])

    def reset(self, path: Path) -> None:
        """Takes a file's present text as the one that later changes are compared with."""
        self._found.pop(path, None)
        self._baselines.pop(path, None)
        if language_of(path) and path in self._documents.buffers:
            self._baselines[path] = self._documents.buffers[path]

    async def _look(self, path: Path) -> None:
        seen = None
        try:
            while path in self._baselines and seen != (self._baselines[path], self._documents.buffers.get(path, "")):
                await self._documents.pause_in_typing()
                seen = (self._baselines.get(path, ""), self._documents.buffers.get(path, ""))
                self._found[path] = await asyncio.to_thread(changed_signatures, path, *seen)
        finally:
            del self._looking[path]
            if path not in self._baselines:  # it was closed meanwhile
                self._found.pop(path, None)
