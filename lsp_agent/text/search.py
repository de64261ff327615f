"""Matching lines with their context, as grep prints them."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regex import Pattern

_WIDEST = 400
_SECONDS = 5  # for one file; a pattern that needs more is backtracking without end
# Searching the whole text at once is quicker, but these would see the next line, or run on to the end of the file.
_LEAVES_THE_LINE = re.compile(r"\[\^|\(\?(?:<?[=!]|s)|\\[AZzWD]")


def matching_rows(pattern: "Pattern[str]", text: str, *, multiline: bool) -> dict[int, int]:
    """Maps each row that matches to the column where it does. `text` has LF endings. May raise TimeoutError."""
    if not multiline and _LEAVES_THE_LINE.search(pattern.pattern):
        lines = text.removesuffix("\n").split("\n") if text else []
        matches = (pattern.search(line, timeout=_SECONDS, concurrent=True) for line in lines)
        return {row: match.start() for row, match in enumerate(matches) if match}
    rows: dict[int, int] = {}
    row = position = 0
    while position < len(text) and (found := pattern.search(text, position, timeout=_SECONDS, concurrent=True)):
        start = text.rfind("\n", 0, found.start()) + 1
        if start == len(text):
            break
        end = text.find("\n", max(found.end() - 1, found.start()) if multiline else found.start())
        end = len(text) if end < 0 else end
        row += text.count("\n", position, start)
        spanned = text.count("\n", start, end)
        if multiline or found.end() <= end or pattern.search(text[start:end], timeout=_SECONDS, concurrent=True):
            rows |= dict.fromkeys(range(row, row + spanned + 1), found.start() - start)
        row, position = row + spanned + 1, end + 1
    return rows


def excerpt(name: str, text: str, rows: dict[int, int], before: int, after: int) -> Iterator[str]:
    """Yields the matching rows, with `before` and `after` lines of context."""
    lines = text.removesuffix("\n").split("\n")
    shown = 0
    for match in rows:
        first = max(match - before, shown)
        if shown and first > shown and (before or after):
            yield "--"
        shown = min(match + after + 1, len(lines))
        for row in range(first, shown):
            mark = ":" if row in rows else "-"
            yield f"{name}{mark}{row + 1}{mark}{_narrowed(lines[row], rows.get(row, 0))}"


def _narrowed(line: str, column: int) -> str:
    if len(line) <= _WIDEST:
        return line
    start = max(column - _WIDEST // 4, 0)
    before = "…" if start else ""
    after = "…" if start + _WIDEST < len(line) else ""
    return before + line[start : start + _WIDEST] + after
