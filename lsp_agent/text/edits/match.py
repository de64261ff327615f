"""Finds the text that an edit means. Whitespace around lines is forgiven; other words and ambiguity are not.

All text here has LF endings.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from lsp_agent.errors import Refusal
from lsp_agent.text.edits.indent import reindent
from lsp_agent.text.lines import clipped, numbered

_MOST_SHOWN, _MOST_OVERLAPS = 50, 50


class LineIndex:
    """Finds runs of lines without reading the whole text each time."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = list(lines)
        self._text = "\n".join(lines)
        self._stripped = [line.strip(" \t") for line in lines]
        self._rows: defaultdict[str, list[int]] = defaultdict(list)
        for row, line in enumerate(self._stripped):
            self._rows[line].append(row)

    def find(self, wanted: Sequence[str], *, loose: bool, start: int = 0) -> Iterator[int]:
        """Yields the rows from `start` on at which the lines `wanted` begin."""
        stripped = [line.strip(" \t") for line in wanted]
        lines, wanted = (self._stripped, stripped) if loose else (self.lines, list(wanted))
        rarest = min(range(len(wanted)), key=lambda offset: len(self._rows[stripped[offset]]))
        rows = self._rows[stripped[rarest]]
        for index in range(bisect_left(rows, max(start, 0) + rarest), len(rows)):
            row = rows[index] - rarest
            if lines[row : row + len(wanted)] == wanted:
                yield row

    def containing(self, part: str) -> list[int]:
        """Lists the rows in which `part` starts."""
        offsets = [found.start() for found in re.finditer(re.escape(part), self._text)]
        return list(dict.fromkeys(_rows(self._text, offsets)))


def replace(text: str, old: str, new: str, *, everywhere: bool = False) -> str:
    """Replaces the one match of `old`, or each. Raises `Refusal` if there is none or it is ambiguous."""
    if not old:
        raise Refusal("old_string is empty. To add a line, quote its neighbour, and put both in new_string.")
    offsets, overlaps = _with_overlaps(_occurrences(text, old), len(old))
    if len(offsets) == 1 and _misses_indentation(text, offsets[0], old, new):
        return _replace_lines(text.split("\n"), _rows(text, offsets)[0], old, new)
    if len(offsets) == 1 or (offsets and everywhere and not overlaps):
        return text.replace(old, new)
    lines = text.split("\n")
    if offsets:
        remedy = "Quote more of the text around it" + ("" if overlaps else ", or set replace_all")
        raise ambiguous(lines, _rows(text, offsets), remedy, more=overlaps == _MOST_OVERLAPS)
    old_lines = old.removesuffix("\n").split("\n")
    rows, overlaps = _with_overlaps(LineIndex(lines).find(old_lines, loose=True) if old.strip() else (), len(old_lines))
    if not rows:
        raise not_found(lines, old_lines)
    if len(rows) > 1:
        raise ambiguous(lines, rows, "Quote more of the text around it", more=overlaps == _MOST_OVERLAPS)
    return _replace_lines(lines, rows[0], old, new)


def _misses_indentation(text: str, offset: int, old: str, new: str) -> bool:
    """Whether `old` is whole lines but for some indentation, which replacing it as it is would misplace."""
    missed, end = text[text.rfind("\n", 0, offset) + 1 : offset], offset + len(old)
    if not missed.isspace() or not old.partition("\n")[0].strip():
        return False
    if not new:
        return old.endswith("\n")
    one_line = "\n" not in old[:-1] and (old.endswith("\n") or text[end : end + 1] in ("", "\n"))
    return one_line and old.startswith(("  ", "\t")) and "\n" in new[:-1]


def _replace_lines(lines: list[str], row: int, old: str, new: str) -> str:
    whole_lines = old.endswith("\n")
    old_lines = old.removesuffix("\n").split("\n")
    new_lines = new.removesuffix("\n").split("\n") if whole_lines else new.split("\n")
    replacement = [] if whole_lines and not new else reindent(new_lines, old_lines, lines, row)
    return "\n".join([*lines[:row], *replacement, *lines[row + len(old_lines) :]])


def _occurrences(text: str, part: str) -> Iterator[int]:
    offset = -1
    while (offset := text.find(part, offset + 1)) >= 0:
        yield offset


def _with_overlaps(starts: Iterable[int], length: int) -> tuple[list[int], int]:
    """The matches, and how many overlap the one before. Finding all in repetitive text would take quadratic time."""
    found: list[int] = []
    overlaps = 0
    for start in starts:
        overlaps += bool(found) and start - found[-1] < length
        found.append(start)
        if overlaps == _MOST_OVERLAPS:
            break
    return found, overlaps


def _rows(text: str, offsets: list[int]) -> list[int]:
    rows = []
    row = 0
    for start, end in pairwise([0, *offsets]):
        row += text.count("\n", start, end)
        rows.append(row)
    return rows


def ambiguous(lines: Sequence[str], rows: Sequence[int], remedy: str, *, more: bool = False) -> Refusal:
    """Makes the refusal for text that matches at several `rows`, which it shows."""
    distinct = list(dict.fromkeys(rows))
    shown = "\n".join(numbered([clipped(lines[row], 200)], row + 1) for row in distinct[:_MOST_SHOWN])
    rest = ", ".join(str(row + 1) for row in distinct[_MOST_SHOWN:])
    places = f"{len(rows)} places or more" if more else f"{len(rows)} places"
    return Refusal(
        f"The text matches in {places}. {remedy}. They start at these lines:\n{shown}"
        + (f"\nand at lines {rest}" if rest else "")
    )


def not_found(lines: Sequence[str], wanted: Sequence[str]) -> Refusal:
    """Makes the refusal for text that does not match, which shows the nearest lines."""
    from rapidfuzz import fuzz, process

    if any("\ufffd" in line for line in wanted):
        return Refusal(
            "The text is not in the file. \ufffd stands for a byte that is not UTF-8: quote text without it."
        )
    stripped = [line.strip()[:500] for line in lines]
    quoted = [line.strip()[:500] for line in wanted[:_MOST_SHOWN]]
    longest = max(quoted, key=len)
    likely = process.extract(longest, stripped, scorer=fuzz.WRatio, limit=20) if longest else []
    starts = [max(row - quoted.index(longest), 0) for _, score, row in likely if score]
    if not starts:
        return Refusal("The text is not in the file, and nothing is like it. Read the file again.")
    start = max(starts, key=lambda row: fuzz.ratio("\n".join(quoted), "\n".join(stripped[row : row + len(quoted)])))
    nearest = numbered([clipped(line, 500) for line in lines[start : start + len(quoted)]], start + 1)
    return Refusal(f"The text is not in the file. The nearest text is:\n{nearest}")
