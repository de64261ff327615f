"""The view: the draft, over the editor's buffers, over the disk. Tools read it, and edit only its draft."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.storage import digest
from lsp_agent.workspace.draft import Draft, FileDraft
from lsp_agent.workspace.files import LARGEST_FILE, Form, adds_non_ascii, has_foreign_bytes, read_text, require_writable
from lsp_agent.workspace.workspace import Workspace

T = TypeVar("T")
_POWERSHELL = (".ps1", ".psm1", ".psd1")


class View:
    def __init__(self, workspace: Workspace, draft: Draft | None = None) -> None:
        self.workspace = workspace
        self.draft: Draft = draft or {}  # replaced, never changed in place
        self.editing = asyncio.Lock()  # whoever holds it keeps the draft as it is

    def live(self, path: Path) -> str | None:
        return self.workspace.read(path)

    def find(self, path: Path) -> str | None:
        """The text at `path`, or None if there is no such file."""
        return self._current(path).text if path in self.draft else self.live(path)

    def read(self, path: Path) -> str:
        text = self.find(path)
        if text is None:
            raise Refusal(f"{self.workspace.name(path)} does not exist.")
        return text

    def files(self) -> Draft:
        """The draft as it stands against the live text, sorted by name."""
        current = ((path, self._current(path)) for path in sorted(self.draft, key=self.workspace.name))
        return {path: file for path, file in current if file.hunks}

    def revision(self) -> str:
        """Changes whenever the draft or the text under it does."""
        return digest(*(part for path, file in self.files().items() for part in (path, file.base, file.text)))

    def overlay(self) -> dict[Path, str | None]:
        """Every file whose text may differ from the disk's. None is a deletion."""
        return {**self.workspace.buffers, **{path: file.text for path, file in self.files().items()}}

    async def edit(self, change: Callable[["Stage"], T]) -> T:
        """Runs `change` off the event loop. If it raises or is cancelled, the draft is as it was."""
        async with self.editing:
            stage = Stage(self.workspace, dict(self.draft))
            result = await asyncio.to_thread(change, stage)
            self.draft = stage.draft
        return result

    def _current(self, path: Path) -> FileDraft:
        try:
            return self.draft[path].over(self.live(path))
        except (Refusal, OSError):  # no longer a file that we can read
            file = self.draft[path]
            return replace(file, hunks=tuple(replace(hunk, conflict=True) for hunk in file.hunks))


class Stage(View):
    """A view that can be written. It reads each live text once, so typing meanwhile is merged later, not lost."""

    def __init__(self, workspace: Workspace, draft: Draft) -> None:
        super().__init__(workspace, draft)
        self._pinned: dict[Path, str | None] = {}

    def live(self, path: Path) -> str | None:
        if path not in self._pinned:
            self._pinned[path] = super().live(path)
        return self._pinned[path]

    def write(self, path: Path, text: str) -> None:
        name, before = self.workspace.name(path), self.find(path)
        if len(text) > LARGEST_FILE or "\0" in text:
            raise Refusal(f"{name} would be binary or over {LARGEST_FILE >> 20} MB. Only text files can be written.")
        if before is None:
            self._require_room(path)
        elif has_foreign_bytes(before) and adds_non_ascii(before, text):
            raise Refusal(f"{name} is not UTF-8, so only ASCII can be added to it. Use escapes, or have it converted.")
        self._set(path, text)

    def rewrite(self, path: Path, old: str, new: str) -> None:
        """Writes `new`, which was made from an earlier text `old`. What has changed since is kept."""
        if path not in self.draft or self.draft[path].base == old:
            self._pinned[path] = old  # from here on, the difference is typing like any other
            self.write(path, new)
            return
        merged = FileDraft.between(path, old, new).over(self.read(path))
        if merged.has_conflict:
            raise Refusal(f"Those lines of {self.workspace.name(path)} have changed since. Use Edit.")
        self.write(path, merged.text or "")

    def create(self, path: Path, text: str) -> None:
        if self.find(path) is not None:
            raise Refusal(f"{self.workspace.name(path)} already exists. Update it instead.")
        self.write(path, text)

    def delete(self, path: Path) -> None:
        self.read(path)
        self._set(path, None)

    def move(self, source: Path, target: Path) -> None:
        earlier, on_disk = self.draft.get(source), read_text(source)
        form = (earlier and earlier.form) or (on_disk[1] if on_disk else None)
        origin = (earlier and earlier.moved_from) or (str(source) if self.live(source) is not None else None)
        self.create(target, self.read(source))
        self.delete(source)
        if target in self.draft:
            self.draft[target] = replace(self.draft[target], form=form, moved_from=origin)

    def _set(self, path: Path, text: str | None) -> None:
        require_writable(path)
        file = FileDraft.between(path, self.live(path), text)
        if path in self.draft:
            earlier = self._current(path)
            file = replace(file, form=earlier.form, moved_from=earlier.moved_from)
            if file.base is not None and text is not None and not earlier.deletes:
                file = file.with_conflicts(earlier.hunks)
        if file.base is None and not file.form and path.suffix.lower() in _POWERSHELL and not (text or "").isascii():
            file = replace(file, form=Form(bom=True))  # or Windows PowerShell reads it in the system's code page
        if file.hunks:
            self.draft[path] = file
        else:
            self.draft.pop(path, None)

    def _require_room(self, path: Path) -> None:
        inside = f"{path / '_'}"[:-1]
        for other in (
            *filter(self.draft.__contains__, path.parents),
            *(p for p in self.draft if str(p).startswith(inside)),
        ):
            if not self.draft[other].deletes:
                names = self.workspace.name(path), self.workspace.name(other)
                raise Refusal("{} cannot be made beside {}: one name would be both a file and a folder.".format(*names))
