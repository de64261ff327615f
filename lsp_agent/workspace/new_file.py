"""Saves generated media straight to the project: it was paid for, so no reject may lose it. It replaces nothing.

A reservation is a lock in our own state, not a placeholder, so a crash leaves nothing in the project.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec

from lsp_agent import storage
from lsp_agent.errors import Refusal, explain
from lsp_agent.workspace.disk.files import require_writable
from lsp_agent.workspace.proposals import Proposals
from lsp_agent.workspace.view import View


class NewFile(msgspec.Struct, frozen=True):
    """A reserved name, under which generated content can be saved."""

    view: View
    path: Path

    @property
    def name(self) -> str:
        """Its name as the user knows it."""
        return self.view.workspace.name(self.path)

    def save(self, data: bytes) -> None:
        """Writes the file in one step. If that fails, the refusal says where the data is kept."""
        try:
            if Path(os.path.realpath(self.path.parent)) != self.path.parent:
                raise Refusal(f"The folder of {self.name} has become a link.")
            free_path(self.view, str(self.path))
            _create(self.path, data)
        except (Refusal, OSError) as error:
            kept = self.view.workspace.state / "unsaved" / f"{storage.new_id()}{self.path.suffix}"
            storage.write_private(kept, data, sync=True)
            raise Refusal(f"{explain(error).rstrip('.')}. What was made is kept as `{kept}`.") from error


def free_path(view: View, name: str) -> Path:
    """Returns the path that `name` stands for, if no entry, buffer or draft has it."""
    workspace = view.workspace
    path = workspace.resolve(name)
    if os.path.lexists(workspace.spelled(name)) or os.path.lexists(path):
        raise Refusal(f"{workspace.name(path)} already exists. Choose a new name.")
    holders = {
        "the draft": list(view.draft),
        "an open buffer": list(workspace.buffers),
        "a pending proposal": [Path(held) for each in Proposals(workspace).pending() for held in each.files],
    }
    for holder, paths in holders.items():
        if held := next((each for each in paths if each.is_relative_to(path) or path.is_relative_to(each)), None):
            raise Refusal(f"{workspace.name(held)} is a file in {holder}. Choose a new name.")
    if any(len(os.fsencode(part)) > 255 for part in path.parts):
        raise Refusal("That name is too long for a file. Choose a shorter one.")
    require_writable(path)
    return path


@contextmanager
def reserved(view: View, name: str) -> Iterator[NewFile]:
    """Keeps every other call and process of ours off the name."""
    path = view.workspace.resolve(name)
    locks = storage.private_folder(storage.home("state") / "reserved")
    lock = filelock.FileLock(locks / storage.digest(str(path).casefold()), mode=0o600)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise Refusal(f"{name} is being made by another call. Wait for it, or choose a new name.") from None
    try:
        yield NewFile(view, free_path(view, name))
    finally:
        lock.release()


def _create(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        try:
            os.link(partial, path)  # unlike a rename, it fails if the name is taken
        except OSError:  # or the file system has no links; taking the name first tells which
            path.touch(exist_ok=False)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
