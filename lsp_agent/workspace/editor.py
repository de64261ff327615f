"""What the workspace needs of an editor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.workspace import Workspace


class Applied(msgspec.Struct, frozen=True):
    """A change that has reached its files, and the draft that takes it back."""

    workspace: Workspace
    label: str
    forward: Draft
    back: Draft
    in_editor: set[Path]
    new_folders: list[str]


class Editor(Protocol):
    """Changes the files that it has open."""

    def has_loaded(self, path: Path) -> bool:
        """Whether an open file's buffer has held what the disk holds now, so that it differs only by typing."""

    def typed_since(self, path: Path, nanoseconds: int) -> bool:
        """Whether its buffer of a file has changed since that time, other than by a reload."""

    def can_edit(self, path: Path, file: FileDraft) -> bool:
        """Whether it can make this kind of change to a file that it has open."""

    async def edit(self, draft: Draft, label: str) -> dict[Path, str | None]:
        """Asks for `draft` to be made in open buffers, and returns the text that each was then seen to hold.

        Editors report success for edits that they skipped, so only the text counts.
        """

    async def expect_writes(self, draft: Draft) -> None:
        """Warns the editor that these closed files are about to change on disk, so that it can load them first."""

    def applied(self, change: Applied) -> None:
        """Tells the editor of a finished change, so that its own undo can reach all of it."""

    async def save(self, paths: Sequence[Path]) -> None:
        """Returns once these buffers, and no others, have been saved."""
