"""Differences between sequences of lines or words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, pairwise
from operator import ne
from typing import Literal

import msgspec

from lsp_agent.text.diffs.landmarks import landmarks
from lsp_agent.text.lines import ending, newline_of, split_lines, to_lf

CONTEXT = 3
_LARGEST_TABLE = 25_000_000
_WIDEST_BAND = 2000
_WORD = re.compile(r"\w+|[ \t]+|\r\n|.", re.DOTALL)

Segment = tuple[Literal["same", "removed", "added"], str]


class Change(msgspec.Struct, frozen=True):
    """The items `old`, which start at index `start`, become `new`."""

    start: int
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def end(self) -> int:
        """The index after the last old item."""
        return self.start + len(self.old)

    @property
    def growth(self) -> int:
        """How many more items there are afterwards."""
        return len(self.new) - len(self.old)

    def shifted(self, by: int) -> "Change":
        """Returns the same change, `by` items further on."""
        return Change(self.start + by, self.old, self.new)

    def touches(self, rows: range) -> bool:
        """Says whether it changes any of these rows. A change that only adds belongs to the row before it."""
        first = self.start if self.old else max(self.start - 1, 0)
        return first < rows.stop and rows.start < max(self.end, first + 1)


def changes_between(old: Sequence[str], new: Sequence[str]) -> list[Change]:
    """Returns the changes that turn `old` into `new`, in order, with an unchanged item between any two."""
    head, tail = common_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    changes = []
    left = right = 0
    for old_start, new_start, size in [*_common_runs(old, new), (len(old), len(new), 0)]:
        if (left, right) != (old_start, new_start):
            changes.append(Change(head + left, tuple(old[left:old_start]), tuple(new[right:new_start])))
        left, right = old_start + size, new_start + size
    return changes


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """Returns how many items the two share at their start, and how many more at their end."""
    shorter = min(len(old), len(new))
    head = next(compress(count(), map(ne, old, new)), shorter)
    return head, min(next(compress(count(), map(ne, reversed(old), reversed(new))), shorter), shorter - head)


def _common_runs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    if set(old).isdisjoint(new):
        return []
    numbers = dict(zip({*old, *new}, count()))
    return _runs([numbers[item] for item in old], [numbers[item] for item in new])


def _runs(a: list[int], b: list[int]) -> list[tuple[int, int, int]]:
    from rapidfuzz.distance import Indel, Levenshtein

    # Indel gives the diffs that people expect, but its table is quadratic. Levenshtein searches a band, which is as
    # wide as the difference is large; so a large difference is cut into parts first.
    if len(a) * len(b) < _LARGEST_TABLE:
        steps = Indel.editops(a, b)
    elif Levenshtein.distance(a, b, score_cutoff=_WIDEST_BAND, score_hint=64) > _WIDEST_BAND and (
        cuts := landmarks(a, b)
    ):
        runs = []
        for (i, j), (next_i, next_j) in pairwise([(-1, -1), *cuts, (len(a), len(b))]):
            runs += [(i + 1 + x, j + 1 + y, size) for x, y, size in _runs(a[i + 1 : next_i], b[j + 1 : next_j])]
            runs.append((next_i, next_j, 1))
        return runs[:-1]
    else:
        steps = Levenshtein.editops(a, b, score_hint=64)
    return [(run.a, run.b, run.size) for run in steps.as_matching_blocks() if run.size]


def apply_changes(items: Sequence[str], changes: Iterable[Change]) -> list[str]:
    """Returns the items with the changes made. The changes are in order."""
    result: list[str] = []
    done = 0
    for change in changes:
        result += items[done : change.start]
        result += change.new
        done = change.end
    result += items[done:]
    return result


def rows_after(rows: range, changes: Iterable[Change]) -> range:
    """Returns where `rows` are once the changes are made, with all of each change that touches them."""
    start, stop = rows.start, rows.stop
    growth_above = growth_inside = 0
    for change in changes:
        if change.touches(rows):
            start, stop = min(start, change.start), max(stop, change.end)
            growth_inside += change.growth
        elif change.end <= rows.start:
            growth_above += change.growth
    return range(start + growth_above, stop + growth_above + growth_inside)


def grouped(changes: Iterable[Change]) -> list[list[Change]]:
    """Groups the changes that would share context lines in a diff."""
    groups: list[list[Change]] = []
    for change in changes:
        if groups and change.start - groups[-1][-1].end <= 2 * CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def with_endings_of(original: str, text: str) -> str:
    """Returns `text`, where each line ends as the line of `original` that it keeps or replaces."""
    text = to_lf(text)
    if "\r" not in original:
        return text
    lines = split_lines(original)
    changes = changes_between(split_lines(to_lf(original)), split_lines(text))
    return "".join(apply_changes(lines, (fit_endings(change, lines) for change in changes)))


def fit_endings(change: Change, lines: Sequence[str]) -> Change:
    """Returns `change` with the line endings that `lines` have at its place."""
    old = tuple(lines[change.start : change.end])
    nearby = newline_of("".join(old or lines[max(change.start - 1, 0) : change.start + 1]) + "".join(lines[:1]))
    endings = [ending(line) or nearby for line in old] + [nearby] * max(change.growth, 0)
    return Change(
        change.start, old, tuple(to_lf(a).replace("\n", b) for a, b in zip(change.new, endings, strict=False))
    )


def unified_hunk(lines: Sequence[str], changes: Sequence[Change], growth_before: int, room: range | None = None) -> str:
    """Returns one `@@` section of a unified diff. Its context stays within the rows of `room`."""
    room = range(len(lines)) if room is None else room
    start, end = max(changes[0].start - CONTEXT, room.start), min(changes[-1].end + CONTEXT, room.stop)
    body: list[str] = []
    done = start
    for change in changes:
        body += (" " + line for line in lines[done : change.start])
        body += ("-" + line for line in change.old)
        body += ("+" + line for line in change.new)
        done = change.end
    body += (" " + line for line in lines[done:end])
    old_size = end - start
    new_size = old_size + sum(change.growth for change in changes)
    head = f"@@ -{start + bool(old_size)},{old_size} +{start + growth_before + bool(new_size)},{new_size} @@\n"
    return head + "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in body)


def unified_hunks(lines: Sequence[str], groups: Iterable[Sequence[Change]]) -> Iterator[str]:
    """Yields the `@@` sections of a unified diff, one for each group."""
    growth = 0
    for changes in groups:
        yield unified_hunk(lines, changes, growth)
        growth += sum(change.growth for change in changes)


def word_diff(old: str, new: str) -> list[Segment]:
    """Returns the two texts as runs of words that are the same, removed or added."""
    words = _WORD.findall(old)
    segments: list[Segment] = []
    done = 0
    for change in changes_between(words, _WORD.findall(new)):
        segments.append(("same", "".join(words[done : change.start])))
        segments.append(("removed", "".join(change.old)))
        segments.append(("added", "".join(change.new)))
        done = change.end
    segments.append(("same", "".join(words[done:])))
    return [segment for segment in segments if segment[1]]
