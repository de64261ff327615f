"""Drafts that wait for review. They are stored, so any process on the workspace sees the same ones."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import msgspec

from lsp_agent import storage
from lsp_agent.errors import AgentError
from lsp_agent.workspace.draft import Draft, FileDraft, encoded_with, renamed
from lsp_agent.workspace.migration import upgrade_proposal
from lsp_agent.workspace.reversal import Reversal, whole_change
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace

_VERSION = 2
_MOST_DROPPED, _MOST_SNAPSHOTS = 20, 200


class Proposal(msgspec.Struct, frozen=True):
    """A conversation's draft, with its verdict."""

    id: str  # its conversation's
    title: str
    files: dict[str, FileDraft]
    verdict: Verdict | None = None  # None until its task ends
    made: float = msgspec.field(default_factory=time.time)
    applied: Reversal | None = None  # takes back what its task has changed in the real files already

    @classmethod
    def of(cls, id: str, title: str, draft: Draft, verdict: Verdict | None = None) -> "Proposal":
        """Returns the proposal that holds `draft`."""
        return cls(id, title, {str(path): file for path, file in draft.items()}, verdict)

    def view(self, workspace: Workspace) -> View:
        """Returns the files with its pending hunks made."""
        return View(workspace, {Path(path): file for path, file in self.files.items()})

    def whole(self, workspace: Workspace) -> View:
        """Returns all of its task's change, pending or applied."""
        return whole_change(self.view(workspace), self.applied)

    def with_draft(self, draft: Draft) -> "Proposal":
        """Returns the same proposal with `draft` as its pending hunks."""
        return msgspec.structs.replace(self, files={str(path): file for path, file in draft.items() if file.hunks})

    def renamed(self, old: Path, new: Path) -> "Proposal":
        """Returns the same proposal, after the file or folder `old` has become `new`."""
        applied = self.applied and msgspec.structs.replace(self.applied, files=renamed(self.applied.files, old, new))
        return msgspec.structs.replace(self, files=renamed(self.files, old, new), applied=applied)

    def joined(self, other: "Proposal", workspace: Workspace) -> "Proposal":
        """Returns this proposal with the other's hunks too. Refuses where both change the same lines."""
        draft = self.view(workspace).draft
        for path, file in other.view(workspace).draft.items():
            both = draft[path].joined(file) if path in draft else file
            if both is None:
                raise AgentError(
                    f"The proposal now changes the same part of {workspace.name(path)}. Reject that first."
                )
            draft[path] = both
        return self.with_draft(draft)


class Proposals:
    """A workspace's stored proposals."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.state / "proposals"
        self._dropped = workspace.state / "dropped"
        self._loaded: dict[str, tuple[tuple[int, int], Proposal]] = {}

    def path(self, id: str) -> Path:
        """Returns where a proposal is stored."""
        return self._folder / f"{storage.valid_id(id)}.json"

    def find(self, id: str) -> Proposal | None:
        """Returns a conversation's proposal, if it has one."""
        try:
            status = self.path(id).stat()
            stamp = (status.st_ino, status.st_mtime_ns)
            if id not in self._loaded or self._loaded[id][0] != stamp:
                self._loaded[id] = stamp, _load(self.path(id))
        except FileNotFoundError:
            self._loaded.pop(id, None)
            return None
        return self._loaded[id][1]

    def pending(self) -> list[Proposal]:
        """Returns the proposals to review, newest first. A draft that a task is still working on is not among them."""
        ids = self._stored_ids()
        found = [p for id in ids if (p := self.find(id)) and p.files and (p.verdict or not self.is_claimed(id))]
        return sorted(found, key=lambda proposal: -proposal.made)

    def choose(self, id: str | None) -> Proposal:
        """Returns the proposal `id`, or else the newest that would change the files."""
        found = self.find(id) if id else next((p for p in self.pending() if p.view(self._workspace).files()), None)
        if found and found.files:
            return found
        message = f"There is no pending proposal {id}." if id else "There is no pending proposal."
        if former := self._former_root():
            message += f" There is one for {former}, which is gone. If this is that folder, move it back to review it."
        raise AgentError(message)

    def dropped_path(self, id: str) -> Path:
        """Returns a new place to keep hunks that were rejected or undone, from where they can be restored."""
        storage.keep_newest(self._dropped, _MOST_DROPPED)
        return self._dropped / f"{time.time_ns()}.{self.path(id).name}"

    def last_dropped_path(self, id: str | None) -> Path | None:
        """Returns where the hunks that were last rejected or undone are kept, of any proposal or of `id`."""
        return max(self._dropped.glob(f"*.{self.path(id).name}" if id else "*.json"), default=None)

    def last_dropped(self, id: str | None) -> tuple[Path, Proposal]:
        """Returns the hunks that were last rejected or undone, with the file that keeps them."""
        path = self.last_dropped_path(id)
        if path is None:
            raise AgentError("There is no rejected or undone change to restore.")
        return path, _load(path)

    def delete(self, id: str) -> None:
        """Removes a conversation's proposal, and all that is kept of its earlier ones."""
        for path in (self.path(id), self._offer(id), *self._dropped.glob(f"*.{self.path(id).name}")):
            path.unlink(missing_ok=True)

    def encoded(self, proposal: Proposal) -> bytes | None:
        """Returns what its file should hold. An empty proposal has no file."""
        return b"".join(_pieces(proposal)) if proposal.files or proposal.applied else None

    def save(self, proposal: Proposal) -> None:
        """Stores a proposal, or removes an empty one."""
        if proposal.files or proposal.applied:
            storage.write_private(self.path(proposal.id), _pieces(proposal))
        else:
            self.path(proposal.id).unlink(missing_ok=True)

    def note_offer(self, proposal: Proposal) -> None:
        """Keeps what a turn proposed, so that the next can see what became of it."""
        storage.write_private(self._offer(proposal.id), _pieces(proposal))
        storage.keep_newest(self._offer(proposal.id).parent)
        self._stored_ids()

    def offer(self, id: str) -> Proposal | None:
        """Returns what a conversation's last turn proposed."""
        return _load(self._offer(id)) if self._offer(id).exists() else None

    def forget_offer(self, id: str) -> None:
        """Removes that record."""
        self._offer(id).unlink(missing_ok=True)

    def save_snapshot(self, proposal: Proposal, at: int) -> None:
        """Keeps a proposal as it was at that time, for a rewind."""
        storage.write_private(self._snapshot(proposal.id, at), _pieces(proposal))
        storage.keep_newest(self._snapshot(proposal.id, at).parent, _MOST_SNAPSHOTS)

    def snapshot(self, id: str, at: int) -> Proposal:
        """Returns a proposal that `save_snapshot` kept."""
        if not self._snapshot(id, at).exists():
            raise AgentError("The draft from that turn is no longer stored. Choose a later turn.")
        return _load(self._snapshot(id, at))

    def hand_over(self, proposal: Proposal, to: str) -> None:
        """Removes a claimed proposal that has become part of conversation `to`'s draft. It is kept for a rewind."""
        kept = self._snapshot(to, time.time_ns()).with_suffix(".taken.json")
        storage.write_private(kept, storage.encode(proposal, _VERSION))
        self.path(proposal.id).unlink()
        self.forget_offer(proposal.id)

    def hand_back(self, id: str, since: int) -> None:
        """Makes the proposals that a conversation has taken over since that time pending again."""
        for kept in self._snapshot(id, since).parent.glob(f"{id}.*.taken.json"):
            if int(kept.name.split(".")[-3]) >= since:
                proposal = _load(kept)
                with suppress(AgentError), self.claim(proposal.id):  # its own conversation may have gone on
                    pending = self.find(proposal.id)
                    self.save(pending.joined(proposal, self._workspace) if pending else proposal)
                    kept.unlink()

    def record_verdict(self, checked: Proposal, verdict: Verdict) -> None:
        """Stores a new verdict, unless the proposal has been reviewed or refined since it was checked."""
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

    def _stored_ids(self) -> list[str]:
        """The stored ids. Any other proposal has been reviewed, and leaves memory."""
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        ids = [name.removesuffix(".json") for name in names if name.endswith(".json")]
        self._loaded = {id: self._loaded[id] for id in ids if id in self._loaded}
        return ids

    def _former_root(self) -> Path | None:
        """A folder that no longer exists, and has a proposal for files that this workspace has."""
        for stored in self._workspace.state.parent.glob("*/proposals/*.json"):
            with suppress(AgentError, OSError):
                for path in map(Path, _load(stored).files):
                    root = next((each for each in path.parents if storage.digest(each) == stored.parts[-3]), None)
                    if root and not root.exists() and (self._workspace.root / path.relative_to(root)).exists():
                        return root
        return None

    def _offer(self, id: str) -> Path:
        return self._folder.with_name("offers") / self.path(id).name

    def _snapshot(self, id: str, at: int) -> Path:
        return self._folder.with_name("snapshots") / f"{storage.valid_id(id)}.{at}.json"

    def is_claimed(self, id: str) -> bool:
        """Says whether a task, in any process, is at work in a conversation."""
        with suppress(AgentError), self.claim(id):
            return False
        return True


def _load(path: Path) -> Proposal:
    return storage.load(path, Proposal, _VERSION, upgrade_proposal)


def _pieces(proposal: Proposal) -> Iterator[bytes]:
    return encoded_with(storage.encode(msgspec.structs.replace(proposal, files={}), _VERSION), proposal.files)
