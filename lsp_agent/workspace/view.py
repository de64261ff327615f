"""The view: the draft, over the editor's buffers, over the disk. Tools read it, and edit only its draft."""

import asyncio
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from lsp_agent.errors import Refusal
from lsp_agent.storage import digest
from lsp_agent.text.diffs.diff import changes_between
from lsp_agent.workspace.disk.entries import Entry, read_entry, same_content, text_of
from lsp_agent.workspace.disk.files import LARGEST_FILE, Form, adds_non_ascii, has_foreign_bytes, require_writable
from lsp_agent.workspace.disk.spelling import spelled_as_known
from lsp_agent.workspace.draft import Draft, FileDraft, Hunk, is_change_of_text
from lsp_agent.workspace.workspace import Workspace

T = TypeVar("T")
_MOST_LINKS = 40
_POWERSHELL = (".ps1", ".psm1", ".psd1")


class View:
    """Reads files as they will be once the draft is accepted."""

    def __init__(self, workspace: Workspace, draft: Draft | None = None) -> None:
        self.workspace = workspace
        self.draft: Draft = draft or {}  # replaced, never changed in place
        self.editing = asyncio.Lock()  # whoever holds it keeps the draft as it is

    def live(self, path: Path) -> str | None:
        """Returns the text under the draft: the buffer's, else the disk's."""
        if path in self.draft and self.draft[path].whole:
            return text_of(self.workspace.entry(path))
        return self.workspace.read(path)

    def resolve(self, name: str) -> Path:
        """Returns the path that `name` leads to, by the draft's symlinks as well as the disk's."""
        path = self.workspace.spelled(name)
        for _ in range(_MOST_LINKS):
            folder, last = os.path.split(path)
            if (real := os.path.normpath(os.path.join(os.path.realpath(folder), last))) != str(path):
                path = Path(real)
            replaced = self.draft[path].whole if path in self.draft else None
            if replaced and replaced.after and replaced.after.is_link:
                path = path.parent / replaced.after.target
            elif not replaced and os.path.islink(path):
                path = path.parent / os.readlink(path)
            else:
                break
        path = self.workspace.identify(path)
        return spelled_as_known(path, self.draft, self.workspace.root_of(path)) if self.draft else path

    def find(self, path: Path) -> str | None:
        """Returns the text at `path`, or None if there is no such file."""
        return self._current(path).text if path in self.draft else self.live(path)

    def read(self, path: Path) -> str:
        """Returns the text at `path`, which must be there."""
        text = self.find(path)
        if text is None:
            self._require_text(path)
            raise Refusal(f"{self.workspace.name(path)} does not exist.")
        return text

    def with_conflicts_taken(self, path: Path) -> str | None:
        """Returns the text at `path` if the draft won its conflicts. It is for showing them, and is never applied."""
        stored, current = self.draft[path], self._current(path)
        if not current.has_conflict:
            return current.text
        if stored.whole or stored.base is None or stored.text is None or current.base is None:
            return stored.text
        typing = changes_between(stored.lines, current.lines)
        return FileDraft(stored.base, tuple(Hunk("", (change,)) for change in typing)).over(stored.text).text

    def entry(self, path: Path) -> Entry | None:
        """Returns what `path` holds, be it text or not. A symlink is not followed."""
        if path not in self.draft:
            return self.workspace.entry(path)
        file, live = self._current(path), self.workspace.entry(path)
        return file.outcome(live) if any(not hunk.conflict for hunk in file.hunks) else live

    def entries(self) -> dict[Path, Entry | None]:
        """Returns what each path holds where that may differ from the disk. None is a deletion."""
        found = {}
        for path in {*self.workspace.unsaved(), *self.files()}:
            with suppress(Refusal, OSError):  # a folder has taken its place, say, and the view shows that
                found[path] = self.entry(path)
        return found

    def files(self, only: Iterable[Path] | None = None) -> Draft:
        """Returns the draft, or `only` some of its files, as it stands against the live text and sorted by name."""
        paths = sorted(self.draft if only is None else only, key=self.workspace.name)
        return {path: file for path in paths if (file := self._current(path)).hunks}

    def revision(self) -> str:
        """Returns a name that changes whenever the draft or the text under it does."""
        parts: list[object] = []
        for path, file in self.files().items():
            parts += [path, file.base, file.text, *(hunk.id for hunk in file.hunks if hunk.note)]
        return digest(*parts)

    def overlay(self) -> dict[Path, str | None]:
        """Returns every file whose text may differ from the disk's. None means that no text file is left."""
        texts = {path: file.text for path, file in self.files().items() if file.changes or not file.whole}
        return {**self.workspace.buffers, **texts}

    async def edit(self, change: Callable[["Stage"], T]) -> T:
        """Runs `change` off the event loop. If it raises or is cancelled, the draft is as it was."""
        async with self.editing:
            stage = Stage(self.workspace, dict(self.draft))
            result = await asyncio.to_thread(change, stage)
            self.draft = stage.draft
        return result

    def _current(self, path: Path) -> FileDraft:
        file = self.draft[path]
        try:
            if file.whole:
                return file.over_entry(self.workspace.entry(path))
            moved = file.over(self.live(path))
            return moved.over_mode(stat.S_IMODE(path.stat().st_mode)) if moved.mode else moved
        except (Refusal, OSError):  # no longer a file that we can read
            return file.in_conflict()

    def _require_text(self, path: Path) -> None:
        if path in self.draft and self.draft[path].whole and (entry := self.entry(path)) and not entry.decoded:
            raise Refusal(f"{self.workspace.name(path)} is a {entry.description}. Only text can be read or changed.")


class Stage(View):
    """A view that can be written. It reads each live text once, so typing meanwhile is merged later, not lost."""

    def __init__(self, workspace: Workspace, draft: Draft) -> None:
        super().__init__(workspace, draft)
        self._pinned: dict[Path, str | None] = {}

    def live(self, path: Path) -> str | None:
        """Returns the text under the draft, as it was when this stage first read it."""
        if path not in self._pinned:
            self._pinned[path] = super().live(path)
        return self._pinned[path]

    def write(self, path: Path, text: str) -> None:
        """Gives `path` this text, and makes the file if need be."""
        self._require_text(path)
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
        """Makes a file that must not exist yet."""
        if self.find(path) is not None:
            raise Refusal(f"{self.workspace.name(path)} already exists. Update it instead.")
        self.write(path, text)

    def delete(self, path: Path) -> None:
        """Removes a text file."""
        self.read(path)
        self._set(path, None)

    def move(self, source: Path, target: Path) -> None:
        """Renames a text file. It keeps its encoding and mode."""
        text, earlier, entry = self.read(source), self.draft.get(source), self.entry(source)
        form = entry.decoded[1] if entry and entry.decoded else None
        is_new = earlier is not None and self._current(source).kind == "create"
        origin = (earlier and earlier.moved_from) or (None if is_new else str(source))
        self.create(target, text)
        self.delete(source)
        if target in self.draft:
            self.draft[target] = replace(self.draft[target], form=form, moved_from=origin)

    def merge(self, path: Path, before: Entry | None, after: Entry | None) -> bool:
        """Adds a change that was made elsewhere: `path` held `before` when a command saw it, and now holds `after`.

        What has been typed or drafted since is kept. Returns False where the two overlap: the newer text then wins,
        and the change is a conflict. Only the folders of `path` are resolved, so it may name a symlink.
        """
        if before == after:
            return True
        if after and len(after.data) > LARGEST_FILE:
            raise Refusal(f"{self.workspace.name(path)} is over the limit of {LARGEST_FILE >> 20} MB.")
        require_replaceable(path)
        if after and not before:
            self._require_room(path)
        if path not in self.draft:
            self._put(path, FileDraft.between_entries(path, before, after))
            return path not in self.draft or not self._current(path).has_conflict
        if before and after and is_change_of_text(before, after) and self.find(path) is not None:
            return self._merge_text(path, before, after)
        current = self.entry(path)
        if not same_content(current, before):
            return same_content(current, after)
        self._set_entry(path, after)
        return True

    def _merge_text(self, path: Path, before: Entry, after: Entry) -> bool:
        step = FileDraft.between(path, text_of(before), text_of(after)).over(self.find(path))
        if step.changes:
            self._set(path, step.text)
        if after.mode is not None and before.mode != after.mode:
            self._set_mode(path, after.mode)
        conflicts = [hunk for hunk in step.hunks if hunk.conflict]
        file = self._current(path) if path in self.draft else FileDraft(self.live(path), ())
        if conflicts and file.base is not None and not file.whole:
            placed = FileDraft(step.base, tuple(conflicts)).over(file.base).in_conflict()
            self._put(path, file.with_conflicts(placed.hunks))
        return not conflicts

    def _set_mode(self, path: Path, mode: int) -> None:
        file, on_disk, entry = self.draft.get(path), read_entry(path), self.entry(path)
        if file and entry and (file.whole or file.form or not on_disk):
            self._set_entry(path, replace(entry, mode=mode))
        elif on_disk:
            self._put(path, (file or FileDraft(self.live(path), ())).with_mode(path, on_disk.mode, mode))

    def _set_entry(self, path: Path, entry: Entry | None) -> None:
        file = FileDraft.between_entries(path, self.workspace.entry(path), entry)
        self._put(path, replace(file, moved_from=self.draft[path].moved_from))

    def _set(self, path: Path, text: str | None) -> None:
        earlier = self.draft.get(path)
        if earlier and earlier.whole:
            entry = self.entry(path)
            form = entry.decoded[1] if entry and entry.decoded else Form()
            self._set_entry(path, None if text is None else Entry.of_text(text, form))
            return
        if not (earlier and earlier.mode):
            require_writable(path)
        file = FileDraft.between(path, self.live(path), text)
        if earlier:
            if file.base is not None and text is not None and not earlier.deletes:
                file = self._refined(path, earlier, file)
            file = replace(file, form=earlier.form, moved_from=earlier.moved_from)
        if file.base is None and not file.form and path.suffix.lower() in _POWERSHELL and not (text or "").isascii():
            file = replace(file, form=Form(bom=True))  # or Windows PowerShell reads it in the system's code page
        self._put(path, file)

    def _refined(self, path: Path, earlier: FileDraft, fresh: FileDraft) -> FileDraft:
        """`fresh`, with the earlier draft's conflicts and mode, and on its base if that gives the same text.

        The live text may be away only for a moment, as during a stash. Hunks that were moved onto it would be lost.
        """
        current = self._current(path)
        file = fresh.with_conflicts(current.hunks)
        if earlier.base is not None and earlier.base != fresh.base:
            step = FileDraft.between(path, current.text, fresh.text).over(earlier.text)
            on_own_base = FileDraft.between(path, earlier.base, step.text).with_conflicts(earlier.hunks)
            moved = on_own_base.over(fresh.base)
            if not step.has_conflict and moved.text == fresh.text and _conflicts(moved) == _conflicts(file):
                file = on_own_base
        return file.with_mode(path, earlier.mode.before, earlier.mode.after) if earlier.mode else file

    def _put(self, path: Path, file: FileDraft) -> None:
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
            if self.draft[other].kind != "delete":
                names = self.workspace.name(path), self.workspace.name(other)
                raise Refusal("{} cannot be made beside {}: one name would be both a file and a folder.".format(*names))


def require_replaceable(path: Path) -> None:
    """Refuses unless something else can be put at `path`, for which only its folder has to be writable."""
    if path.is_dir() and not path.is_symlink():
        raise Refusal(f"{path} is a folder, which a draft cannot replace with a file.")
    require_writable(path.with_name(".lsp-agent-probe"))


def _conflicts(file: FileDraft) -> int:
    return sum(hunk.conflict for hunk in file.hunks)
