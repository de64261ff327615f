"""Carries changes over to a text that has moved on since they were made."""

from bisect import bisect_left
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate, islice, takewhile
from typing import Literal

from lsp_agent.text.diffs.diff import CONTEXT, Change, apply_changes, changes_between, fit_endings
from lsp_agent.text.diffs.lookalikes import Lookalikes
from lsp_agent.text.diffs.regions import differing_regions
from lsp_agent.text.lines import ending, split_lines, to_lf

# "doubt" is a conflict too: the lines are there, but they may belong to another block.
Fate = Literal["moved", "present", "conflict", "doubt"]


class Drift:
    """How `base` became `live`. Line endings do not count, since editors normalise them on opening a file."""

    def __init__(self, base: str, live: str) -> None:
        lines, offsets = _indexed(base)
        exact: list[Change] = []
        self._changes: list[Change] = []
        for start, end, text in differing_regions(base, live):
            row, new = bisect_left(offsets, start), split_lines(text)
            old = lines[row : bisect_left(offsets, end)]
            exact.append(Change(row, tuple(old), tuple(new)))
            sides = (split_lines(to_lf(side)) for side in (base[start:end], text))
            self._changes += (change.shifted(row) for change in changes_between(*sides))
        self.lines = apply_changes(lines, exact)  # the live text's
        self._only_lf = "\r" not in live
        self.typed = "".join(line for change in self._changes for line in change.new)
        self._ends = [change.end for change in self._changes]
        self._growth = [0, *accumulate(change.growth for change in self._changes)]
        self._lookalikes = Lookalikes(base, self._changes)

    def line(self, line: int) -> int | None:
        """Returns where a line of the base is now, or None if it was changed."""
        passed = bisect_left(self._ends, line + 1)
        if passed < len(self._changes) and self._changes[passed].start <= line:
            return None
        return line + self._growth[passed]

    def carry(self, change: Change, own: Mapping[int, Change]) -> tuple[Fate, Change]:
        """Returns `change` at its place in the live text. A conflict is put where the overlap starts.

        `own` holds all the changes that were made with it, by their start.
        """
        fate, moved = self._place(change)
        if fate != "conflict" and self._changes and self._lookalikes.place_is_in_doubt(change, own):
            return "doubt", moved
        return fate, moved

    def _place(self, change: Change) -> tuple[Fate, Change]:
        index = bisect_left(self._ends, change.start)
        while index < len(self._changes) and (other := self._changes[index]).start <= change.end:
            if _overlap(change, other):
                same = (other.start, other.end, "".join(other.new)) == (change.start, change.end, _lf(change.new))
                place = min(change.start, other.start) + self._growth[index]
                return "present" if same else "conflict", change.shifted(place - change.start)
            if other.end > change.start:
                break
            index += 1
        moved = self.fitted(change.shifted(self._growth[index]))
        unsure = self._would_join_lines(moved) or (not change.old and self._may_be_doubled(change))
        return "conflict" if unsure else "moved", moved

    def fitted(self, change: Change) -> Change:
        """Returns `change` with the live text's line endings."""
        plain = self._only_lf and "\r" not in "".join(change.new)
        if plain and tuple(self.lines[change.start : change.end]) == change.old:
            return change
        return fit_endings(change, self.lines)

    def restores(self, change: Change) -> bool:
        """Whether the lines that a conflicting change replaces are back at its place."""
        back = _lf(tuple(self.lines[change.start : change.end])) == _lf(change.old)
        return bool(change.old) and back and not self._would_join_lines(change)

    def _may_be_doubled(self, insertion: Change) -> bool:
        """Whether other lines were added at its place too, or its own may be there already.

        A diff joins added lines to a change beside them, and slides them past blank lines.
        """
        row = insertion.start
        later = islice(self._changes, bisect_left(self._ends, row - CONTEXT), None)
        near = list(takewhile(lambda other: other.start <= row + CONTEXT, later))
        if any(other.growth > 0 and row in (other.start, other.end) for other in near):
            return True
        own = {line.strip() for line in insertion.new} - {""}
        # Each may have been typed on since, at either end.
        typed = [f" {line.strip()} " for other in near for line in other.new]
        return bool(own) and all(any(f" {line} " in other for other in typed) for line in own)

    def _would_join_lines(self, change: Change) -> bool:
        if change.start and not ending(self.lines[change.start - 1]):
            return True
        return bool(change.new) and not ending(change.new[-1]) and change.end < len(self.lines)


@lru_cache(maxsize=16)
def _indexed(text: str) -> tuple[list[str], list[int]]:
    """A base's lines and where each starts. It stays the same while the live text changes with every key."""
    lines = split_lines(text)
    return lines, [0, *accumulate(map(len, lines))]


def _overlap(a: Change, b: Change) -> bool:
    both_insert_here = a.start == a.end == b.start == b.end
    return both_insert_here or (a.start < b.end and b.start < a.end)


def _lf(lines: tuple[str, ...]) -> str:
    return to_lf("".join(lines))
