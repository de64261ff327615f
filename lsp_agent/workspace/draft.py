"""One file's part of a draft: a base, and hunks that move when the base does."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent.storage import as_json, digest
from lsp_agent.text.diff import Change, apply_changes, changes_between, grouped
from lsp_agent.text.lines import split_lines, to_lf
from lsp_agent.text.merge import Drift
from lsp_agent.workspace.files import Form, adds_non_ascii, has_foreign_bytes


class Hunk(msgspec.Struct, frozen=True):
    """What the user accepts or rejects as one. The id stands for its content, so an altered hunk gets a new one."""

    id: str
    changes: tuple[Change, ...]
    conflict: bool = False  # the user changed these lines too; the hunk is shown, but is not part of the text

    @property
    def start(self) -> int:
        return self.changes[0].start

    @property
    def end(self) -> int:
        return self.changes[-1].end

    def shifted(self, by: int) -> "Hunk":
        return replace(self, changes=tuple(change.shifted(by) for change in self.changes))


class FileDraft(msgspec.Struct, frozen=True, dict=True):
    """Making or deleting a file is one hunk."""

    base: str | None  # None where the file does not exist
    hunks: tuple[Hunk, ...]
    deletes: bool = False
    form: Form | None = None  # for a file that has none on disk to keep
    moved_from: str | None = None

    @classmethod
    def between(cls, path: Path, base: str | None, text: str | None) -> "FileDraft":
        old, new = split_lines(base or ""), split_lines(text or "")
        if (base is None) != (text is None):
            groups = [[Change(0, tuple(old), tuple(new))]]
        else:
            groups = grouped(changes_between(old, new))
        seen: Counter[str] = Counter()
        hunks = []
        for group in groups:
            context = old[max(group[0].start - 1, 0) : group[-1].end + 1]
            content = digest(path, "".join(context), *("".join(change.new) for change in group))
            seen[content] += 1
            hunks.append(Hunk(digest(content, seen[content])[:10], tuple(group)))
        return cls(base, tuple(hunks), deletes=text is None)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.base or "")

    @cached_property
    def json(self) -> bytes:
        """Kept, since the whole draft is stored after each edit and most of its files are as they were."""
        return as_json(self)

    @property
    def has_conflict(self) -> bool:
        return any(hunk.conflict for hunk in self.hunks)

    @property
    def changes(self) -> list[Change]:
        return [change for hunk in self.hunks if not hunk.conflict for change in hunk.changes]

    @cached_property
    def text(self) -> str | None:
        if not (changes := self.changes):
            return self.base
        return None if self.deletes else "".join(apply_changes(self.lines, changes))

    def over(self, live: str | None) -> "FileDraft":
        """The same hunks on the text as it is now. Those that it already has are dropped."""
        if live == self.base:
            return self
        if live == self.text:
            return replace(self, base=live, hunks=tuple(hunk for hunk in self.hunks if hunk.conflict))
        if self.deletes and live is not None and to_lf(live) == to_lf(self.base or ""):
            whole = (Change(0, tuple(split_lines(live)), ()),)
            return replace(self, base=live, hunks=tuple(replace(hunk, changes=whole) for hunk in self.hunks))
        if live is None or self.base is None or self.deletes:
            return replace(self, base=live, hunks=tuple(replace(hunk, conflict=True) for hunk in self.hunks))
        drift = _drift(self.base, live)
        foreign = (_was_foreign(self.base) or has_foreign_bytes(drift.typed)) and has_foreign_bytes(live)
        hunks = filter(None, (_carry(hunk, drift, foreign) for hunk in self.hunks))
        moved = replace(self, base=live, hunks=tuple(hunks))
        vars(moved)["lines"] = drift.lines  # splitting a long text again would cost more than all of the above
        return moved

    def only(self, ids: Collection[str]) -> "FileDraft":
        return replace(self, hunks=tuple(hunk for hunk in self.hunks if hunk.id in ids))

    def without(self, ids: Collection[str]) -> "FileDraft":
        return replace(self, hunks=tuple(hunk for hunk in self.hunks if hunk.id not in ids))

    def after(self, ids: Collection[str]) -> "FileDraft":
        """What is left to review once the hunks `ids` are in the file."""
        left = []
        growth = 0
        for hunk in self.hunks:
            if hunk.id in ids:
                growth += sum(change.growth for change in hunk.changes)
            else:
                left.append(hunk.shifted(growth))
        return replace(self, base=self.only(ids).text, hunks=tuple(left))

    def reversed(self) -> "FileDraft":
        """The draft that takes this one back."""
        hunks = []
        growth = 0
        for hunk in self.hunks:
            back = []
            for change in hunk.changes:
                back.append(Change(change.start + growth, change.new, change.old))
                growth += change.growth
            hunks.append(Hunk(hunk.id, tuple(back)))
        return FileDraft(self.text, tuple(hunks), deletes=self.base is None)

    def with_conflicts(self, earlier: Iterable[Hunk]) -> "FileDraft":
        """Keeps earlier conflicts in sight, unless this draft has redone their lines."""
        kept = [
            hunk
            for hunk in earlier
            if hunk.conflict and not any(c.start <= hunk.end and hunk.start <= c.end for c in self.changes)
        ]
        return replace(self, hunks=tuple(sorted([*self.hunks, *kept], key=lambda hunk: hunk.start)))


Draft = dict[Path, FileDraft]

_drift = lru_cache(maxsize=16)(Drift)
_was_foreign = lru_cache(maxsize=16)(has_foreign_bytes)


def _carry(hunk: Hunk, drift: Drift, foreign: bool) -> Hunk | None:
    """`foreign` says that the text is not UTF-8 now. It may have been an editor's decoded buffer before."""
    fates = [drift.carry(change) for change in hunk.changes]
    left = tuple(change for fate, change in fates if fate != "present")
    touched = any(fate == "conflict" for fate, _ in fates)
    conflict = hunk.conflict or touched
    if hunk.conflict and touched and all(map(drift.restores, left)):
        left, conflict = tuple(map(drift.fitted, left)), False
    if foreign and any(adds_non_ascii("".join(change.old), "".join(change.new)) for change in left):
        conflict = True
    return Hunk(hunk.id, left, conflict) if left else None
