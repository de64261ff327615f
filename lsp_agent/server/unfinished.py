"""Notices signatures that the user has altered, in order to offer "Finish my change"."""

import asyncio
import time
from pathlib import Path

import msgspec

from lsp_agent.agent.events import Result
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.client import Client
from lsp_agent.server.folders import Folders
from lsp_agent.service.code import SignatureChange, changed_since_any, language_of
from lsp_agent.service.service import Service
from lsp_agent.text.lines import split_lines
from lsp_agent.workspace.proposals import Proposal

_QUICK_TO_PARSE = 10_000  # characters
_MOST_CLOSED = 100  # files that are remembered after they were typed in and closed
_COMMIT_SECONDS = 30  # for which git's answer is taken to hold


class _File(msgspec.Struct):
    as_opened: str
    latest: str
    committed: str | None = None
    asked_git_at: float = -float("inf")
    changes: list[SignatureChange] = []  # for a large file, as of the last pause in typing
    parsed: str | None = None  # the text that `changes` is for
    is_parsing: bool = False

    @property
    def earlier(self) -> list[str]:
        return [self.as_opened] if self.committed is None else [self.as_opened, self.committed]


class UnfinishedChanges:
    """Compares each file with its text when it was first opened, and with the last commit."""

    def __init__(self, client: Client, documents: Documents, folders: Folders) -> None:
        self._client, self._documents, self._folders = client, documents, folders
        self._files: dict[Path, _File] = {}  # one that was typed in stays after it is closed
        self._finishes: dict[tuple[Path, str], tuple[Service, Proposal | None]] = {}  # by file and new signature

    @property
    def as_opened(self) -> dict[Path, str]:
        """The files' texts before any typing."""
        return {path: file.as_opened for path, file in self._files.items()}

    def typed(self, path: Path) -> None:
        """Notes that a file was opened, changed or closed."""
        text = self._documents.buffers.get(path)
        if text is None:
            if path in self._files and self._files[path].latest == self._files[path].as_opened:
                del self._files[path]
            for closed in [each for each in self._files if each not in self._documents.buffers][:-_MOST_CLOSED]:
                del self._files[closed]
        elif path in self._files:
            self._files[path].latest = text
            self._parse_soon(path, self._files[path])
        elif language_of(path):
            self._files[path] = _File(text, text)
            self._ask_git_soon(path, self._files[path])

    def at(self, path: Path, rows: range) -> list[SignatureChange]:
        """Lists the unfinished changes whose definitions hold these rows, or whose old names are in them."""
        if path not in self._files:
            return []
        self._ask_git_soon(path, self._files[path])
        if not (changes := self._changes()):
            return []
        text = "".join(split_lines(self._files[path].latest)[rows.start : rows.stop])
        return [
            change
            for file, change in changes
            if (file == path and change.row < rows.stop and rows.start <= change.end_row)
            or f"{change.old_name}(" in text
            if not self._is_finished(file, change)
        ]

    def note_finish(self, service: Service, here: Path, result: Result) -> None:
        """Stops offering the changes that a file defines or uses, while the files hold all that its task proposed."""
        if result.status == "done" and here in self._files:
            proposal = service.review.find(result.conversation)
            for path, change in self._changes():
                if path == here or change.old_name in self._files[here].latest:
                    self._finishes[path, change.new] = service, proposal

    def _changes(self) -> list[tuple[Path, SignatureChange]]:
        for path, file in self._files.items():
            if file.parsed is not file.latest and len(file.latest) <= _QUICK_TO_PARSE:
                file.changes, file.parsed = changed_since_any(path, file.earlier, file.latest), file.latest
        return [(path, change) for path, file in self._files.items() for change in file.changes]

    def _is_finished(self, path: Path, change: SignatureChange) -> bool:
        if (path, change.new) not in self._finishes:
            return False
        service, proposal = self._finishes[path, change.new]
        return proposal is None or service.review.summary(proposal) is None

    def _ask_git_soon(self, path: Path, file: _File) -> None:
        service = next((each for each in self._folders.services if each.workspace.root_of(path)), None)
        if service and time.monotonic() - file.asked_git_at > _COMMIT_SECONDS:
            file.asked_git_at = time.monotonic()
            self._client.in_background(self._ask_git(service, path, file))

    async def _ask_git(self, service: Service, path: Path, file: _File) -> None:
        if (committed := await service.assist.committed_text(path)) != file.committed:
            file.committed, file.parsed = committed, None
            self._parse_soon(path, file)

    def _parse_soon(self, path: Path, file: _File) -> None:
        if len(file.latest) > _QUICK_TO_PARSE and not file.is_parsing:
            file.is_parsing = True
            self._client.in_background(self._parse(path, file))

    async def _parse(self, path: Path, file: _File) -> None:
        try:
            while file.parsed is not file.latest:
                await self._documents.pause_in_typing()
                file.parsed = file.latest
                file.changes = await asyncio.to_thread(changed_since_any, path, file.earlier, file.latest)
        finally:
            file.is_parsing = False
