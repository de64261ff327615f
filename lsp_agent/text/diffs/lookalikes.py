"""Tells when a diff may have matched a change's lines with others that only look the same.

After two similar blocks trade places, the shortest diff keeps the lines that they share and swaps the few that tell
them apart. A change to a shared line would then land in the wrong block.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

from lsp_agent.text.diffs.diff import Change
from lsp_agent.text.lines import split_lines, to_lf


class Lookalikes:
    """Judges places in `base`, given the `edits` that turned it into the live text."""

    def __init__(self, base: str, edits: Sequence[Change]) -> None:
        self._base, self._edits = base, edits
        self._ends = [edit.end for edit in edits]

    def place_is_in_doubt(self, change: Change, own: Mapping[int, Change]) -> bool:
        """Whether lines were moved, or lookalikes added or removed, between `change` and its nearest anchors.

        An anchor is a line that both texts hold just once. An edit that equals one of the draft's `own` changes, which
        are listed by their start, raises no doubt.
        """
        lines, unique_rows = _survey(self._base)
        first = bisect_left(unique_rows, change.start)
        above = next((unique_rows[at] for at in reversed(range(first)) if self._is_anchor(unique_rows[at])), -1)
        later = (unique_rows[at] for at in range(first, len(unique_rows)))
        below = next(filter(self._is_anchor, later), len(lines))
        if below < change.end:
            return False
        sought = _words(change.old) or _words(lines[max(change.start - 1, 0) : change.start])
        for at in range(bisect_left(self._ends, above + 1), len(self._edits)):
            edit = self._edits[at]
            if edit.start > below:
                break
            if edit.start in own and _is_same(edit, own[edit.start]):
                continue
            removed, added = self._differences[at]
            if not self._moved.isdisjoint(removed | added) or (sought and (sought <= removed or sought <= added)):
                return not self._is_in_untouched_block(change)
        return False

    def _is_in_untouched_block(self, change: Change) -> bool:
        """Whether an anchor heads a block that holds `change`, and no edit reaches into that block."""
        lines, unique_rows = split_lines(self._base), set(_survey(self._base)[1])
        depths = [_depth(line) for line in lines]
        depth = min([*depths[change.start : change.end], *map(_depth, change.new)], default=0)
        for row in reversed(range(change.start)):
            if depths[row] >= depth:
                continue
            depth = depths[row]
            if row in unique_rows and self._is_anchor(row):
                end = next((at for at in range(row + 1, len(lines)) if depths[at] <= depth), len(lines))
                while end > change.end and not lines[end - 1].strip():
                    end -= 1
                return change.end <= end and not any(edit.start < end and edit.end > row for edit in self._edits)
        return False

    def _is_anchor(self, row: int) -> bool:
        line = _survey(self._base)[0][row]
        return line not in self._touched

    @cached_property
    def _touched(self) -> set[str]:
        return {line.strip() for edit in self._edits for line in (*edit.old, *edit.new)}

    @cached_property
    def _differences(self) -> list[tuple[set[str], set[str]]]:
        """The lines that each edit removes and adds. One that it only indents anew is neither."""
        sides = [(_words(edit.old), _words(edit.new)) for edit in self._edits]
        return [(old - new, new - old) for old, new in sides]

    @cached_property
    def _moved(self) -> set[str]:
        """The lines that were removed in one place and added in another."""
        removed = {line for lines, _ in self._differences for line in lines}
        return {line for _, lines in self._differences for line in lines if line in removed}


@lru_cache(maxsize=16)
def _survey(base: str) -> tuple[list[str], list[int]]:
    """A text's lines without their indentation, and the rows of those that stand once."""
    lines = [line.strip() for line in split_lines(base)]
    counts = Counter(lines)
    return lines, [row for row, line in enumerate(lines) if counts[line] == 1 and _says_something(line)]


def _depth(line: str) -> float:
    """A line's indentation. A `[section]` stands above its unindented settings, and a blank line ends no block."""
    if not line.strip():
        return float("inf")
    return -1 if re.fullmatch(r"\[[^][]+\]\s*", line) else len(line) - len(line.lstrip())


def _is_same(edit: Change, change: Change) -> bool:
    return edit.end == change.end and "".join(edit.new) == to_lf("".join(change.new))


def _words(lines: Iterable[str]) -> set[str]:
    return {line.strip() for line in lines if _says_something(line)}


def _says_something(line: str) -> bool:
    """Whether a line has a letter or a digit. Blank lines and lone brackets come and go everywhere."""
    return any(map(str.isalnum, line))
