"""One file's part of a draft: a base, and hunks that move when the base does."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from lsp_agent.storage import as_compact_json, digest
from lsp_agent.text.diffs.diff import Change, apply_changes, changes_between
from lsp_agent.text.diffs.hunks import hunks_of
from lsp_agent.text.diffs.merge import Drift
from lsp_agent.text.lines import split_lines, to_lf
from lsp_agent.workspace.disk.entries import Attributes, Entry, same_content, text_of
from lsp_agent.workspace.disk.files import Form, adds_non_ascii, has_foreign_bytes

_NO_LINES = Change(0, (), ())  # puts a hunk that changes no line at the top of its file


class Replacement(msgspec.Struct, frozen=True):
    """A change that lines cannot express: to or from binary content or a symlink, or to another encoding."""

    before: Entry | None
    after: Entry | None

    def __str__(self) -> str:
        before, after = self.before, self.after
        if before and after and same_content(before, after):
            return str(ModeChange(before.mode or 0, after.mode or 0))
        if before and after:
            return f"{before.description} becomes {after.description}"
        return f"new {after.description}" if after else f"delete {before.description if before else 'file'}"


class ModeChange(msgspec.Struct, frozen=True):
    """New permission bits for a text file. It is a hunk of its own, so it goes with any typing."""

    before: int
    after: int

    def __str__(self) -> str:
        return f"mode {self.before:o} becomes {self.after:o}"


class Hunk(msgspec.Struct, frozen=True):
    """What the user accepts or rejects as one. The id stands for its content, so an altered hunk gets a new one."""

    id: str
    changes: tuple[Change, ...]
    conflict: bool = False  # the user changed these lines too; the hunk is shown, but is not part of the text
    whole: Replacement | None = None  # then it is its file's only hunk
    mode: ModeChange | None = None

    @classmethod
    def of_mode(cls, path: Path, before: int, after: int) -> "Hunk":
        """Returns the hunk that changes a text file's mode."""
        return cls(digest(path, "mode", after)[:10], (_NO_LINES,), mode=ModeChange(before, after))

    @property
    def start(self) -> int:
        """Its first line in the base, from 0."""
        return self.changes[0].start

    @property
    def end(self) -> int:
        """The line after its last."""
        return self.changes[-1].end

    @property
    def note(self) -> str:
        """What it does that its lines do not show, in words. Empty for a plain change of text."""
        return str(self.whole or self.mode or "")

    def shifted(self, by: int) -> "Hunk":
        """Returns the same hunk, `by` lines further down."""
        if self.mode:
            return self
        return replace(self, changes=tuple(change.shifted(by) for change in self.changes))


class FileDraft(msgspec.Struct, frozen=True, dict=True):
    """The hunks for one file, and the text that they were made for. Making or deleting a file is one hunk."""

    base: str | None  # None where there is no text file
    hunks: tuple[Hunk, ...]
    deletes: bool = False  # no text file is left
    form: Form | None = None  # of a file that is made, moved here or deleted
    moved_from: str | None = None
    attributes: Attributes = ()  # for a file that has none on disk to keep

    @classmethod
    def between(cls, path: Path, base: str | None, text: str | None) -> "FileDraft":
        """Returns the draft that turns one text into another. None is a file that does not exist."""
        old, new = _lines_of(base or ""), _lines_of(text or "")
        if (base is None) != (text is None):
            groups = [[Change(0, tuple(old), tuple(new))]]
        else:
            groups = hunks_of(old, changes_between(old, new))
        seen: Counter[str] = Counter()
        hunks = []
        for group in groups:
            context = old[max(group[0].start - 1, 0) : group[-1].end + 1]
            content = digest(path, "".join(context), *("".join(change.new) for change in group))
            seen[content] += 1
            hunks.append(Hunk(digest(content, seen[content])[:10], tuple(group)))
        return cls(base, tuple(hunks), deletes=text is None)

    @classmethod
    def between_entries(cls, path: Path, before: Entry | None, after: Entry | None) -> "FileDraft":
        """Returns the draft that turns one entry into another: by lines if they can express it, and else whole."""
        base, text = text_of(before), text_of(after)
        if before == after:
            return cls(base, ())
        if not is_change_of_text(before, after):
            content = after and (sha256(after.data).hexdigest(), after.mode, after.is_link)
            lines = Change(0, tuple(split_lines(base or "")), tuple(split_lines(text or "")))
            hunk = Hunk(digest(path, "whole", content)[:10], (lines,), whole=Replacement(before, after))
            return cls(base, (hunk,), deletes=text is None)
        file = cls.between(path, base, text)
        if before and after:
            return file.with_mode(path, before.mode, after.mode)
        entry = after or before
        return replace(file, form=entry.decoded[1] if entry and entry.decoded else None)

    @cached_property
    def lines(self) -> list[str]:
        """The lines of the base."""
        return _lines_of(self.base or "")

    @cached_property
    def json(self) -> bytes:
        """Its stored form. It is cached, since a draft is stored after each edit and most files are as they were."""
        return as_compact_json(self)

    @property
    def has_conflict(self) -> bool:
        """Whether any hunk overlaps the user's changes."""
        return any(hunk.conflict for hunk in self.hunks)

    @property
    def whole(self) -> Replacement | None:
        """Its replacement, if the file changes as a whole."""
        return self.hunks[0].whole if self.hunks else None

    @property
    def mode(self) -> ModeChange | None:
        """Its change of mode, if it has one that is not a conflict."""
        return next((hunk.mode for hunk in self.hunks if hunk.mode and not hunk.conflict), None)

    @property
    def kind(self) -> Literal["create", "delete", "edit"]:
        """What becomes of the path, whether or not it holds text."""
        if self.whole:
            return "delete" if self.whole.after is None else "create" if self.whole.before is None else "edit"
        if self.deletes:
            return "delete"
        is_gone = any(change.old for hunk in self.hunks for change in hunk.changes)  # it was edited, and then removed
        return "create" if self.base is None and not is_gone else "edit"

    @property
    def changes(self) -> list[Change]:
        """The changes to its text, without the conflicts."""
        if self.whole and self.base is None and self.deletes:
            return []
        return [change for hunk in self.hunks if not (hunk.conflict or hunk.mode) for change in hunk.changes]

    @cached_property
    def text(self) -> str | None:
        """The text with the changes made, or None if no text file is left."""
        if not (changes := self.changes):
            return self.base
        return None if self.deletes else "".join(apply_changes(self.lines, changes))

    def outcome(self, live: Entry | None) -> Entry | None:
        """Returns what its path will hold. `live` is what it holds now, whose encoding and mode are kept."""
        if self.whole:
            return live if self.has_conflict else self.whole.after
        if self.text is None:
            return None
        form = self.form or (live.decoded[1] if live and live.decoded else Form())
        return Entry.of_text(self.text, replace(form, mode=self.mode.after) if self.mode else form)

    def over(self, live: str | None) -> "FileDraft":
        """Returns the same hunks on the text as it is now. Those that it already has are dropped."""
        if live == self.base or self.whole:
            return self
        if live == self.text:
            return replace(self, base=live, hunks=tuple(hunk for hunk in self.hunks if hunk.conflict or hunk.mode))
        if self.deletes and live is not None and to_lf(live) == to_lf(self.base or ""):
            whole = (Change(0, tuple(split_lines(live)), ()),)
            return replace(self, base=live, hunks=tuple(replace(hunk, changes=whole) for hunk in self.hunks))
        if live is None or self.base is None or self.deletes:
            return replace(self.in_conflict(), base=live)
        drift = _drift(self.base, live)
        foreign = (_was_foreign(self.base) or has_foreign_bytes(drift.typed)) and has_foreign_bytes(live)
        own = {change.start: change for change in self.changes}
        hunks = filter(None, (_carry(hunk, drift, own, foreign) for hunk in self.hunks))
        moved = replace(self, base=live, hunks=tuple(hunks))
        vars(moved)["lines"] = drift.lines  # splitting a long text again would cost more than all of the above
        return moved

    def over_entry(self, live: Entry | None) -> "FileDraft":
        """Returns the same hunks on what the path holds now, with its mode."""
        if whole := self.whole:
            if same_content(live, whole.before) and live != whole.after:
                return self
            return FileDraft(text_of(live), ()) if same_content(live, whole.after) else self.in_conflict()
        if live and not live.decoded:
            return self.in_conflict()
        return self.over(text_of(live)).over_mode(live.mode if live else None)

    def over_mode(self, live: int | None) -> "FileDraft":
        """Drops a change of mode that the file has already. Where it has a third mode, that is a conflict."""
        if not self.mode or live == self.mode.before:
            return self
        if live == self.mode.after:
            return self.without_mode()
        return replace(self, hunks=tuple(replace(hunk, conflict=True) if hunk.mode else hunk for hunk in self.hunks))

    def in_conflict(self) -> "FileDraft":
        """Returns the same hunks, all marked as conflicts."""
        return replace(self, hunks=tuple(replace(hunk, conflict=True) for hunk in self.hunks))

    def only(self, ids: Collection[str]) -> "FileDraft":
        """Returns this draft with just the hunks `ids`."""
        return replace(self, hunks=tuple(hunk for hunk in self.hunks if hunk.id in ids))

    def without(self, ids: Collection[str]) -> "FileDraft":
        """Returns this draft without the hunks `ids`."""
        return replace(self, hunks=tuple(hunk for hunk in self.hunks if hunk.id not in ids))

    def without_mode(self) -> "FileDraft":
        """Returns this draft without its change of mode."""
        return self.without({hunk.id for hunk in self.hunks if hunk.mode})

    def with_mode(self, path: Path, before: int | None, after: int | None) -> "FileDraft":
        """Returns the same changes to the text, with this change of mode in place of any other."""
        file = self.without_mode()
        if before is None or after is None or before == after:
            return file
        return replace(file, hunks=(Hunk.of_mode(path, before, after), *file.hunks))

    def after(self, ids: Collection[str]) -> "FileDraft":
        """Returns what is left to review once the hunks `ids` are in the file."""
        left = []
        growth = 0
        for hunk in self.hunks:
            if hunk.id in ids:
                growth += sum(change.growth for change in hunk.changes)
            else:
                left.append(hunk.shifted(growth))
        return replace(self, base=self.only(ids).text, hunks=tuple(left))

    def reversed(self) -> "FileDraft":
        """Returns the draft that takes this one back."""
        hunks = []
        growth = 0
        for hunk in self.hunks:
            back = []
            for change in hunk.changes:
                back.append(Change(change.start + growth, change.new, change.old))
                growth += change.growth
            whole = hunk.whole and Replacement(hunk.whole.after, hunk.whole.before)
            mode = hunk.mode and ModeChange(hunk.mode.after, hunk.mode.before)
            hunks.append(Hunk(hunk.id, tuple(back), whole=whole, mode=mode))
        return FileDraft(self.text, tuple(hunks), deletes=self.base is None)

    def joined(self, other: "FileDraft") -> "FileDraft | None":
        """Returns the hunks of both, or None if they touch the same lines."""
        moved = other.over(self.base)
        hunks = sorted({*self.hunks, *moved.hunks}, key=lambda hunk: (not hunk.mode, hunk.start))
        of_lines = [hunk for hunk in hunks if not hunk.mode]
        if self.whole or other.whole or self.deletes or any(a.end >= b.start for a, b in pairwise(of_lines)):
            return None
        return replace(self, hunks=tuple(hunks))

    def with_conflicts(self, earlier: Iterable[Hunk]) -> "FileDraft":
        """Keeps earlier conflicts in sight, unless this draft has redone their lines."""
        kept = [
            hunk
            for hunk in earlier
            if hunk.conflict and not (hunk.mode or hunk.whole)
            if not any(change.start <= hunk.end and hunk.start <= change.end for change in self.changes)
        ]
        return replace(self, hunks=tuple(sorted([*self.hunks, *kept], key=lambda hunk: hunk.start)))


Draft = dict[Path, FileDraft]

_lines_of = lru_cache(maxsize=4)(split_lines)  # one edit compares the base, the last text and the new one several times
_drift = lru_cache(maxsize=16)(Drift)
_was_foreign = lru_cache(maxsize=16)(has_foreign_bytes)


def encoded_with(record: bytes, files: dict[str, FileDraft]) -> Iterator[bytes]:
    """Yields a stored record in pieces, with `files` put into its first field of that name, which is empty."""
    head, field, tail = record.partition(b'"files": {')
    yield head + field
    for index, (name, file) in enumerate(files.items()):
        yield b"," + _key(name) if index else _key(name)
        yield file.json
    yield tail


@lru_cache(maxsize=4096)
def _key(name: str) -> bytes:
    return as_compact_json(name) + b":"


def renamed(files: dict[str, FileDraft], old: Path, new: Path) -> dict[str, FileDraft]:
    """Returns a stored draft, after the file or folder `old` has become `new`. No file's hunks replace another's."""

    def moved(name: str) -> str:
        target = str(new / Path(name).relative_to(old)) if Path(name).is_relative_to(old) else name
        return name if target in files else target

    return {
        moved(name): replace(file, moved_from=file.moved_from and moved(file.moved_from))
        for name, file in files.items()
    }


def is_change_of_text(before: Entry | None, after: Entry | None) -> bool:
    """Whether each side is absent or a text file, in one encoding."""
    forms = set()
    for entry in filter(None, (before, after)):
        if entry.decoded is None:
            return False
        forms.add(replace(entry.decoded[1], mode=None))
    return len(forms) <= 1


def _carry(hunk: Hunk, drift: Drift, own: dict[int, Change], foreign: bool) -> Hunk | None:
    """Moves a hunk onto the live text.

    `foreign` says that the text is not UTF-8 now. It may have been an editor's decoded buffer before.
    """
    if hunk.mode:
        return hunk
    fates = [drift.carry(change, own) for change in hunk.changes]
    left = tuple(change for fate, change in fates if fate != "present")
    touched = any(fate == "conflict" for fate, _ in fates)
    in_doubt = any(fate == "doubt" for fate, _ in fates)
    conflict = hunk.conflict or touched or in_doubt
    if hunk.conflict and touched and not in_doubt and all(map(drift.restores, left)):
        left, conflict = tuple(map(drift.fitted, left)), False
    if foreign and any(adds_non_ascii("".join(change.old), "".join(change.new)) for change in left):
        conflict = True
    return Hunk(hunk.id, left, conflict) if left else None
