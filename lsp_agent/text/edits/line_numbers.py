"""Finds the line numbers of Read's output in text that a model wrote back."""

import re

from lsp_agent.text.diffs.diff import common_ends

_AS_READ_SHOWS = re.compile(r" *(\d{1,9})[\t→]")
_NUMBERED = re.compile(r" *(\d{1,9})(?:[\t→|:]| +\|?)(.*)")


def has_numbered_line(text: str) -> bool:
    """Whether any line starts with a number. It is a quick test before `added_line_number`."""
    return any(map(_NUMBERED.match, text.split("\n")))


def added_line_number(old: str, new: str, *, may_be_table: bool) -> str | None:
    """Returns a line of `new` that starts with a copied line number, if there is one. Both have LF endings.

    In a table, a row may well start with its own number and a tab, so only a copy of an old line counts there.
    """
    before, after = old.split("\n"), new.split("\n")
    head, tail = common_ends(before, after)
    known, changed = set(before[head : len(before) - tail]), enumerate(after[head : len(after) - tail], head + 1)
    added = [(row, line) for row, line in changed if line.lstrip(" ")[:1].isdigit() and line not in known]
    copies = [line for _, line in added if _copies_old_line(line, before)]
    if len(copies) > 1 or any(map(_AS_READ_SHOWS.match, copies)):
        return copies[0]
    if not added or may_be_table or any(map(_AS_READ_SHOWS.match, before)):
        return None
    return next((line for row, line in added if (found := _AS_READ_SHOWS.match(line)) and int(found[1]) == row), None)


def _copies_old_line(line: str, before: list[str]) -> bool:
    found = _NUMBERED.match(line)
    if not found or not 0 < int(found[1]) <= len(before):
        return False
    return found[2].strip() == before[int(found[1]) - 1].strip() != ""
