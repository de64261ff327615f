"""Drafts that wait for review. They are stored, so any process on the workspace sees the same ones."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import filelock
import msgspec

from lsp_agent import storage
from lsp_agent.errors import AgentError
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.slices import Reversal, whole_change
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

_VERSION = 2


class Proposal(msgspec.Struct, frozen=True):
    id: str  # its conversation's
    title: str
    files: dict[str, FileDraft]
    verdict: Verdict | None = None  # None until its task ends
    made: float = msgspec.field(default_factory=time.time)
    applied: tuple[Reversal, ...] = ()  # the slices of its task that commands needed on disk, oldest first

    @classmethod
    def of(cls, id: str, title: str, draft: Draft, verdict: Verdict | None = None) -> "Proposal":
        return cls(id, title, {str(path): file for path, file in draft.items()}, verdict)

    def view(self, workspace: Workspace) -> View:
        return View(workspace, {Path(path): file for path, file in self.files.items()})

    def whole(self, workspace: Workspace) -> View:
        return whole_change(self.view(workspace), self.applied)

    def is_stale(self, workspace: Workspace) -> bool:
        """Whether its verdict is for some other text."""
        return not self.verdict or self.verdict.revision != self.whole(workspace).revision()

    def with_draft(self, draft: Draft) -> "Proposal":
        return msgspec.structs.replace(self, files={str(path): file for path, file in draft.items() if file.hunks})


class Proposals:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.state / "proposals"
        self._loaded: dict[str, tuple[tuple[int, int], Proposal]] = {}

    def path(self, id: str) -> Path:
        return self._folder / f"{storage.valid_id(id)}.json"

    def find(self, id: str) -> Proposal | None:
        try:
            status = self.path(id).stat()
            stamp = (status.st_ino, status.st_mtime_ns)
            if id not in self._loaded or self._loaded[id][0] != stamp:
                self._loaded[id] = stamp, storage.load(self.path(id), Proposal, _VERSION)
        except FileNotFoundError:
            self._loaded.pop(id, None)
            return None
        return self._loaded[id][1]

    def pending(self) -> list[Proposal]:
        """Newest first. A draft that a task is still working on is not yet for review."""
        ids = self._take_stock()
        found = [p for id in ids if (p := self.find(id)) and p.files and (p.verdict or not self._is_claimed(id))]
        return sorted(found, key=lambda proposal: -proposal.made)

    def choose(self, id: str | None) -> Proposal:
        """The proposal `id`, or else the newest."""
        found = self.find(id) if id else next(iter(self.pending()), None)
        if not (found and found.files):
            raise AgentError(f"There is no pending proposal {id}." if id else "There is no pending proposal.")
        return found

    def encoded(self, proposal: Proposal) -> bytes | None:
        """What its file should hold. An empty proposal has no file."""
        if not (proposal.files or proposal.applied):
            return None
        head, _, tail = storage.encode(msgspec.structs.replace(proposal, files={}), _VERSION).partition(b'"files": {')
        parts = [part for name, file in proposal.files.items() for part in (b",", _key(name), file.json)]
        return b"".join([head, b'"files": {', *parts[1:], tail])

    def save(self, proposal: Proposal) -> None:
        if data := self.encoded(proposal):
            storage.write_private(self.path(proposal.id), data)
        else:
            self.path(proposal.id).unlink(missing_ok=True)

    def note_offer(self, proposal: Proposal) -> None:
        """Keeps what a turn proposed, so that the next can see what became of it."""
        storage.write_private(self._offer(proposal.id), storage.encode(proposal, _VERSION))
        storage.keep_newest(self._offer(proposal.id).parent)
        self._take_stock()

    def offer(self, id: str) -> Proposal | None:
        return storage.load(self._offer(id), Proposal, _VERSION) if self._offer(id).exists() else None

    def forget_offer(self, id: str) -> None:
        self._offer(id).unlink(missing_ok=True)

    def record_verdict(self, checked: Proposal, verdict: Verdict) -> None:
        """Does nothing if the proposal has been reviewed or refined since it was checked."""
        with suppress(AgentError), self.claim(checked.id):
            if self.find(checked.id) == checked:
                self.save(msgspec.structs.replace(checked, verdict=verdict))

    @contextmanager
    def claim(self, id: str) -> Iterator[None]:
        """Keeps every other task and process off a conversation and its draft."""
        lock = filelock.FileLock(
            storage.private_folder(self._folder.with_name("locks")) / self.path(id).stem, mode=0o600
        )
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise AgentError(f"Conversation {id} is busy. Wait for its task, or cancel it.") from None
        try:
            yield
        finally:
            with suppress(OSError):  # filelock sees that a file went before it was locked; Windows keeps it
                os.unlink(lock.lock_file)
            lock.release()

    def _take_stock(self) -> list[str]:
        """The stored ids. Any other proposal has been reviewed, and leaves memory."""
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        ids = [name.removesuffix(".json") for name in names if name.endswith(".json")]
        self._loaded = {id: self._loaded[id] for id in ids if id in self._loaded}
        return ids

    def _offer(self, id: str) -> Path:
        return self._folder.with_name("offers") / self.path(id).name

    def _is_claimed(self, id: str) -> bool:
        with suppress(AgentError), self.claim(id):
            return False
        return True


@lru_cache(maxsize=4096)
def _key(name: str) -> bytes:
    return storage.as_json(name) + b":"
